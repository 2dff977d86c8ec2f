#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "scan/input.h"
#include "scan/vector_nodes.h"
#include "vector/accumulator.h"
#include "vector/join.h"

typedef struct VectorJoin
{
	Stage stage;
	ChildInput *inputs[2];	  /* outer, inner */
	Evaluator *evaluators[3]; /* theirs, and that of the conditions */
	Joiner *joiner;
	KeyBounds *bounds;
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

static void *
private_of(const Stage *stage, int index)
{
	return list_nth(stage_plan(stage)->custom_private, index);
}

static List *
keys_of(const Stage *stage, int side)
{
	int nkeys = list_length(private_of(stage, JOIN_EQUALITIES));

	return list_truncate(list_copy_tail(stage_plan(stage)->custom_exprs, side * nkeys), nkeys);
}

static List *
conditions_of(const Stage *stage)
{
	return list_copy_tail(stage_plan(stage)->custom_exprs,
						  2 * list_length(private_of(stage, JOIN_EQUALITIES)));
}

static JoinSidePlan
plan_side(VectorJoin *join, int side)
{
	PlanState *node = &join->stage.node.ss.ps;
	List *keys = keys_of(&join->stage, side);
	int before = side * list_length(join->inputs[0]->child->plan->targetlist);

	join->evaluators[side] =
		evaluator_create(&join->inputs[side]->source, node, node->ps_ExprContext);
	return (JoinSidePlan){join->evaluators[side], child_input_columns(join->inputs[side]),
						  (List *) shift_columns((Node *) keys, &before), next_of_input};
}

static void
open_join(Stage *stage)
{
	VectorJoin *join = (VectorJoin *) stage;
	PlanState *node = &stage->node.ss.ps;
	JoinPlan plan = {intVal(private_of(stage, JOIN_KIND)),
					 boolVal(private_of(stage, JOIN_IS_REVERSED)),
					 plan_side(join, 0),
					 plan_side(join, 1),
					 .outer_rows = join->inputs[0]->child->plan->plan_rows,
					 .bounds = join->bounds,
					 .conditions = conditions_of(stage)};
	KeyType *types = palloc(list_length(plan.inner.keys) * sizeof(KeyType));

	for (int i = 0; i < list_length(plan.inner.keys); i++)
		types[i] = (KeyType){exprType(list_nth(plan.inner.keys, i)),
							 list_nth_oid(private_of(stage, JOIN_EQUALITIES), i),
							 list_nth_oid(private_of(stage, JOIN_COLLATIONS), i)};
	plan.evaluator = join->evaluators[2] = evaluator_create(NULL, node, node->ps_ExprContext);
	plan.wanted = columns_read((Node *) plan.conditions, bms_copy(stage->wanted));
	plan.key_types = types;
	join->joiner = joiner_create(&plan);
	stage->evaluator->source = joiner_source(join->joiner);
}

static Yield
next_joined(Stage *stage, Rows *window)
{
	VectorJoin *join = (VectorJoin *) stage;
	bool found = joiner_next(join->joiner, window);

	for (int i = 0; i < (int) lengthof(join->evaluators); i++)
		stage_account(stage, join->evaluators[i]);
	return found ? YIELD_WINDOW : YIELD_NOTHING;
}

static void
close_join(Stage *stage)
{
	joiner_clear(((VectorJoin *) stage)->joiner);
}

/* In a reversed join, an outer row that is left out would change what becomes of inner rows. */
static void
bound_outer(Stage *stage, int column, const KeyBounds *bounds)
{
	ChildInput *outer = ((VectorJoin *) stage)->inputs[0];

	if (column < list_length(outer->child->plan->targetlist) &&
		!boolVal(private_of(stage, JOIN_IS_REVERSED)))
		child_input_bound(outer, column, bounds);
}

static void
begin(CustomScanState *node, EState *estate, int flags)
{
	VectorJoin *join = (VectorJoin *) node;
	List *keys = keys_of(&join->stage, 0);

	for (int side = 0; side < 2; side++)
		join->inputs[side] = child_input_begin(&join->stage, side, flags);
	join->bounds = palloc0(list_length(keys) * sizeof(KeyBounds));
	for (int i = 0; i < list_length(keys); i++)
		if (IsA(list_nth(keys, i), Var))
			child_input_bound(join->inputs[0], list_nth_node(Var, keys, i)->varattno - 1,
							  &join->bounds[i]);
	/* Checks privileges. */
	ExecInitExprList(stage_plan(&join->stage)->custom_exprs, &node->ss.ps);
	for (int i = 0; i < list_length(keys); i++)
		check_execute(get_opcode(list_nth_oid(private_of(&join->stage, JOIN_EQUALITIES), i)),
					  GetUserId(), OBJECT_FUNCTION);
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
	static const char *const kinds[][2] = {[JOIN_INNER] = {"Inner"},
										   [JOIN_LEFT] = {"Left", "Right"},
										   [JOIN_SEMI] = {"Semi", "Right Semi"},
										   [JOIN_ANTI] = {"Anti", "Right Anti"}};
	Stage *stage = (Stage *) node;

	ExplainPropertyText(
		"Join Type",
		kinds[intVal(private_of(stage, JOIN_KIND))][boolVal(private_of(stage, JOIN_IS_REVERSED))],
		out);
	stage_explain_expressions(stage, "Outer Key", keys_of(stage, 0), ancestors, out);
	stage_explain_expressions(stage, "Inner Key", keys_of(stage, 1), ancestors, out);
	stage_explain_expressions(stage, "Join Filter", conditions_of(stage), ancestors, out);
	stage_explain(stage, out);
}

static const StageMethods methods = {
	{"VectorJoin", begin, stage_execute, stage_end, rescan, .ExplainCustomScan = explain},
	open_join,
	next_joined,
	close_join,
	bound_outer};

static Node *
create_state(CustomScan *plan)
{
	return stage_create(sizeof(VectorJoin), &methods);
}

const CustomScanMethods vector_join_methods = {"VectorJoin", create_state};
