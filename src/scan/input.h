/*
 * Any child plan as a source of windows. Stages below it hand theirs over as they are, through
 * Append and Subquery Scan nodes too, and the rows of other nodes are collected.
 */
#ifndef CACHEMGR_INPUT_PLAN_H
#define CACHEMGR_INPUT_PLAN_H

#include "scan/stage.h"
#include "vector/buffer.h"

typedef struct ChildInput
{
	ColumnSource source;
	PlanState *child;

	/* The rest is private. */
	List *stages;
	Handover arrived;
	ColumnSource *current;
	RowBuffer *buffer;
	Rows buffered;
	bool is_exhausted;
} ChildInput;

/* Starts child number `number` of the stage's plan. For BeginCustomScan. */
extern ChildInput *child_input_begin(Stage *parent, int number, int flags);

/* Lets the scans below skip batches whose values in this column all sort after the cutoff. */
extern void child_input_set_cutoff(ChildInput *input, int column, const Cutoff *cutoff);

/* The same for batches whose values are all outside the bounds. */
extern void child_input_bound(ChildInput *input, int column, const KeyBounds *bounds);

/* NULL at the end. */
extern const Rows *child_input_next(ChildInput *input);

extern void child_input_rescan(ChildInput *input, Stage *parent);

/* A Var for each of the child's columns, as expressions over the input refer to them. */
extern List *child_input_columns(const ChildInput *input);
extern List *child_input_columns_at(const ChildInput *input, List *numbers);

#endif
