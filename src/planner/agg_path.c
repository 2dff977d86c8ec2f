/* GROUP BY, aggregates and DISTINCT over windows. */
#include "postgres.h"

#include <math.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "common/settings.h"
#include "compat.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"
#include "scan/vector_nodes.h"
#include "vector/accumulator.h"

#define STEPS_OF_KEY 2
#define STEPS_OF_AGGREGATE 1.5
#define STEPS_OF_NEW_GROUP 8
#define ASSUMED_BUCKETS 200

/* Its custom_private is the plan's, and then these. */
enum
{
	PATH_AGGREGATES = AGG_EQUALITIES + 1,
	PATH_HAVING
};

typedef struct Request
{
	PlannerInfo *root;
	List *keys; /* SortGroupClauses */
	List *having;
} Request;

static List *
inputs_of(List *aggregates)
{
	List *inputs = NIL;
	ListCell *cell;

	foreach(cell, aggregates)
	{
		Aggref *call = lfirst(cell);

		inputs = list_concat(inputs, get_tlist_exprs(call->args, true));
		if (call->aggfilter != NULL)
			inputs = lappend(inputs, call->aggfilter);
	}
	return inputs;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *unused,
		  List *children)
{
	List *aggregates = list_nth(path->custom_private, PATH_AGGREGATES);
	CustomScan *scan = vector_plan_make(root, &vector_agg_methods, targets, children, aggregates);

	scan->scan.plan.qual = list_nth(path->custom_private, PATH_HAVING);
	scan->custom_exprs = inputs_of(aggregates);
	scan->custom_private = list_truncate(list_copy(path->custom_private), PATH_AGGREGATES);
	return &scan->scan.plan;
}

static const CustomPathMethods methods = {"VectorAgg", make_plan};

/* True if there is one that cannot be computed here. */
static bool
collect_aggregates(Node *node, List **aggregates)
{
	if (node == NULL || IsA(node, GroupingFunc))
		return node != NULL;
	if (!IsA(node, Aggref))
		return expression_tree_walker(node, collect_aggregates, aggregates);
	*aggregates = list_append_unique(*aggregates, node);
	return !accumulator_supports((Aggref *) node);
}

/* The planner takes an expression to have as many values as its column, but these make buckets. */
static double
group_count(const Request *request, const Path *input)
{
	List *targets = make_tlist_from_pathtarget(input->pathtarget);
	List *others = NIL;
	double buckets = 1;
	ListCell *cell;

	foreach(cell, get_sortgrouplist_exprs(request->keys, targets))
	{
		Node *key = lfirst(cell);

		if (IsA(key, CaseExpr) ||
			((IsA(key, FuncExpr) || IsA(key, OpExpr)) && !type_is_collatable(exprType(key))))
			buckets *=
				Min(estimate_num_groups(request->root, list_make1(key), input->rows, NULL, NULL),
					buckets == 1 ? ASSUMED_BUCKETS : sqrt(ASSUMED_BUCKETS));
		else
			others = lappend(others, key);
	}
	return clamp_row_est(
		Min(buckets * estimate_num_groups(request->root, others, input->rows, NULL, NULL),
			input->rows));
}

/* NULL if there can be none. */
static Path *
make_path(const Request *request, RelOptInfo *rel, PathTarget *target, List *inputs,
		  List *aggregates)
{
	PlannerInfo *root = request->root;
	Cost cost;
	Path *input = cheapest_vector_path(root, inputs, &cost);
	List *equalities = NIL;
	CustomPath *custom;
	double groups;
	ListCell *cell;

	if (input == NULL)
		return NULL;
	foreach(cell, request->keys)
		equalities = lappend_oid(equalities, lfirst_node(SortGroupClause, cell)->eqop);
	groups = group_count(request, input);
	custom = vector_path_make(&methods, rel, target, list_make1(input));
	custom->custom_private = list_make4(columns_of_clauses(request->keys, input), equalities,
										aggregates, request->having);
	custom->path.rows =
		clamp_row_est(groups * clauselist_selectivity(root, request->having, 0, JOIN_INNER, NULL));
	custom->path.startup_cost =
		cost + vector_expression_cost(root, input->rows, inputs_of(aggregates)) +
		kernel_cost(input->rows, list_length(request->keys) * STEPS_OF_KEY +
									 list_length(aggregates) * STEPS_OF_AGGREGATE) +
		kernel_cost(groups, STEPS_OF_NEW_GROUP);
	custom->path.total_cost =
		custom->path.startup_cost + vector_expression_cost(root, groups, request->having) +
		target->cost.per_tuple * custom->path.rows + stored_rows_cost(custom->path.rows);
	return &custom->path;
}

