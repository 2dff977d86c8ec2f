#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "common/built_in.h"
#include "common/settings.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"

/* Of cpu_tuple_cost: there is no page to pin, no visibility to check and no tuple to take apart. */
#define STORED_ROW_SHARE 0.4

/* Of what the executor would spend on built-in functions. */
#define KERNEL_SHARE 0.12

#define STEPS_OF_SCAN 2

/* A value that is passed by reference is compared, hashed or decompressed byte by byte. */
#define BYTES_PER_STEP 4

Cost
kernel_cost(double rows, double steps)
{
	return cachemgr.vectorize >= VECTORIZE_FORCE ? 0
												 : rows * steps * cpu_operator_cost * KERNEL_SHARE;
}

static bool
is_users(Oid function, void *unused)
{
	return !is_built_in(function);
}

static bool
lacks_kernels(Node *node, void *unused)
{
	return node != NULL && (IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) ||
							check_functions_in_node(node, is_users, NULL) ||
							expression_tree_walker(node, lacks_kernels, NULL));
}

Cost
vector_expression_cost(PlannerInfo *root, double rows, List *expressions)
{
	Cost total = 0;
	ListCell *cell;

	foreach(cell, expressions)
	{
		Node *node = lfirst(cell);
		Node *bare = IsA(node, RestrictInfo) ? (Node *) ((RestrictInfo *) node)->clause : node;
		QualCost cost;

		cost_qual_eval_node(&cost, node, root);
		total +=
			cost.startup + rows * cost.per_tuple *
							   (cachemgr.vectorize == VECTORIZE_OFF || lacks_kernels(bare, NULL)
									? 1
									: KERNEL_SHARE);
	}
	return total;
}

Cost
stored_rows_cost(double rows)
{
	return rows * cpu_tuple_cost * STORED_ROW_SHARE;
}

static double
steps_of_wide_columns(PlannerInfo *root, const RelOptInfo *rel, List *expressions)
{
	RangeTblEntry *rte = planner_rt_fetch(rel->relid, root);
	double steps = 0;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) expressions, PVC_RECURSE_PLACEHOLDERS))
	{
		Var *var = lfirst(cell);
		int32 width =
			rte->rtekind == RTE_RELATION && var->varno == rel->relid && var->vartype != NUMERICOID
				? get_attavgwidth(rte->relid, var->varattno)
				: 0;

		steps += width > (int32) sizeof(Datum) ? (double) Min(width, 100) / BYTES_PER_STEP : 0;
	}
	return steps;
}

Cost
stored_scan_cost(PlannerInfo *root, RelOptInfo *rel, double tuples, double rows)
{
	Cost cost = kernel_cost(tuples, STEPS_OF_SCAN) +
				kernel_cost(rows, steps_of_wide_columns(root, rel, rel->reltarget->exprs)) +
				stored_rows_cost(cachemgr.vectorize == VECTORIZE_OFF ? tuples : rows);
	double left = tuples;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *condition = lfirst(cell);

		cost += vector_expression_cost(root, left, list_make1(condition)) +
				kernel_cost(left, steps_of_wide_columns(root, rel, list_make1(condition->clause)));
		if (condition->norm_selec >= 0 && condition->norm_selec <= 1)
			left *= condition->norm_selec;
	}
	return cost;
}

static Cost window_cost(PlannerInfo *root, Path *path);

static Cost
append_window_cost(PlannerInfo *root, AppendPath *append)
{
	Cost by_rows = 0;
	Cost by_windows = 0;
	bool has_windows = false;
	ListCell *cell;

	foreach(cell, append->subpaths)
	{
		Path *child = lfirst(cell);
		Cost cost = window_cost(root, child);

		has_windows |= cost >= 0;
		by_rows += child->total_cost + child->rows * cpu_tuple_cost / 2;
		by_windows += cost >= 0 ? cost : child->total_cost + child->rows * cpu_tuple_cost;
	}
	return !has_windows ? -1 : by_rows > 0 ? append->path.total_cost * by_windows / by_rows : 0;
}

static Cost
subquery_window_cost(PlannerInfo *root, const SubqueryScanPath *scan)
{
	const RelOptInfo *rel = scan->path.parent;
	ListCell *cell;

	if (rel->reloptkind == RELOPT_UPPER_REL || rel->subroot == NULL ||
		rel->baserestrictinfo != NIL || is_volatile_subquery(root, rel->relid))
		return -1;
	foreach(cell, scan->path.pathtarget->exprs)
		if (!IsA(lfirst(cell), Var) || ((Var *) lfirst(cell))->varattno <= 0)
			return -1;
	return window_cost(rel->subroot, scan->subpath);
}

/* Negative if the path has no windows. */
static Cost
window_cost(PlannerInfo *root, Path *path)
{
	Cost below;

	if (IsA(path, CustomPath) && (((CustomPath *) path)->flags & HANDS_ON_WINDOWS))
		return Max(path->total_cost - stored_rows_cost(path->rows), 0);
	if (IsA(path, AppendPath))
		return append_window_cost(root, (AppendPath *) path);
	if (IsA(path, SubqueryScanPath))
		return subquery_window_cost(root, (SubqueryScanPath *) path);
	if (!IsA(path, ProjectionPath) || !((ProjectionPath *) path)->dummypp ||
		(below = window_cost(root, ((ProjectionPath *) path)->subpath)) < 0)
		return -1;
	return below + vector_expression_cost(root, path->rows, path->pathtarget->exprs);
}

Path *
cheapest_vector_path(PlannerInfo *root, List *paths, Cost *least)
{
	Path *cheapest = NULL;
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);
		Cost cost = path->param_info == NULL ? window_cost(root, path) : -1;

		if (cost >= 0 && (cheapest == NULL || cost < *least))
		{
			cheapest = path;
			*least = cost;
		}
	}
	return cheapest;
}

bool
has_vector_path(PlannerInfo *root, const RelOptInfo *rel)
{
	Cost cost;

	return cheapest_vector_path(root, rel->pathlist, &cost) != NULL ||
		   cheapest_vector_path(root, rel->partial_pathlist, &cost) != NULL;
}
