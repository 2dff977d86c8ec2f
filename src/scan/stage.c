#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "common/settings.h"
#include "scan/stage.h"

static inline const StageMethods *
methods_of(const Stage *stage)
{
	return (const StageMethods *) stage->node.methods;
}

Node *
stage_create(Size size, const StageMethods *methods)
{
	Stage *stage = (Stage *) newNode(size, T_CustomScanState);

	stage->node.methods = &methods->node;
	return (Node *) stage;
}

bool
is_stage(const PlanState *node)
{
	return IsA(node, CustomScanState) &&
		   ((const CustomScanState *) node)->methods->ExecCustomScan == stage_execute;
}

Bitmapset *
stage_wanted_columns(const Stage *stage)
{
	const Plan *plan = &stage_plan(stage)->scan.plan;

	return columns_read((Node *) plan->qual, columns_read((Node *) plan->targetlist, NULL));
}

static inline TargetEntry *
target_for(const Stage *stage, int column)
{
	return list_nth(stage_plan(stage)->scan.plan.targetlist,
					stage->renumbered != NIL ? list_nth_int(stage->renumbered, column) : column);
}

int
stage_source_column(const Stage *stage, int column)
{
	Expr *target = target_for(stage, column)->expr;

	return IsA(target, Var) ? ((Var *) target)->varattno - 1 : -1;
}

void
stage_bound(Stage *stage, int column, const KeyBounds *bounds)
{
	const CustomScan *plan = stage_plan(stage);
	Node *conditions = (Node *) plan->scan.plan.qual;
	BoundedColumn *bounded;

	if (contain_volatile_functions(conditions) ||
		(contain_subplans(conditions) && !(plan->flags & SUBPLANS_ARE_REPEATABLE)))
		return;
	if (methods_of(stage)->bound != NULL)
	{
		methods_of(stage)->bound(stage, column, bounds);
		return;
	}
	bounded = palloc(sizeof(BoundedColumn));
	*bounded = (BoundedColumn){column, bounds};
	stage->bounded_columns = lappend(stage->bounded_columns, bounded);
}

/* A computed target is evaluated once for all of the stage's rows, as the executor would. */
static void
load_output(ColumnSource *source, int parents_column, const Rows *rows, Vector *out)
{
	Stage *stage = (Stage *) ((char *) source - offsetof(Stage, outputs));
	int column = target_for(stage, parents_column)->resno - 1;
	Expr *target = target_for(stage, parents_column)->expr;
	uint16 indexes[WINDOW_ROWS];
	Vector *all;

	if (IsA(target, Var))
	{
		source = stage->evaluator->source;
		source->load(source, ((Var *) target)->varattno - 1, rows, out);
		return;
	}
	if (stage->computed[column] == NULL)
		stage->computed[column] = expression_compile(stage->evaluator, target);
	all = expression_evaluate(stage->computed[column], stage->rows);
	if (rows->serial == stage->rows->serial)
	{
		vector_share(out, all, rows->count);
		return;
	}
	if (stage->index_of == NULL)
		stage->index_of = MemoryContextAlloc(stage->memory, WINDOW_ROWS * sizeof(uint16));
	for (int i = 0; stage->indexed != stage->rows->serial && i < stage->rows->count; i++)
		stage->index_of[rows_position(stage->rows, i)] = i;
	stage->indexed = stage->rows->serial;
	for (int i = 0; i < rows->count; i++)
		indexes[i] = stage->index_of[rows_position(rows, i)];
	vector_select(out, all, indexes, rows->count);
}

/* Those that kernels leave to the executor get a state for each place where they may stop. */
static bool
may_split_conditions(const PlanState *node)
{
	ListCell *cell;

	foreach(cell, node->subPlan)
		if (subplan_needs_one_state(lfirst_node(SubPlanState, cell)->subplan, node->state))
			return false;
	return true;
}

