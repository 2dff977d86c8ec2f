/*
 * Counting a column's distinct values, and listing them in a dictionary.
 *
 * Values are equal here when their bits are: no type's own equality or hash
 * function is called, so 1.0 and 1.00 differ, as do 0 and -0.
 */
#ifndef CACHEMGR_DISTINCT_H
#define CACHEMGR_DISTINCT_H

#include "columnar/pending.h"

typedef struct ColumnDictionary
{
	int nentries;
	int64 *entries; /* distinct integers, in order of appearance */
	int64 *codes;	/* each row's index into them */
} ColumnDictionary;

/*
 * Adds the values of `count` pending integers to the column's sketch. Returns
 * a lower bound on how many are distinct, normally within a tenth of the truth.
 */
extern int distinct_count(PendingColumn *column, const int64 *integers, int count);

/*
 * Lists the distinct `integers`; or, given `area_of`, the distinct values at
 * those offsets in that column's area. Gives up, returning false, if there
 * are far more than `expected` or they collide too often.
 */
extern bool distinct_dictionary(const int64 *integers, int nrows, const PendingColumn *area_of,
								int expected, ColumnDictionary *result);

#endif
