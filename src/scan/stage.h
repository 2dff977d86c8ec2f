/*
 * What the vectorized plan nodes share. A stage gets windows of scan tuples from its own kind of
 * source, and applies the plan's conditions. It then hands on whole windows if its parent is a
 * stage too, and otherwise ordinary rows.
 */
#ifndef CACHEMGR_STAGE_H
#define CACHEMGR_STAGE_H

#include "commands/explain.h"
#include "nodes/extensible.h"

#include "compat.h"
#include "scan/skip.h"
#include "vector/filter.h"

typedef struct Stage Stage;

typedef enum Yield
{
	YIELD_NOTHING,
	YIELD_WINDOW, /* of `evaluator->source` */
	YIELD_ROW	  /* in the scan slot; only for a stage that has no consumer */
} Yield;

typedef struct StageMethods
{
	CustomExecMethods node;

	/* In the stage's memory, when rows are first wanted; and again after a close. */
	void (*open)(Stage *stage);
	Yield (*next)(Stage *stage, Rows *window);
	void (*close)(Stage *stage);

	/* If the stage has this, it is told of bounds instead of keeping them. */
	void (*bound)(Stage *stage, int column, const KeyBounds *bounds);
} StageMethods;

/* Where a parent finds the window that comes with a placeholder row. */
typedef struct Handover
{
	ColumnSource *source;
	const Rows *rows;
} Handover;

/* A join above will drop the rows whose values in a column of the scan tuple are out of bounds. */
typedef struct BoundedColumn
{
	int column;
	const KeyBounds *bounds;
} BoundedColumn;

struct Stage
{
	CustomScanState node;
	MemoryContext memory; /* NULL while it is closed */
	Evaluator *evaluator;
	Filter *filter;
	Bitmapset *wanted; /* the scan tuple's columns that the plan reads */

	/* Set by a parent that takes windows. */
	Handover *consumer;
	List *passed_through; /* the PlanStates between the two */
	List *renumbered; /* the target for each of the parent's columns, unless they are the same */
	const Cutoff *cutoff;
	int cutoff_column;
	List *bounded_columns;

	/* The rest is private. */
	ColumnSource outputs;
	Expression **computed; /* for each target that is more than a column */
	Rows window;
	const Rows *rows;
	uint16 *index_of;
	uint64 indexed;
	struct RowOutput *row_output;
	bool is_exhausted;
	bool was_rescanned;
	int64 rows_without_kernel;
};

static inline CustomScan *
stage_plan(const Stage *stage)
{
	return (CustomScan *) stage->node.ss.ps.plan;
}

/* For CreateCustomScanState. */
extern Node *stage_create(Size size, const StageMethods *methods);
extern bool is_stage(const PlanState *node);

/* The columns of the scan tuple that the plan reads. */
extern Bitmapset *stage_wanted_columns(const Stage *stage);

/* The scan tuple's column that a parent which takes windows gets as its own `column`, or -1. */
extern int stage_source_column(const Stage *stage, int column);

/* The bounds must last as long as the stage does. */
extern void stage_bound(Stage *stage, int column, const KeyBounds *bounds);

extern TupleTableSlot *stage_execute(CustomScanState *node);
extern void stage_rescan(Stage *stage);
extern void stage_close(Stage *stage);
extern void stage_end(CustomScanState *node);
extern void stage_explain(Stage *stage, ExplainState *out);
extern void stage_explain_expressions(Stage *stage, const char *label, List *expressions,
									  List *ancestors, ExplainState *out);

/*
 * Adds up an evaluator's rows without a kernel, or raises if cachemgr.vectorize requires kernels.
 */
extern void stage_account(Stage *stage, Evaluator *evaluator);

/* For stage.c, from emit.c: ordinary rows out of the current window. */
extern void emit_begin(Stage *stage, int conditions_applied);
extern TupleTableSlot *emit_next(Stage *stage);
extern TupleTableSlot *emit_scan_slot(Stage *stage, ExprState *conditions);
extern void emit_forget(Stage *stage);

#endif
