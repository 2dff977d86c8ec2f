/* One aggregate call: its FILTER, its DISTINCT, its null inputs, and then its accumulator. */
#ifndef CACHEMGR_VECTOR_AGGREGATE_H
#define CACHEMGR_VECTOR_AGGREGATE_H

#include "vector/expression.h"
#include "vector/groups.h"

typedef struct Aggregate Aggregate;

/* What the aggregates of one grouping share. */
typedef struct AggregateContext
{
	Evaluator *evaluator;
	MemoryContext states;
	bool has_keys;
	Size distinct_budget;
	double input_rows;
	int capacity;
	int64 *rows;	  /* of each group, before the rows that are being added */
	bool counts_rows; /* otherwise those only say whether there are any */
	int64 rows_spilled;
} AggregateContext;

/* `inputs` are its arguments, and then its FILTER if it has one. */
extern Aggregate *aggregate_create(AggregateContext *context, Aggref *call, List *inputs);

/* As AccumulatorMethods.grow. */
extern void aggregate_grow(Aggregate *aggregate, int from, int to);
extern void aggregate_add(Aggregate *aggregate, const Rows *rows, const Groups *groups);

/* After the last row of a pass. */
extern void aggregate_finish(Aggregate *aggregate);
extern void aggregate_emit(Aggregate *aggregate, const int64 *groups, int count, Vector *out);

/* Closes its temporary file, if it has one. */
extern void aggregate_close(Aggregate *aggregate);

extern void count_rows(int64 *counts, const Groups *groups);

#endif
