/*
 * A hash join that keeps the outer rows' order, as a source of the outer columns and then the
 * inner. Keys that do not fit in hash_mem are joined afterwards, from temporary files.
 */
#ifndef CACHEMGR_VECTOR_JOIN_H
#define CACHEMGR_VECTOR_JOIN_H

#include "vector/expression.h"
#include "vector/key.h"

typedef struct JoinSidePlan
{
	Evaluator *evaluator; /* its source is the side's input */
	List *columns;		  /* a Var for each of the input's */
	List *keys;
	const Rows *(*next)(ColumnSource *input);
} JoinSidePlan;

typedef struct JoinPlan
{
	JoinType kind; /* inner, left, semi or anti */
	JoinSidePlan outer;
	JoinSidePlan inner;
	const KeyType *key_types;
	double outer_rows;
} JoinPlan;

typedef struct Joiner Joiner;

extern Joiner *joiner_create(const JoinPlan *plan);
extern ColumnSource *joiner_source(Joiner *joiner);
extern bool joiner_next(Joiner *joiner, Rows *window);

/* Starts again, and closes temporary files. */
extern void joiner_clear(Joiner *joiner);

#endif
