/* A node's conditions, applied in order to the rows of a window. */
#ifndef CACHEMGR_VECTOR_FILTER_H
#define CACHEMGR_VECTOR_FILTER_H

#include "vector/expression.h"

typedef struct Filter
{
	int count;
	Expression **conditions;
	const bool *holds; /* for the caller to set, if it knows of conditions that every row passes */
	Subset *subsets;
} Filter;

extern Filter *filter_create(Evaluator *evaluator, List *conditions);

/*
 * The rows that pass, perhaps none, until the next call. `applied` is how many of the conditions
 * that accounts for: all, unless a cautious evaluator gave up.
 */
extern const Rows *filter_apply(Filter *filter, const Rows *rows, int *applied);

/* Sets a bit for each row that passes one condition. False if a cautious evaluator gave up. */
extern bool condition_bits(Expression *condition, const Rows *rows, uint64 *bits);

#endif
