#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"

#include "canon/outline.h"
#include "common/guard.h"
#include "common/hash.h"
#include "common/settings.h"
#include "definition/index.h"
#include "planner/auto.h"
#include "planner/cheap.h"
#include "planner/paths.h"
#include "planner/plan.h"
#include "planner/stub.h"
#include "planner/template.h"

#define FRUITLESS_EXPANSIONS 128

/* Whether WHERE CURRENT OF could find the scan of a table under this node. */
static bool
may_be_updatable(const Plan *plan)
{
	if (IsA(plan, Limit) || IsA(plan, Result))
		return outerPlan(plan) != NULL && may_be_updatable(outerPlan(plan));
	if (IsA(plan, SubqueryScan))
		return may_be_updatable(((const SubqueryScan *) plan)->subplan);
	/* What has no outer plan is a scan, or an Append of them. */
	return outerPlan(plan) == NULL || IsA(plan, BitmapHeapScan);
}

/* A cursor that does not say scrolls if its plan can. */
static bool
needs_own_plan(Plan *plan, int options)
{
	return (options & CURSOR_OPT_FAST_PLAN) &&
		   (may_be_updatable(plan) ||
			(!(options & CURSOR_OPT_NO_SCROLL) && ExecSupportsBackwardScan(plan)));
}

/* What is known without the ordinary plan. */
static bool
may_use_cache(const Query *query, const char *text, int options)
{
	/* PL/pgSQL takes the plan of a SELECT with no FROM apart, and expects a Result node. */
	bool may_be_expression =
		query->rtable == NIL && !query->hasSubLinks && text != debug_query_string;

	return !query->hasModifyingCTE && !may_be_expression && !(options & CURSOR_OPT_SCROLL) &&
		   !IsInParallelMode() && !guard_forbids_cache() && !HistoricSnapshotActive();
}

static PlannedStmt *
plan_matched(Statement *statement, Query *query, const char *text, int options,
			 ParamListInfo parameters)
{
	bool is_cursor = options & CURSOR_OPT_FAST_PLAN;
	PlannedStmt *plain = NULL;
	PlannedStmt *stub;

	if (statement != NULL && !stub_lock_partitions(statement))
		return plan_statement(query, text, options, parameters);
	if (statement == NULL || is_cursor || stub_needs_plain_plan(statement))
		plain = plan_plainly(query, text, options, parameters);

	/* Rows that are locked or being updated may have to be read again. */
	if (statement == NULL ||
		(plain != NULL && (plain->rowMarks != NIL || needs_own_plan(plain->planTree, options))))
		return plain;
	if (statement->key == NULL && plain != NULL)
		return attach_handle(plain, statement, options, parameters == NULL);

	/* If the planner waited for a child's DDL, planning again would find other children. */
	stub = stub_make(statement, query, options, plain);
	if (plain != NULL && validity_invalidated_since(&statement->catalog, statement->made))
		return plain;
	return stub;
}

static pg_noinline PlannedStmt *
plan_candidate(Query *query, const char *text, int options, ParamListInfo parameters)
{
	Statement *statement = statement_recall(query, text);
	List *literals = NIL;
	uint64 shape;
	PlannedStmt *plan;
	Handle *handle;

	if (statement != NULL && statement->key != NULL)
		return plan_matched(statement, query, text, options, parameters);

	shape = statement_shape(query, text);
	if (cheap_is_known(shape))
	{
		plan = plan_plainly(query, text, options, parameters);
		cheap_confirm(shape, plan->planTree->total_cost);
		return plan;
	}

	if (statement == NULL && (statement = template_find(query, shape, &literals)) == NULL &&
		(statement = statement_for(query, text, parameters)) != NULL && statement->key != NULL &&
		!stub_needs_plain_plan(statement))
		template_learn(statement, shape);
	plan = plan_matched(statement, query, text, options, parameters);
	if ((handle = handle_of(plan)) != NULL)
	{
		handle->literals = literals;
		handle->shape = shape;
	}
	return plan;
}

typedef struct Expansion
{
	Query *query;
	PlannerGlobal *dependencies;
} Expansion;

static void
expand(void *argument)
{
	Expansion *expansion = argument;

	expansion->query = copyObject(expansion->query);
	expansion->dependencies = expand_functions(expansion->query);
}

/* Of the functions that could be expanded and the relations beside them; 0 if there are none. */
static uint64
expansion_signature(Query *query, List *functions)
{
	uint64 signature = 0;
	ListCell *cell;

	foreach(cell, functions)
		if (OidIsValid(expandable_function(lfirst(cell))))
			signature = hash_mix(signature, expandable_function(lfirst(cell)));
	if (signature != 0)
		foreach(cell, query_range_table(query, RTE_RELATION))
			signature = hash_mix(signature, lfirst_node(RangeTblEntry, cell)->relid);
	return signature;
}

/* NULL if expanding the query's functions shows no definition. */
static pg_noinline PlannedStmt *
plan_expanded(Query *query, List *functions, const char *text, int options,
			  ParamListInfo parameters)
{
	/* Expanding parses the bodies, which the planner does again: not twice in vain. */
	static uint64 fruitless[FRUITLESS_EXPANSIONS];
	uint64 signature = expansion_signature(query, functions);
	uint64 *remembered = &fruitless[signature % FRUITLESS_EXPANSIONS];
	uint64 attempt =
		hash_mix(signature + validity_now(), pg_atomic_read_u64(&registry_database()->version));
	Expansion expansion = {query};
	Statement *statement;
	PlannedStmt *plan;

	if (signature == 0 || *remembered == attempt || !may_use_cache(query, text, options) ||
		guard_run(expand, &expansion, GUARD_KEEP_LOCKS) != NULL)
		return NULL;
	if (!outline_has_prospects(expansion.query, registry_gate_open))
		*remembered = attempt;
	if (*remembered == attempt ||
		(statement = statement_for(expansion.query, text, parameters)) == NULL)
		return NULL;
	plan = plan_matched(statement, query, text, options, parameters);
	plan->invalItems = list_concat_copy(plan->invalItems, expansion.dependencies->invalItems);
	plan->dependsOnRole |= expansion.dependencies->dependsOnRole;
	return plan;
}

PlannedStmt *
plan_statement(Query *query, const char *text, int options, ParamListInfo parameters)
{
	List *functions;
	PlannedStmt *plan;
	bool is_wanted;

	if ((query->commandType != CMD_SELECT && query->commandType != CMD_INSERT) ||
		!cachemgr.enabled || cachemgr.max_memory_kb == 0 || IsBinaryUpgrade)
		return plan_plainly(query, text, options, parameters);

	index_update(IF_DUE);
	is_wanted = unlikely(cachemgr.automatic) && auto_wants(query, text);
	if (!is_wanted && !registry_gate_open(GATE_OF_ANY_QUERY))
		return plan_plainly(query, text, options, parameters);
	if ((functions = query_range_table(query, RTE_FUNCTION)) != NIL &&
		(plan = plan_expanded(query, functions, text, options, parameters)) != NULL)
		return plan;
	if ((is_wanted || outline_has_prospects(query, registry_gate_open)) &&
		may_use_cache(query, text, options))
		return plan_candidate(query, text, options, parameters);
	return plan_plainly(query, text, options, parameters);
}
