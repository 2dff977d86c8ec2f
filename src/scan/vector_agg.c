#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "scan/input.h"
#include "scan/vector_nodes.h"
#include "vector/accumulator.h"
#include "vector/grouping.h"

typedef struct VectorAgg
{
	Stage stage;
	ChildInput *input;
	Evaluator *evaluator; /* of the input */
	Grouping *grouping;
	bool has_input;
	int64 rows_spilled;
} VectorAgg;

static List *
aggregates_of(const VectorAgg *agg)
{
	List *aggregates = NIL;
	ListCell *cell;

	for_each_from(cell, stage_plan(&agg->stage)->custom_scan_tlist,
				  list_length(agg->input->child->plan->targetlist))
		aggregates = lappend(aggregates, lfirst_node(TargetEntry, cell)->expr);
	return aggregates;
}

static void
open_agg(Stage *stage)
{
	VectorAgg *agg = (VectorAgg *) stage;
	CustomScan *scan = stage_plan(stage);
	GroupingPlan plan = {.columns = child_input_columns(agg->input),
						 .keys = list_nth(scan->custom_private, AGG_KEYS),
						 .aggregates = aggregates_of(agg),
						 .wanted = stage->wanted,
						 .input_rows = agg->input->child->plan->plan_rows};
	KeyType *types = palloc(list_length(plan.keys) * sizeof(KeyType));
	int used = 0;
	ListCell *cell;

	foreach(cell, plan.keys)
	{
		Var *key = list_nth(plan.columns, lfirst_int(cell));
		int number = foreach_current_index(cell);

		types[number] = (KeyType){
			key->vartype, list_nth_oid(list_nth(scan->custom_private, AGG_EQUALITIES), number),
			key->varcollid};
	}
	plan.key_types = types;
	foreach(cell, plan.aggregates)
	{
		Aggref *call = lfirst(cell);
		List *inputs = NIL;

		for (int i = list_length(call->args) + (call->aggfilter != NULL); i > 0; i--)
			inputs = lappend(inputs, list_nth(scan->custom_exprs, used++));
		plan.inputs = lappend(plan.inputs, inputs);
	}

	agg->evaluator =
		evaluator_create(&agg->input->source, &stage->node.ss.ps, stage->node.ss.ps.ps_ExprContext);
	agg->grouping = grouping_create(&plan, agg->evaluator);
	stage->evaluator->source = grouping_source(agg->grouping);
}

static Yield
next_groups(Stage *stage, Rows *window)
{
	VectorAgg *agg = (VectorAgg *) stage;
	const Rows *rows;
	bool found;

	while (!agg->has_input && (rows = child_input_next(agg->input)) != NULL)
		grouping_add(agg->grouping, rows);
	agg->has_input = true;
	found = grouping_next(agg->grouping, window);
	stage_account(stage, agg->evaluator);
	agg->rows_spilled = grouping_rows_spilled(agg->grouping);
	return found ? YIELD_WINDOW : YIELD_NOTHING;
}

static void
close_agg(Stage *stage)
{
	grouping_clear(((VectorAgg *) stage)->grouping);
}

/* Privileges are checked now, whether or not any row comes. */
static void
begin(CustomScanState *node, EState *estate, int flags)
{
	VectorAgg *agg = (VectorAgg *) node;
	ListCell *cell;

	agg->input = child_input_begin(&agg->stage, 0, flags);
	ExecInitExprList(stage_plan(&agg->stage)->custom_exprs, &node->ss.ps);
	foreach(cell, aggregates_of(agg))
		accumulator_check_privileges(lfirst(cell));
	foreach(cell, (List *) list_nth(stage_plan(&agg->stage)->custom_private, AGG_EQUALITIES))
		check_execute(get_opcode(lfirst_oid(cell)), GetUserId(), OBJECT_FUNCTION);
}

static void
rescan(CustomScanState *node)
{
	VectorAgg *agg = (VectorAgg *) node;

	if (agg->stage.memory != NULL)
	{
		grouping_clear(agg->grouping);
		evaluator_rescan(agg->evaluator);
	}
	agg->has_input = false;
	stage_rescan(&agg->stage);
	child_input_rescan(agg->input, &agg->stage);
}

static void
explain(CustomScanState *node, List *ancestors, ExplainState *out)
{
	VectorAgg *agg = (VectorAgg *) node;
	List *keys = child_input_columns_at(
		agg->input, list_nth(stage_plan(&agg->stage)->custom_private, AGG_KEYS));

	stage_explain_expressions(&agg->stage, "Group Key", keys, ancestors, out);
	if (out->analyze && agg->rows_spilled > 0)
		ExplainPropertyInteger("Rows Spilled", NULL, agg->rows_spilled, out);
	stage_explain(&agg->stage, out);
}

static const StageMethods methods = {
	{"VectorAgg", begin, stage_execute, stage_end, rescan, .ExplainCustomScan = explain},
	open_agg,
	next_groups,
	close_agg};

static Node *
create_state(CustomScan *plan)
{
	return stage_create(sizeof(VectorAgg), &methods);
}

const CustomScanMethods vector_agg_methods = {"VectorAgg", create_state};
