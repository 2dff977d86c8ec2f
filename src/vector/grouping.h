/*
 * GROUP BY within hash_mem: takes windows of rows, and then is a source of groups. Its columns are
 * the input's, as of each group's first row, and then the aggregates.
 */
#ifndef CACHEMGR_VECTOR_GROUPING_H
#define CACHEMGR_VECTOR_GROUPING_H

#include "vector/expression.h"
#include "vector/key.h"

typedef struct GroupingPlan
{
	List *columns; /* a Var for each of the input's */
	List *keys;	   /* their numbers */
	const KeyType *key_types;
	List *aggregates;
	List *inputs;	   /* a List for each aggregate, as aggregate_create takes it */
	Bitmapset *wanted; /* the columns that will be loaded */
	double input_rows;
} GroupingPlan;

typedef struct Grouping Grouping;

/* The evaluator's source is the input. */
extern Grouping *grouping_create(const GroupingPlan *plan, Evaluator *evaluator);
extern ColumnSource *grouping_source(Grouping *grouping);

extern void grouping_add(Grouping *grouping, const Rows *rows);

/* Once every row has been added. */
extern bool grouping_next(Grouping *grouping, Rows *window);

/* Forgets every row, and closes temporary files. */
extern void grouping_clear(Grouping *grouping);

extern int64 grouping_rows_spilled(const Grouping *grouping);

#endif