static bool
can_group_by(List *keys)
{
	return list_length(keys) <= MAX_GROUP_KEYS && grouping_is_hashable(keys);
}

static void
add_serial_path(const Request *request, RelOptInfo *input, RelOptInfo *output, PathTarget *target,
				List *aggregates)
{
	Path *path = make_path(request, output, target, input->pathlist, aggregates);

	if (path != NULL && cachemgr.vectorize >= VECTORIZE_FORCE)
		output->pathlist = NIL;
	if (path != NULL)
		add_path(output, path);
}

/* Each process aggregates its own rows, and PostgreSQL combines the states. */
static void
add_parallel_path(const Request *request, RelOptInfo *input, RelOptInfo *output,
				  GroupPathExtraData *extra)
{
	PlannerInfo *root = request->root;
	RelOptInfo *partial = fetch_upper_rel(root, UPPERREL_PARTIAL_GROUP_AGG, output->relids);
	List *aggregates = NIL;
	double rows;
	Path *path;

	if (collect_aggregates((Node *) partial->reltarget->exprs, &aggregates) ||
		(path = make_path(&(Request){root, request->keys}, partial, partial->reltarget,
						  input->partial_pathlist, aggregates)) == NULL)
		return;
	rows = path->rows * (path->parallel_workers + 1);
	add_path(output,
			 (Path *) create_agg_path(
				 root, output,
				 (Path *) create_gather_path(root, partial, path, path->pathtarget, NULL, &rows),
				 output->reltarget, request->keys != NIL ? AGG_HASHED : AGG_PLAIN,
				 AGGSPLIT_FINAL_DESERIAL, request->keys, request->having, &extra->agg_final_costs,
				 path->rows));
}

void
add_vector_agg_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
					 GroupPathExtraData *extra)
{
	Request request = {root, group_keys(root), (List *) extra->havingQual};
	List *aggregates = NIL;

	if (IS_OTHER_REL(output) || !has_vector_path(root, input))
		return;
	/* With no key left of its GROUP BY, a query still has no group unless it has a row. */
	if (!may_vectorize(root) || root->parse->groupingSets != NIL || !can_group_by(request.keys) ||

		(request.keys == NIL && (root->parse->groupClause != NIL || !root->parse->hasAggs)) ||
		collect_aggregates((Node *) list_make2(output->reltarget->exprs, request.having),
						   &aggregates))
	{
		if (cachemgr.vectorize == VECTORIZE_REQUIRE)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("this grouping cannot be vectorized"),
					errdetail("cachemgr.vectorize is set to \"require\"."));
		return;
	}
	add_serial_path(&request, input, output, output->reltarget, aggregates);
	if ((extra->flags & GROUPING_CAN_PARTIAL_AGG) && output->consider_parallel &&
		input->partial_pathlist != NIL)
		add_parallel_path(&request, input, output, extra);
}

void
add_vector_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output)
{
	Request request = {root, root->parse->distinctClause};

	if (has_vector_path(root, input) && !root->parse->hasDistinctOn && can_group_by(request.keys) &&
		may_vectorize(root))
		add_serial_path(&request, input, output, input->cheapest_total_path->pathtarget, NIL);
}
