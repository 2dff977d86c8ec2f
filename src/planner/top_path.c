/* ORDER BY with a LIMIT: most rows are dropped in windows, and PostgreSQL sorts the rest. */
#include "postgres.h"

#include <math.h>

#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "common/settings.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"
#include "scan/vector_nodes.h"

#define STEPS_OF_ROW 2
#define ASSUMED_LIMIT 100

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *unused,
		  List *children)
{
	CustomScan *scan = vector_plan_make(root, &vector_top_methods, targets, children, NIL);

	scan->custom_private = path->custom_private;
	scan->custom_exprs = list_make1(copyObject(root->parse->limitCount));
	if (root->parse->limitOffset != NULL)
		scan->custom_exprs = lappend(scan->custom_exprs, copyObject(root->parse->limitOffset));
	return &scan->scan.plan;
}

static const CustomPathMethods methods = {"VectorTop", make_plan};

/* It is evaluated once more, and must come out the same. */
static bool
is_plain_number(Node *expression)
{
	return !contain_mutable_functions(expression) && !contain_subplans(expression);
}

void
add_vector_top_paths(PlannerInfo *root, RelOptInfo *input_rel, RelOptInfo *output)
{
	Query *query = root->parse;
	PathTarget *target = root->upper_targets[UPPERREL_ORDERED];
	double limit = root->limit_tuples > 0 ? root->limit_tuples : ASSUMED_LIMIT;
	Cost cost;
	Path *input;
	CustomPath *custom;
	Path *sorted;

	if (query->limitCount == NULL || root->sort_pathkeys == NIL || limit > MAX_TOP_ROWS ||
		query->hasTargetSRFs ||
		(input = cheapest_vector_path(root, input_rel->pathlist, &cost)) == NULL ||
		!is_plain_number(query->limitCount) || !is_plain_number(query->limitOffset) ||
		!may_vectorize(root) || (input->rows < 4 * limit && cachemgr.vectorize < VECTORIZE_FORCE))
		return;

	custom = vector_path_make(&methods, input_rel, input->pathtarget, list_make1(input));
	custom->custom_private =
		list_make3(columns_of_clauses(query->sortClause, input), query->sortClause,
				   makeInteger(query->limitOption == LIMIT_OPTION_WITH_TIES));
	/* In a random order, the n-th row is among the best so far with a chance of limit / n. */
	custom->path.rows =
		Min(clamp_row_est(limit * (1 + log(Max(input->rows / limit, 1)))), input->rows);
	custom->path.startup_cost = input->startup_cost;
	custom->path.total_cost = Max(cost, input->startup_cost) +
							  kernel_cost(input->rows, STEPS_OF_ROW) +
							  stored_rows_cost(custom->path.rows);

	sorted = (Path *) create_sort_path(root, output, &custom->path, root->sort_pathkeys,
									   root->limit_tuples);
	if (!equal(sorted->pathtarget->exprs, target->exprs))
		sorted = apply_projection_to_path(root, output, sorted, target);
	if (cachemgr.vectorize >= VECTORIZE_FORCE)
		output->pathlist = NIL;
	add_path(output, sorted);
}
