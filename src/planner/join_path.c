/* Hash joins of windows with a smaller relation. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "common/settings.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"
#include "scan/vector_nodes.h"
#include "vector/groups.h"
#include "vector/key.h"

#define STEPS_OF_PROBE 3
#define STEPS_OF_INNER_ROW 40
#define STEPS_OF_SPILL 30

/* What the table takes for an inner row, besides the row. */
#define BYTES_PER_INNER_ROW 48

/* Its custom_private is the plan's, and then these. */
enum
{
	PATH_KEYS = JOIN_COLLATIONS + 1,
	PATH_CONDITIONS,
	PATH_COLUMNS /* of the join, whose target may become the query's */
};

typedef struct Clauses
{
	List *equalities;
	List *collations;
	List *outer_keys;
	List *inner_keys;
	List *others;
} Clauses;

static bool
is_same_column(const Node *a, const Node *b)
{
	if (IsA(a, Var) && IsA(b, Var))
		return ((Var *) a)->varno == ((Var *) b)->varno &&
			   ((Var *) a)->varattno == ((Var *) b)->varattno;
	return IsA(a, PlaceHolderVar) && IsA(b, PlaceHolderVar) &&
		   ((PlaceHolderVar *) a)->phid == ((PlaceHolderVar *) b)->phid;
}

/* An outer join marks its columns as nullable, and the scan tuple has each only one way. */
static Node *
spell_as_in(Node *node, List *columns)
{
	ListCell *cell;

	if (node == NULL)
		return NULL;
	foreach(cell, columns)
		if (is_same_column(node, lfirst(cell)))
			return copyObject(lfirst(cell));
	return expression_tree_mutator(node, spell_as_in, columns);
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *unused,
		  List *children)
{
	CustomScan *scan = vector_plan_make(&vector_join_methods, targets, children, NIL);
	List *columns;

	scan->custom_scan_tlist = (List *) spell_as_in((Node *) scan->custom_scan_tlist,
												   list_nth(path->custom_private, PATH_COLUMNS));
	columns = get_tlist_exprs(scan->custom_scan_tlist, true);
	scan->scan.plan.qual =
		(List *) spell_as_in(list_nth(path->custom_private, PATH_CONDITIONS), columns);
	scan->custom_exprs = (List *) spell_as_in(list_nth(path->custom_private, PATH_KEYS), columns);
	scan->custom_private = list_truncate(list_copy(path->custom_private), PATH_KEYS);
	return &scan->scan.plan;
}

static const CustomPathMethods methods = {"VectorJoin", make_plan};

static bool
add_key(Clauses *clauses, const RestrictInfo *clause, const RelOptInfo *outer,
		const RelOptInfo *inner)
{
	OpExpr *equality = (OpExpr *) clause->clause;
	bool outer_is_left = bms_is_subset(clause->left_relids, outer->relids);

	if (!clause->can_join || !OidIsValid(clause->hashjoinoperator) ||
		!bms_is_subset(outer_is_left ? clause->right_relids : clause->left_relids, inner->relids) ||
		(!outer_is_left && !bms_is_subset(clause->right_relids, outer->relids)) ||
		!op_strict(equality->opno) || !key_equality_is_usable(equality->opno) ||
		list_length(clauses->equalities) == MAX_GROUP_KEYS)
		return false;
	clauses->equalities = lappend_oid(clauses->equalities, equality->opno);
	clauses->collations = lappend_oid(clauses->collations, equality->inputcollid);
	clauses->outer_keys = lappend(clauses->outer_keys, list_nth(equality->args, !outer_is_left));
	clauses->inner_keys = lappend(clauses->inner_keys, list_nth(equality->args, outer_is_left));
	return true;
}

