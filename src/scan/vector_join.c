#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "scan/input.h"
#include "scan/vector_nodes.h"
#include "vector/join.h"

typedef struct VectorJoin
{
	Stage stage;
	ChildInput *inputs[2]; /* outer, inner */
	Evaluator *evaluators[2];
	Joiner *joiner;
} VectorJoin;

static const Rows *
next_of_input(ColumnSource *input)
{
	return child_input_next((ChildInput *) input);
}

static Node *
shift_columns(Node *node, const int *by)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, shift_columns, (void *) by);
	node = copyObject(node);
	((Var *) node)->varattno -= *by;
	return node;
}

static JoinSidePlan
plan_side(VectorJoin *join, int side)
{
	PlanState *node = &join->stage.node.ss.ps;
	List *keys = stage_plan(&join->stage)->custom_exprs;
	int nkeys = list_length(keys) / 2;
	int before = side * list_length(join->inputs[0]->child->plan->targetlist);

	join->evaluators[side] =
		evaluator_create(&join->inputs[side]->source, node, node->ps_ExprContext);
	keys = list_truncate(list_copy_tail(keys, side * nkeys), nkeys);
	return (JoinSidePlan){join->evaluators[side], child_input_columns(join->inputs[side]),
						  (List *) shift_columns((Node *) keys, &before), next_of_input};
}

static void
open_join(Stage *stage)
{
	VectorJoin *join = (VectorJoin *) stage;
	List *private = stage_plan(stage)->custom_private;
	JoinPlan plan = {intVal(list_nth(private, JOIN_KIND)), plan_side(join, 0), plan_side(join, 1),
					 .outer_rows = join->inputs[0]->child->plan->plan_rows};
	KeyType *types = palloc(list_length(plan.inner.keys) * sizeof(KeyType));

	for (int i = 0; i < list_length(plan.inner.keys); i++)
		types[i] = (KeyType){exprType(list_nth(plan.inner.keys, i)),
							 list_nth_oid(list_nth(private, JOIN_EQUALITIES), i),
							 list_nth_oid(list_nth(private, JOIN_COLLATIONS), i)};
	plan.key_types = types;
	join->joiner = joiner_create(&plan);
	stage->evaluator->source = joiner_source(join->joiner);
}

static Yield
next_joined(Stage *stage, Rows *window)
{
	VectorJoin *join = (VectorJoin *) stage;
	bool found = joiner_next(join->joiner, window);

	for (int side = 0; side < 2; side++)
		stage_account(stage, join->evaluators[side]);
	return found ? YIELD_WINDOW : YIELD_NOTHING;
}

static void
close_join(Stage *stage)
{
	joiner_clear(((VectorJoin *) stage)->joiner);
}

static void
begin(CustomScanState *node, EState *estate, int flags)
{
	VectorJoin *join = (VectorJoin *) node;

	for (int side = 0; side < 2; side++)
		join->inputs[side] = child_input_begin(&join->stage, side, flags);
	/* Checks privileges. */
	ExecInitExprList(stage_plan(&join->stage)->custom_exprs, &node->ss.ps);
}

static void
rescan(CustomScanState *node)
{
	VectorJoin *join = (VectorJoin *) node;

	if (join->stage.memory != NULL)
		joiner_clear(join->joiner);
	stage_rescan(&join->stage);
	for (int side = 0; side < 2; side++)
		child_input_rescan(join->inputs[side], &join->stage);
}

static void
explain(CustomScanState *node, List *ancestors, ExplainState *out)
{
	static const char *const kinds[] = {
		[JOIN_INNER] = "Inner", [JOIN_LEFT] = "Left", [JOIN_SEMI] = "Semi", [JOIN_ANTI] = "Anti"};
	Stage *stage = (Stage *) node;
	List *keys = stage_plan(stage)->custom_exprs;
	int nkeys = list_length(keys) / 2;

	ExplainPropertyText("Join Type",
						kinds[intVal(list_nth(stage_plan(stage)->custom_private, JOIN_KIND))], out);
	stage_explain_expressions(stage, "Outer Key", list_truncate(list_copy(keys), nkeys), ancestors,
							  out);
	stage_explain_expressions(stage, "Inner Key", list_copy_tail(keys, nkeys), ancestors, out);
	stage_explain(stage, out);
}

static const StageMethods methods = {
	{"VectorJoin", begin, stage_execute, stage_end, rescan, .ExplainCustomScan = explain},
	open_join,
	next_joined,
	close_join};

static Node *
create_state(CustomScan *plan)
{
	return stage_create(sizeof(VectorJoin), &methods);
}

const CustomScanMethods vector_join_methods = {"VectorJoin", create_state};
