/* What the vectorized paths and their plans have in common. */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "common/settings.h"
#include "compat.h"
#include "planner/vector_paths.h"
#include "vector/expression.h"

List *
columns_of_clauses(List *clauses, const Path *path)
{
	List *targets = make_tlist_from_pathtarget(path->pathtarget);
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, clauses)
		columns = lappend_int(columns, get_sortgroupclause_tle(lfirst(cell), targets)->resno - 1);
	return columns;
}

CustomPath *
vector_path_make(const CustomPathMethods *methods, RelOptInfo *rel, PathTarget *target,
				 List *children)
{
	CustomPath *custom = makeNode(CustomPath);
	ListCell *cell;

	custom->path.pathtype = T_CustomScan;
	custom->path.parent = rel;
	custom->path.pathtarget = target;
	custom->path.parallel_safe = rel->consider_parallel;
	foreach(cell, children)
	{
		custom->path.parallel_safe &= ((Path *) lfirst(cell))->parallel_safe;
		inherit_disabled(&custom->path, (Path *) lfirst(cell));
	}
	if (children != NIL)
		custom->path.parallel_workers = ((Path *) linitial(children))->parallel_workers;
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION | HANDS_ON_WINDOWS;
	custom->custom_paths = children;
	custom->methods = methods;
	return custom;
}

static bool
may_vary(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Query))
		return ((Query *) node)->rowMarks != NIL ||
			   query_tree_walker((Query *) node, may_vary, NULL, 0);
	return node != NULL &&
		   (calls_unrepeatable(node) || expression_tree_walker(node, may_vary, NULL));
}

static bool
subplans_are_repeatable(PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, root->glob->subroots)
		if (lfirst(cell) != NULL && may_vary((Node *) ((PlannerInfo *) lfirst(cell))->parse, NULL))
			return false;
	return true;
}

bool
is_volatile_subquery(PlannerInfo *root, Index relid)
{
	return contain_volatile_functions((Node *) planner_rt_fetch(relid, root)->subquery);
}

/*
 * Windows would change how often and in what order a subquery makes its volatile calls. A scan that
 * has a condition stays in the plan, and takes rows.
 */
static void
fence_volatile_subqueries(PlannerInfo *root, Plan *plan)
{
	ListCell *cell;

	if (IsA(plan, Result) && outerPlan(plan) != NULL)
		fence_volatile_subqueries(root, outerPlan(plan));
	else if (IsA(plan, Append))
		foreach(cell, ((Append *) plan)->appendplans)
			fence_volatile_subqueries(root, lfirst(cell));
	else if (IsA(plan, SubqueryScan) && plan->qual == NIL &&
			 is_volatile_subquery(root, ((Scan *) plan)->scanrelid))
	{
		plan->qual = list_make1(makeBoolConst(true, false));
		((SubqueryScan *) plan)->scanstatus = SUBQUERY_SCAN_NONTRIVIAL;
	}
}

CustomScan *
vector_plan_make(PlannerInfo *root, const CustomScanMethods *methods, List *targets, List *children,
				 List *more)
{
	CustomScan *scan = makeNode(CustomScan);
	List *columns = NIL;
	ListCell *child;
	ListCell *cell;

	foreach(child, children)
	{
		fence_volatile_subqueries(root, lfirst(child));
		foreach(cell, ((Plan *) lfirst(child))->targetlist)
			columns = lappend(columns, lfirst_node(TargetEntry, cell)->expr);
	}
	foreach(cell, list_concat(columns, more))
		scan->custom_scan_tlist =
			lappend(scan->custom_scan_tlist,
					makeTargetEntry(copyObject(lfirst(cell)),
									(AttrNumber) (foreach_current_index(cell) + 1), NULL, false));
	scan->scan.plan.targetlist = targets;
	scan->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	if (root->glob->subplans != NIL && subplans_are_repeatable(root))
		scan->flags |= SUBPLANS_ARE_REPEATABLE;
	scan->custom_plans = children;
	scan->methods = methods;
	return scan;
}

static bool
is_volatile(Oid function, void *unused)
{
	return func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* One may run another through a parameter, so any counts for all. */
static bool
subplans_are_volatile(PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, root->glob->subroots)
		if (lfirst(cell) != NULL &&
			contain_volatile_functions((Node *) ((PlannerInfo *) lfirst(cell))->parse))
			return true;
	return false;
}

typedef struct VolatileCalls
{
	PlannerInfo *root;
	int seen;
} VolatileCalls;

static bool
has_second_volatile(Node *node, VolatileCalls *calls)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubPlan) ? subplans_are_volatile(calls->root)
						   : check_functions_in_node(node, is_volatile, NULL))
		calls->seen++;
	return calls->seen > 1 || expression_tree_walker(node, has_second_volatile, calls);
}

/* Two volatile calls would no longer take turns, row by row. */
bool
may_vectorize(PlannerInfo *root)
{
	Query *query = root->parse;
	VolatileCalls calls = {root};

	return cachemgr.vectorize != VECTORIZE_OFF && query->commandType == CMD_SELECT &&
		   root->rowMarks == NIL &&
		   !has_second_volatile(
			   (Node *) list_make3(query->targetList, query->jointree, query->havingQual), &calls);
}
