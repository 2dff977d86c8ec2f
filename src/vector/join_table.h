/*
 * A join's two inputs as far as its keys go: the inner rows that fit in hash_mem, and each outer
 * row's first match among those. The other keys are joined in later passes, from temporary files.
 */
#ifndef CACHEMGR_VECTOR_JOIN_TABLE_H
#define CACHEMGR_VECTOR_JOIN_TABLE_H

#include "vector/join.h"
#include "vector/kept.h"

/* Inner row 0 is all nulls, and stands for no match. */
#define NO_ROW 0

/* In place of a match, for an outer row that comes again in a later pass. */
#define SET_ASIDE (-1)

/* What a join needs of its rows, besides those that match. */
typedef struct JoinNeeds
{
	bool unmatched_outer;
	bool unmatched_inner;
	bool one_row_per_key;
} JoinNeeds;

typedef struct JoinTable
{
	/* These last for a pass. */
	MemoryContext context;
	int rows;			  /* with NO_ROW */
	KeptColumn **columns; /* NULL for one that is not wanted */

	/* The next row of the same key, the latest first as in PostgreSQL. NULL if keys are unique. */
	int32 *chain;
} JoinTable;

extern JoinTable *join_table_create(const JoinPlan *plan, JoinNeeds needs);

/* Reads the inner rows of the next pass. False if there is none. */
extern bool join_table_build(JoinTable *base);

/*
 * Some outer rows, at least one, and the first match of each, until the next call. NULL at the end
 * of the pass. Their source is the outer evaluator's.
 */
extern const Rows *join_table_probe(JoinTable *base, const int32 **firsts);

/* Starts again, and closes temporary files. */
extern void join_table_clear(JoinTable *base);

#endif
