/* Hash joins of windows with a smaller relation. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "common/built_in.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"
#include "scan/vector_nodes.h"
#include "vector/groups.h"
#include "vector/key.h"

#define STEPS_OF_PROBE 3
#define STEPS_OF_PAIR 3
#define STEPS_OF_INNER_ROW 40
#define STEPS_OF_SPILL 30

/* Of the outer rows without a match, the part that the sieve lets through. */
#define SIEVE_LEAK 0.1

/* Every process reads all of the inner side, which is not free even where each has a core. */
#define REPEATED_WORK_SHARE 0.15

/* In operators. One that is cheaper, and leakproof, may go before a policy's. */
#define CHEAP_CONDITION 10

/* What the table takes for an inner row, besides the row. */
#define BYTES_PER_INNER_ROW 48

/* Its custom_private is the plan's, and then these. */
enum
{
	PATH_EXPRESSIONS = JOIN_COLLATIONS + 1,
	PATH_FILTERS,
	PATH_COLUMNS /* of the join, whose target may become the query's */
};

typedef struct Request
{
	PlannerInfo *root;
	RelOptInfo *join;
	JoinPathExtraData *extra;
	JoinType kind;
	bool is_reversed;
	RelOptInfo *outer;
	RelOptInfo *inner;

	List *key_clauses;
	List *equalities;
	List *collations;
	List *outer_keys;
	List *inner_keys;
	List *conditions; /* RestrictInfos that also decide whether rows match */
	List *filters;	  /* and those on the result */
} Request;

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
	CustomScan *scan = vector_plan_make(root, &vector_join_methods, targets, children, NIL);
	List *columns;

	scan->custom_scan_tlist = (List *) spell_as_in((Node *) scan->custom_scan_tlist,
												   list_nth(path->custom_private, PATH_COLUMNS));
	columns = get_tlist_exprs(scan->custom_scan_tlist, true);
	scan->scan.plan.qual =
		(List *) spell_as_in(list_nth(path->custom_private, PATH_FILTERS), columns);
	scan->custom_exprs =
		(List *) spell_as_in(list_nth(path->custom_private, PATH_EXPRESSIONS), columns);
	scan->custom_private = list_truncate(list_copy(path->custom_private), PATH_EXPRESSIONS);
	return &scan->scan.plan;
}

static const CustomPathMethods methods = {"VectorJoin", make_plan};

static bool
add_key(Request *request, RestrictInfo *clause)
{
	OpExpr *equality = (OpExpr *) clause->clause;
	Relids outer = request->outer->relids;
	bool outer_is_left = bms_is_subset(clause->left_relids, outer);

	if (!clause->can_join || !OidIsValid(clause->hashjoinoperator) ||
		!bms_is_subset(outer_is_left ? clause->right_relids : clause->left_relids,
					   request->inner->relids) ||
		(!outer_is_left && !bms_is_subset(clause->right_relids, outer)) ||
		!op_strict(equality->opno) || !key_equality_is_usable(equality->opno) ||
		list_length(request->equalities) == MAX_GROUP_KEYS)
		return false;
	request->key_clauses = lappend(request->key_clauses, clause);
	request->equalities = lappend_oid(request->equalities, equality->opno);
	request->collations = lappend_oid(request->collations, equality->inputcollid);
	request->outer_keys = lappend(request->outer_keys, list_nth(equality->args, !outer_is_left));
	request->inner_keys = lappend(request->inner_keys, list_nth(equality->args, outer_is_left));
	return true;
}

static bool
is_not_leakproof(Oid function, void *unused)
{
	return !get_func_leakproof(function) || func_volatile(function) == PROVOLATILE_VOLATILE;
}

static bool
compares_numerics(const Node *node)
{
	const OpExpr *operation = (const OpExpr *) node;

	return IsA(node, OpExpr) && is_built_in(operation->opno) &&
		   operation->opresulttype == BOOLOID && exprType(linitial(operation->args)) == NUMERICOID;
}

static bool
may_raise(Node *node, void *unused)
{
	if (node == NULL || IsA(node, Var) || IsA(node, Const) || IsA(node, Param))
		return false;
	if (!IsA(node, List) && !IsA(node, BoolExpr) && !IsA(node, NullTest) &&
		!IsA(node, BooleanTest) && !IsA(node, RelabelType) && !IsA(node, OpExpr) &&
		!IsA(node, FuncExpr) && !IsA(node, DistinctExpr) && !IsA(node, ScalarArrayOpExpr))
		return true;
	return (!compares_numerics(node) && check_functions_in_node(node, is_not_leakproof, NULL)) ||
		   expression_tree_walker(node, may_raise, NULL);
}

