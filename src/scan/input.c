#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"

#include "scan/input.h"

static void
load(ColumnSource *source, int column, const Rows *rows, Vector *out)
{
	ColumnSource *current = ((ChildInput *) source)->current;

	current->load(current, column, rows, out);
}

/* As the Result that tests a one-time filter does. */
static bool
passes_rows_on(const PlanState *node)
{
	ListCell *cell;

	if (!IsA(node, ResultState) || outerPlanState(node) == NULL)
		return false;
	foreach(cell, node->plan->targetlist)
	{
		Var *var = (Var *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(var, Var) || var->varattno != foreach_current_index(cell) + 1)
			return false;
	}
	return true;
}

/* False if the scan does more than choose among its subquery's columns. */
static bool
renumber_through(const SubqueryScanState *scan)
{
	List *targets = scan->ss.ps.plan->targetlist;
	List *below = NIL;
	ListCell *cell;

	/* The planner has given a condition to the scan of a volatile subquery. */
	if (scan->ss.ps.qual != NULL || !is_stage(scan->subplan))
		return false;
	foreach(cell, targets)
	{
		Var *var = (Var *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(var, Var) || var->varattno <= 0)
			return false;
		below = lappend_int(below, var->varattno - 1);
	}
	((Stage *) scan->subplan)->renumbered = below;
	return true;
}

static void
attach(ChildInput *input, PlanState *node, List *above)
{
	if (is_stage(node))
	{
		((Stage *) node)->consumer = &input->arrived;
		((Stage *) node)->passed_through = above;
		input->stages = lappend(input->stages, node);
		return;
	}
	above = lappend(list_copy(above), node);
	if (passes_rows_on(node))
		attach(input, outerPlanState(node), above);
	if (IsA(node, SubqueryScanState) && renumber_through((SubqueryScanState *) node))
		attach(input, ((SubqueryScanState *) node)->subplan, above);
	for (int i = 0; IsA(node, AppendState) && i < ((AppendState *) node)->as_nplans; i++)
		attach(input, ((AppendState *) node)->appendplans[i], above);
}

ChildInput *
child_input_begin(Stage *parent, int number, int flags)
{
	ChildInput *input = palloc0(sizeof(ChildInput));

	input->source.load = load;
	input->child =
		ExecInitNode(list_nth(stage_plan(parent)->custom_plans, number), parent->node.ss.ps.state,
					 flags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
	parent->node.custom_ps = lappend(parent->node.custom_ps, input->child);
	attach(input, input->child, NIL);
	return input;
}

void
child_input_set_cutoff(ChildInput *input, int column, const Cutoff *cutoff)
{
	ListCell *cell;

	foreach(cell, input->stages)
	{
		Stage *stage = lfirst(cell);
		int source_column = stage_source_column(stage, column);

		if (source_column < 0)
			continue;
		stage->cutoff = cutoff;
		stage->cutoff_column = source_column;
	}
}

void
child_input_bound(ChildInput *input, int column, const KeyBounds *bounds)
{
	ListCell *cell;

	foreach(cell, input->stages)
		if (stage_source_column(lfirst(cell), column) >= 0)
			stage_bound(lfirst(cell), stage_source_column(lfirst(cell), column), bounds);
}

static bool
collect(ChildInput *input, TupleTableSlot *row)
{
	if (input->buffer == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(input->child->state->es_query_cxt);
		int ncolumns = row->tts_tupleDescriptor->natts;

		input->buffer = buffer_create(ExecGetResultType(input->child),
									  ncolumns > 0 ? bms_add_range(NULL, 0, ncolumns - 1) : NULL);
		MemoryContextSwitchTo(caller);
	}
	slot_getallattrs(row);
	return buffer_add(input->buffer, row->tts_values, row->tts_isnull);
}

const Rows *
child_input_next(ChildInput *input)
{
	const Rows *rows;

	if (input->buffer != NULL && input->buffer->count > 0)
		buffer_clear(input->buffer);
	while (input->arrived.rows == NULL && !input->is_exhausted)
	{
		TupleTableSlot *row = ExecProcNode(input->child);

		input->is_exhausted = TupIsNull(row);
		if (!input->is_exhausted && input->arrived.rows == NULL && collect(input, row))
			break;
	}

	/* Collected rows came before any window that has arrived. */
	if (input->buffer != NULL && input->buffer->count > 0)
	{
		input->current = &input->buffer->source;
		input->buffered = rows_make(input->buffer->count, NULL);
		return &input->buffered;
	}
	input->current = input->arrived.source;
	rows = input->arrived.rows;
	input->arrived.rows = NULL;
	return rows;
}

void
child_input_rescan(ChildInput *input, Stage *parent)
{
	input->arrived.rows = NULL;
	input->is_exhausted = false;
	if (parent->node.ss.ps.chgParam != NULL)
		UpdateChangedParamSet(input->child, parent->node.ss.ps.chgParam);
	if (input->child->chgParam == NULL)
		ExecReScan(input->child);
}

List *
child_input_columns(const ChildInput *input)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, input->child->plan->targetlist)
		columns = lappend(columns, makeVarFromTargetEntry(INDEX_VAR, lfirst(cell)));
	return columns;
}

List *
child_input_columns_at(const ChildInput *input, List *numbers)
{
	List *all = child_input_columns(input);
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, numbers)
		columns = lappend(columns, list_nth(all, lfirst_int(cell)));
	return columns;
}