/* Only keys may decide whether a row has a match; the rest must be filters on the result. */
static bool
sort_clauses(Clauses *clauses, List *all, const RelOptInfo *join, const RelOptInfo *outer,
			 const RelOptInfo *inner, JoinType kind)
{
	ListCell *cell;

	foreach(cell, all)
	{
		RestrictInfo *clause = lfirst(cell);
		bool is_filter = IS_OUTER_JOIN(kind) && RINFO_IS_PUSHED_DOWN(clause, join->relids);

		if (clause->pseudoconstant)
			return false;
		if (!is_filter && add_key(clauses, clause, outer, inner))
			continue;
		if (!is_filter && kind != JOIN_INNER)
			return false;
		clauses->others = lappend(clauses->others, clause->clause);
	}
	return clauses->equalities != NIL;
}

/* The join reads ahead, which would raise errors for rows that nobody asks for. */
static bool
all_rows_are_read(PlannerInfo *root)
{
	return root->parse->hasAggs || root->group_pathkeys != NIL ||
		   (root->sort_pathkeys != NIL && root->parse->limitCount != NULL);
}

/* NULL if there can be none. */
static Path *
make_path(PlannerInfo *root, RelOptInfo *join, const RelOptInfo *outer_rel, List *outer_paths,
		  Path *inner, JoinType kind, const Clauses *clauses)
{
	Cost outer_cost;
	Path *outer = cheapest_vector_path(root, outer_paths, &outer_cost);
	List *keys = list_concat_copy(clauses->outer_keys, clauses->inner_keys);
	CustomPath *custom;
	bool spills;

	if (outer == NULL || inner == NULL || inner->param_info != NULL)
		return NULL;
	spills = inner->rows * (inner->pathtarget->width + BYTES_PER_INNER_ROW) >
			 (double) get_hash_memory_limit();
	custom = vector_path_make(&methods, join, join->reltarget, list_make2(outer, inner));
	custom->custom_private = list_make5(makeInteger(kind), clauses->equalities, clauses->collations,
										keys, clauses->others);
	custom->custom_private = lappend(custom->custom_private, list_copy(join->reltarget->exprs));
	custom->path.rows = clamp_row_est(join->rows * outer->rows / outer_rel->rows);
	custom->path.startup_cost =
		outer->startup_cost + inner->total_cost + kernel_cost(inner->rows, STEPS_OF_INNER_ROW);
	custom->path.total_cost =
		custom->path.startup_cost + Max(outer_cost - outer->startup_cost, 0) +
		kernel_cost(outer->rows,
					list_length(clauses->equalities) * STEPS_OF_PROBE + spills * STEPS_OF_SPILL) +
		vector_expression_cost(root, outer->rows, clauses->outer_keys) +
		vector_expression_cost(root, Max(outer->rows, custom->path.rows), clauses->others) +
		(join->reltarget->cost.per_tuple * custom->path.rows) + stored_rows_cost(custom->path.rows);
	return &custom->path;
}

void
add_vector_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
					  JoinType kind, JoinPathExtraData *extra)
{
	Clauses clauses = {0};
	Cost unused;
	Path *path;

	if ((kind != JOIN_INNER && kind != JOIN_LEFT && kind != JOIN_SEMI && kind != JOIN_ANTI) ||
		!all_rows_are_read(root) || join->lateral_relids != NULL ||
		(cheapest_vector_path(root, outer->pathlist, &unused) == NULL &&
		 cheapest_vector_path(root, outer->partial_pathlist, &unused) == NULL) ||
		!sort_clauses(&clauses, extra->restrictlist, join, outer, inner, kind) ||
		!may_vectorize(root))
		return;

	path =
		make_path(root, join, outer, outer->pathlist, inner->cheapest_total_path, kind, &clauses);
	if (path != NULL)
		add_path(join, path);
	path = make_path(root, join, outer, outer->partial_pathlist,
					 get_cheapest_parallel_safe_total_inner(inner->pathlist), kind, &clauses);
	if (path != NULL && join->consider_parallel)
		add_partial_path(join, path);
}