/* False if the join cannot be done here. A semi or anti join may try pairs after the first match.
 */
static bool
sort_clauses(Request *request)
{
	ListCell *cell;

	foreach(cell, request->extra->restrictlist)
	{
		RestrictInfo *clause = lfirst(cell);
		bool is_filter =
			IS_OUTER_JOIN(request->kind) && RINFO_IS_PUSHED_DOWN(clause, request->join->relids);

		if (clause->pseudoconstant)
			return false;
		if (!is_filter && add_key(request, clause))
			continue;
		if (is_filter || request->kind == JOIN_INNER)
			request->filters = lappend(request->filters, clause);
		else if (request->kind == JOIN_LEFT || !may_raise((Node *) clause->clause, NULL))
			request->conditions = lappend(request->conditions, clause);
		else
			return false;
	}
	return request->equalities != NIL;
}

static Index
security_rank(const RestrictInfo *clause)
{
	return clause->leakproof && clause->eval_cost.per_tuple < CHEAP_CONDITION * cpu_operator_cost
			   ? 0
			   : clause->security_level;
}

static bool
is_evaluated_later(const RestrictInfo *a, const RestrictInfo *b)
{
	return security_rank(a) != security_rank(b) ? security_rank(a) > security_rank(b)
												: a->eval_cost.per_tuple > b->eval_cost.per_tuple;
}

/* As PostgreSQL's joins have them: the cheapest first, and equals as they come. */
static List *
in_order_of_evaluation(PlannerInfo *root, List *clauses)
{
	List *sorted = NIL;
	QualCost remembered;
	ListCell *cell;

	cost_qual_eval(&remembered, clauses, root);
	foreach(cell, clauses)
	{
		int place = list_length(sorted);

		while (place > 0 && is_evaluated_later(list_nth(sorted, place - 1), lfirst(cell)))
			place--;
		sorted = list_insert_nth(sorted, place, lfirst(cell));
	}
	return extract_actual_clauses(sorted, false);
}

static bool
gives_column(const RelOptInfo *rel, const Node *column)
{
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
		if (is_same_column(column, lfirst(cell)))
			return true;
	return false;
}

/* An outer join marks the columns inside one as nullable, which the scan tuple's are not. */
static bool
computes_placeholder(const Request *request)
{
	ListCell *cell;

	foreach(cell, request->join->reltarget->exprs)
	{
		PlaceHolderVar *column = lfirst(cell);

		if (IsA(column, PlaceHolderVar) && contain_var_clause((Node *) column->phexpr) &&
			!gives_column(request->outer, (Node *) column) &&
			!gives_column(request->inner, (Node *) column))
			return true;
	}
	return false;
}

/* The join reads ahead, which would raise errors for rows that nobody asks for. */
static bool
all_rows_are_read(PlannerInfo *root)
{
	return root->parse->hasAggs || root->group_pathkeys != NIL || root->sort_pathkeys != NIL;
}

/* The part of all pairs whose keys are equal. */
static double
key_selectivity(const Request *request)
{
	SpecialJoinInfo inner_join = {.type = T_SpecialJoinInfo,
								  .min_lefthand = request->outer->relids,
								  .min_righthand = request->inner->relids,
								  .syn_lefthand = request->outer->relids,
								  .syn_righthand = request->inner->relids,
								  .jointype = JOIN_INNER};

	return clauselist_selectivity(request->root, request->key_clauses, 0, JOIN_INNER, &inner_join);
}

/* How many pairs of rows are put together. */
static double
pair_count(const Request *request, double outer_rows, double inner_rows, double result_rows)
{
	double equal = outer_rows * inner_rows * key_selectivity(request);

	if (request->kind == JOIN_INNER || request->kind == JOIN_LEFT)
		return Max(equal, result_rows);
	return request->conditions != NIL ? Min(equal, 2 * (outer_rows + inner_rows))
									  : Min(equal, request->is_reversed ? inner_rows : outer_rows);
}

static bool
can_sift(List *keys)
{
	ListCell *cell;

	foreach(cell, keys)
		if (class_is_integral(type_class(exprType(lfirst(cell)))))
			return true;
	return false;
}