static pg_noinline void
stage_open(Stage *stage)
{
	PlanState *node = &stage->node.ss.ps;
	Plan *plan = node->plan;
	bool uses_kernels = stage->consumer != NULL ||
						(cachemgr.vectorize != VECTORIZE_OFF && may_split_conditions(node));
	MemoryContext caller;

	stage->memory =
		AllocSetContextCreate(node->state->es_query_cxt, "cachemgr stage", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(stage->memory);
	stage->evaluator = evaluator_create(NULL, node, node->ps_ExprContext);
	stage->evaluator->is_cautious = stage->consumer == NULL;
	stage->filter = filter_create(stage->evaluator, uses_kernels ? plan->qual : NIL);
	stage->wanted = stage_wanted_columns(stage);
	stage->outputs.load = load_output;
	stage->computed = palloc0(list_length(plan->targetlist) * sizeof(Expression *));
	stage->index_of = NULL;
	stage->indexed = 0;
	if (stage->consumer != NULL)
		ExecStoreAllNullTuple(node->ps_ResultTupleSlot);
	methods_of(stage)->open(stage);
	MemoryContextSwitchTo(caller);
}

void
stage_account(Stage *stage, Evaluator *evaluator)
{
	if (unlikely(evaluator->rows_without_kernel > 0 && cachemgr.vectorize == VECTORIZE_REQUIRE))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("an expression of %s was computed row by row", stage->node.methods->CustomName),
			errdetail("cachemgr.vectorize is set to \"require\"."));
	stage->rows_without_kernel += evaluator->rows_without_kernel;
	evaluator->rows_without_kernel = 0;
}

void
stage_close(Stage *stage)
{
	if (stage->memory == NULL)
		return;
	if (methods_of(stage)->close != NULL)
		methods_of(stage)->close(stage);
	MemoryContextDelete(stage->memory);
	stage->memory = NULL;
	stage->row_output = NULL;
}

static void
count_more_rows(PlanState *node, int more)
{
	if (node->instrument != NULL)
		node->instrument->tuplecount += more;
}

static TupleTableSlot *
hand_over(Stage *stage)
{
	ListCell *cell;

	*stage->consumer = (Handover){&stage->outputs, stage->rows};
	count_more_rows(&stage->node.ss.ps, stage->rows->count - 1);
	foreach(cell, stage->passed_through)
		count_more_rows(lfirst(cell), stage->rows->count - 1);
	return stage->node.ss.ps.ps_ResultTupleSlot;
}

static TupleTableSlot *
take_window(Stage *stage)
{
	int applied;

	stage->rows = filter_apply(stage->filter, &stage->window, &applied);
	InstrCountFiltered1(stage, stage->window.count - stage->rows->count);
	if (stage->rows->count == 0)
		return NULL;
	if (stage->consumer != NULL)
		return hand_over(stage);
	emit_begin(stage, applied);
	return emit_next(stage);
}

TupleTableSlot *
stage_execute(CustomScanState *node)
{
	Stage *stage = (Stage *) node;
	TupleTableSlot *row = stage->row_output != NULL ? emit_next(stage) : NULL;

	while (row == NULL && !stage->is_exhausted)
	{
		Yield yield;

		CHECK_FOR_INTERRUPTS();
		if (unlikely(stage->memory == NULL))
			stage_open(stage);
		if (unlikely(stage->evaluator->rows_without_kernel > 0))
			stage_account(stage, stage->evaluator);
		MemoryContextReset(stage->evaluator->window);
		if ((yield = methods_of(stage)->next(stage, &stage->window)) == YIELD_WINDOW)
			row = take_window(stage);
		else if (yield == YIELD_ROW)
			row = emit_scan_slot(stage, node->ss.ps.qual);
		else
		{
			/* One of a thousand partitions must not keep its buffers while the others run. */
			stage->is_exhausted = true;
			if (!stage->was_rescanned)
				stage_close(stage);
		}
	}
	return row;
}

void
stage_rescan(Stage *stage)
{
	stage->was_rescanned |= stage->is_exhausted;
	stage->is_exhausted = false;
	if (stage->memory == NULL)
		return;
	evaluator_rescan(stage->evaluator);
	emit_forget(stage);
}

void
stage_end(CustomScanState *node)
{
	ListCell *cell;

	stage_close((Stage *) node);
	foreach(cell, node->custom_ps)
		ExecEndNode(lfirst(cell));
}

void
stage_explain(Stage *stage, ExplainState *out)
{
	if (out->analyze && stage->rows_without_kernel > 0)
		ExplainPropertyInteger("Values Without Kernel", NULL, stage->rows_without_kernel, out);
}

void
stage_explain_expressions(Stage *stage, const char *label, List *expressions, List *ancestors,
						  ExplainState *out)
{
	List *context = set_deparse_context_plan(out->deparse_cxt, stage->node.ss.ps.plan, ancestors);
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, expressions)
		texts =
			lappend(texts, deparse_expression(lfirst(cell), context,
											  out->verbose || list_length(out->rtable) > 1, false));
	if (texts != NIL)
		ExplainPropertyList(label, texts, out);
}
