/*
 * A stage's windows as ordinary rows. The parent may stop at any of them, so whatever could raise
 * an error is left to the executor, one row at a time.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"

#include "common/settings.h"
#include "scan/stage.h"
#include "vector/convert.h"

/* Slices start small, for a LIMIT, and grow. */
#define FIRST_SLICE_ROWS 16
#define SLICE_GROWTH 8

/* A row takes a value from every column's vector, so all should stay in the processor's cache. */
#define MAX_SLICE_VALUES (32 * 1024)

typedef struct OutputColumn
{
	int number;
	Vector *vector;
	const int64 *datums;
	const bool *nulls;
} OutputColumn;

typedef struct RowOutput
{
	int applied;
	ExprState *conditions; /* those that are left */
	ExprState **after;	   /* the same for each number applied, made when needed */

	int slice_limit;
	int sliced; /* of the window's rows */
	int slice_count;
	int next; /* within the slice */

	Vector **vectors; /* for each column of the scan tuple */
	int ncolumns;
	OutputColumn columns[FLEXIBLE_ARRAY_MEMBER];
} RowOutput;

static const uint16 *
all_positions(void)
{
	static uint16 positions[WINDOW_ROWS];

	for (int i = WINDOW_ROWS - 1; positions[1] == 0; i--)
		positions[i] = i;
	return positions;
}

static RowOutput *
output_create(Stage *stage)
{
	int natts = stage->node.ss.ss_ScanTupleSlot->tts_tupleDescriptor->natts;
	RowOutput *output = palloc0(offsetof(RowOutput, columns) + natts * sizeof(OutputColumn));

	output->applied = -1;
	output->after =
		palloc0((list_length(stage_plan(stage)->scan.plan.qual) + 1) * sizeof(ExprState *));
	output->after[0] = stage->node.ss.ps.qual;
	output->vectors = palloc0(natts * sizeof(Vector *));
	output->slice_limit = FIRST_SLICE_ROWS;
	return output;
}

static void
prepare_columns(Stage *stage, RowOutput *output, int applied)
{
	Plan *plan = &stage_plan(stage)->scan.plan;
	TupleDesc row = stage->node.ss.ss_ScanTupleSlot->tts_tupleDescriptor;
	List *left = list_copy_tail(plan->qual, applied);
	Bitmapset *needed = columns_read((Node *) left, columns_read((Node *) plan->targetlist, NULL));

	if (output->after[applied] == NULL && left != NIL)
	{
		/* It may add to the node's list of subplans. */
		MemoryContext caller = MemoryContextSwitchTo(stage->node.ss.ps.state->es_query_cxt);

		output->after[applied] = ExecInitQual(left, &stage->node.ss.ps);
		MemoryContextSwitchTo(caller);
	}
	output->applied = applied;
	output->conditions = output->after[applied];
	output->ncolumns = 0;
	for (int number = -1; (number = bms_next_member(needed, number)) >= 0;)
	{
		if (output->vectors[number] == NULL)
			output->vectors[number] = vector_create(TupleDescAttr(row, number)->atttypid);
		output->columns[output->ncolumns++] = (OutputColumn){number, output->vectors[number]};
	}
	list_free(left);
	bms_free(needed);
}

void
emit_begin(Stage *stage, int conditions_applied)
{
	MemoryContext caller = MemoryContextSwitchTo(stage->memory);

	if (stage->row_output == NULL)
		stage->row_output = output_create(stage);
	if (stage->row_output->applied != conditions_applied)
		prepare_columns(stage, stage->row_output, conditions_applied);
	if (stage->row_output->conditions != NULL && cachemgr.vectorize != VECTORIZE_OFF)
		stage->evaluator->rows_without_kernel += stage->rows->count;
	emit_forget(stage);
	stage->row_output->sliced = 0;
	MemoryContextSwitchTo(caller);
}

void
emit_forget(Stage *stage)
{
	if (stage->row_output == NULL)
		return;
	stage->row_output->next = stage->row_output->slice_count = 0;
	stage->row_output->sliced = -1;
}

static pg_noinline bool
load_slice(Stage *stage, RowOutput *output)
{
	ColumnSource *source = stage->evaluator->source;
	int count =
		output->sliced < 0 ? 0 : Min(stage->rows->count - output->sliced, output->slice_limit);
	const uint16 *positions;
	MemoryContext caller;
	Rows slice;

	if (count == 0)
	{
		emit_forget(stage);
		return false;
	}
	positions = stage->rows->positions;
	if (positions == NULL && output->sliced > 0)
		positions = all_positions();
	slice = rows_make(count, positions != NULL ? positions + output->sliced : NULL);

	caller = MemoryContextSwitchTo(stage->evaluator->window);
	for (OutputColumn *column = output->columns; column < output->columns + output->ncolumns;
		 column++)
	{
		source->load(source, column->number, &slice, column->vector);
		column->datums = vector_datums(column->vector);
		column->nulls = column->vector->nulls;
	}
	MemoryContextSwitchTo(caller);
	output->sliced += count;
	output->slice_count = count;
	output->next = 0;
	if (output->slice_limit * SLICE_GROWTH * output->ncolumns <= MAX_SLICE_VALUES)
		output->slice_limit = Min(output->slice_limit * SLICE_GROWTH, WINDOW_ROWS);
	return true;
}

TupleTableSlot *
emit_scan_slot(Stage *stage, ExprState *conditions)
{
	PlanState *node = &stage->node.ss.ps;
	ExprContext *context = node->ps_ExprContext;

	ResetExprContext(context);
	context->ecxt_scantuple = stage->node.ss.ss_ScanTupleSlot;
	if (ExecQual(conditions, context))
		return node->ps_ProjInfo != NULL ? ExecProject(node->ps_ProjInfo) : context->ecxt_scantuple;
	InstrCountFiltered1(node, 1);
	CHECK_FOR_INTERRUPTS();
	return NULL;
}

TupleTableSlot *
emit_next(Stage *stage)
{
	RowOutput *output = stage->row_output;
	TupleTableSlot *slot = stage->node.ss.ss_ScanTupleSlot;
	TupleTableSlot *result = NULL;

	while (result == NULL && (output->next < output->slice_count || load_slice(stage, output)))
	{
		int row = output->next++;

		ExecClearTuple(slot);
		for (const OutputColumn *column = output->columns, *end = column + output->ncolumns;
			 column < end; column++)
		{
			slot->tts_values[column->number] = (Datum) column->datums[row];
			slot->tts_isnull[column->number] = column->nulls != NULL && column->nulls[row];
		}
		ExecStoreVirtualTuple(slot);
		result = emit_scan_slot(stage, output->conditions);
	}
	return result;
}