static Cost
spill_cost(const Request *request, const Path *outer, const Path *inner, double pairs)
{
	double bytes = inner->rows * (inner->pathtarget->width + BYTES_PER_INNER_ROW);
	double part = Max(1 - (double) get_hash_memory_limit() / bytes, 0);
	double outer_rows = can_sift(request->inner_keys)
							? Min(pairs + outer->rows * SIEVE_LEAK, outer->rows)
							: outer->rows;

	return kernel_cost(part * (inner->rows + outer_rows), STEPS_OF_SPILL);
}

/*
 * PostgreSQL expects far too few pairs where the inner side is unique. Its hash join would run
 * subqueries for the same pairs, so a better estimate here would only make that one win.
 */
static Cost
condition_cost(const Request *request, const Path *outer, double pairs)
{
	List *all = list_concat_copy(request->conditions, request->filters);

	if (request->extra->inner_unique && !request->is_reversed &&
		contain_subplans((Node *) extract_actual_clauses(all, false)))
		pairs = Min(pairs, outer->rows * request->extra->semifactors.outer_match_frac);
	return vector_expression_cost(request->root, pairs, all);
}

/* NULL if there can be none. */
static Path *
make_path(const Request *request, List *outer_paths, Path *inner)
{
	PlannerInfo *root = request->root;
	RelOptInfo *join = request->join;
	Cost outer_cost;
	Path *outer = cheapest_vector_path(root, outer_paths, &outer_cost);
	List *expressions = list_concat_copy(request->outer_keys, request->inner_keys);
	Cost inner_cost;
	CustomPath *custom;
	Path *path;
	double pairs;

	if (outer == NULL || inner == NULL || inner->param_info != NULL)
		return NULL;
	if (cheapest_vector_path(root, list_make1(inner), &inner_cost) == NULL)
		inner_cost = inner->total_cost;
	inner_cost *= 1 + outer->parallel_workers * REPEATED_WORK_SHARE;
	custom = vector_path_make(&methods, join, join->reltarget, list_make2(outer, inner));
	custom->custom_private = list_concat(
		list_make4(makeInteger(request->kind), makeBoolean(request->is_reversed),
				   request->equalities, request->collations),
		list_make3(list_concat(expressions, in_order_of_evaluation(root, request->conditions)),
				   in_order_of_evaluation(root, request->filters),
				   list_copy(join->reltarget->exprs)));
	path = &custom->path;
	path->rows = clamp_row_est(join->rows * outer->rows / request->outer->rows);
	pairs = pair_count(request, outer->rows, inner->rows, path->rows);
	path->startup_cost =
		outer->startup_cost + inner_cost + kernel_cost(inner->rows, STEPS_OF_INNER_ROW);
	path->total_cost =
		path->startup_cost + Max(outer_cost - outer->startup_cost, 0) +
		vector_expression_cost(root, outer->rows, request->outer_keys) +
		kernel_cost(outer->rows, list_length(request->equalities) * STEPS_OF_PROBE) +
		spill_cost(request, outer, inner, pairs) + kernel_cost(pairs, STEPS_OF_PAIR) +
		condition_cost(request, outer, Max(pairs, path->rows)) +
		(join->reltarget->cost.per_tuple * path->rows) + stored_rows_cost(path->rows);
	return path;
}

static void
add_paths(Request request)
{
	RelOptInfo *outer = request.outer;
	Path *path;

	if (!has_vector_path(request.root, outer) || !sort_clauses(&request) ||
		!may_vectorize(request.root) ||
		(IS_OUTER_JOIN(request.kind) && computes_placeholder(&request)))
		return;
	if ((path = make_path(&request, outer->pathlist, request.inner->cheapest_total_path)) != NULL)
		add_path(request.join, path);

	/* No process would know which inner rows the others have matched. */
	if (request.is_reversed || !request.join->consider_parallel)
		return;
	path = make_path(&request, outer->partial_pathlist,
					 get_cheapest_parallel_safe_total_inner(request.inner->pathlist));
	if (path != NULL)
		add_partial_path(request.join, path);
}

void
add_vector_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
					  JoinType kind, JoinPathExtraData *extra)
{
	if ((kind != JOIN_INNER && kind != JOIN_LEFT && kind != JOIN_SEMI && kind != JOIN_ANTI) ||
		!all_rows_are_read(root) || join->lateral_relids != NULL)
		return;
	add_paths((Request){root, join, extra, kind, false, outer, inner});
	if (kind != JOIN_INNER)
		add_paths((Request){root, join, extra, kind, true, inner, outer});
}
