#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "canon/input.h"
#include "common/conflict.h"
#include "common/guard.h"
#include "common/settings.h"
#include "compat.h"
#include "planner/auto.h"
#include "planner/compute.h"
#include "planner/execution.h"
#include "planner/parts.h"
#include "planner/paths.h"
#include "planner/template.h"
#include "planner/turn.h"

/* Lives in a child of the executor's memory, and so do its pins. */
typedef struct Execution
{
	dlist_node node;
	MemoryContext context;
	MemoryContextCallback on_end;
	QueryDesc *query;
	EState *estate;
	int flags;
	Handle *handle;
	PlannedStmt *original;
	Query *tree;
	ParamListInfo parameters; /* of the tree */

	List *lookups; /* as the plan's feeds are numbered */
	Lookup *whole; /* the last of them, if there is one */
	bool uses_cache;
	bool has_run;
	/* As of the start. */
	uint64 activity;
	TimestampTz reloaded;
	Oid role;
	int security;
	QueryDesc *replaced; /* the executor that a restart left behind */
} Execution;

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorEnd_hook_type next_end;

static dlist_head executions = DLIST_STATIC_INIT(executions);
static uint64 activity;

void
execution_init(void)
{
	next_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	next_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	next_end = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
}

void
execution_note_activity(void)
{
	activity++;
}

/* The plan of `tree`, or one that was made for the same `inputs` if they are given. */
static PlannedStmt *
plan_late(Execution *execution, Query *tree, const Bytes *inputs, LocalTick *planned)
{
	Handle *handle = execution->handle;
	KeptPlan *kept = inputs ? handle_kept_plan(handle, *inputs) : NULL;
	PlannedStmt *plan;

	if (kept != NULL)
	{
		*planned = kept->planned;
		return kept->plan;
	}
	*planned = validity_now();
	plan = plan_plainly(copyObject(tree), execution->query->sourceText, handle->options,
						inputs ? NULL : execution->query->params);
	plan->queryId = execution->original->queryId;
	if (inputs != NULL && plan_is_covered(plan, execution->original))
		handle_keep_plan(handle, plan, *planned, *inputs);
	return plan;
}

static PlannedStmt *
plain_plan(Execution *execution)
{
	ParamListInfo parameters = execution->query->params;
	LocalTick planned;

	if (!execution->handle->is_stub)
		return execution->original;
	if (execution->handle->literals != NIL)
		return plan_late(
			execution,
			(Query *) bind_parameters((Node *) execution->tree, execution->parameters, true), NULL,
			&planned);
	return plan_late(execution, execution->tree,
					 parameters && parameters->numParams > 0 ? NULL : &(Bytes){"", 0}, &planned);
}

/* NULL if the ordinary plan should run. */
static PlannedStmt *
plan_fill(Execution *execution, Statement *statement, Lookup *lookup, Standing standing)
{
	Snapshot snapshot = execution->query->snapshot;
	Query *applied;
	PlannedStmt *plan;
	LocalTick planned;

	applied = key_apply(statement->key, &lookup->values, statement->query);
	planned = validity_now();
	plan = statement->key->computes
			   ? plan_rewritten(copyObject(applied), execution->query->sourceText,
								execution->handle->options, NULL, NULL)
			   : plan_late(execution, applied, &lookup->entry_key.inputs, &planned);
	if (plan == NULL)
		return NULL;
	plan->queryId = execution->original->queryId;
	if (!statement_is_current(statement) ||
		!lookup_begin_fill(lookup, plan, planned, snapshot, standing))
		return statement->key->computes ? NULL : plan;
	plan = compute_from_entries(applied, lookup->entry_key.definition, plan,
								execution->handle->options, snapshot, &execution->lookups);
	execution->uses_cache = true;
	return stub_over(plan, statement, list_length(execution->lookups));
}

static PlannedStmt *
choose_for_whole(Execution *execution, Statement *statement)
{
	QueryDesc *query = execution->query;
	Lookup *lookup = execution->whole =
		lookup_make(&statement->whole, statement->key, execution->parameters);
	Feed *feed = &lookup->feed;
	bool only_explains = execution->flags & EXEC_FLAG_EXPLAIN_ONLY;
	Standing standing;

	/*
	 * The executor checks the stub's relations itself. But it must not raise over one that the
	 * planner would have dropped, and no input may run before it has.
	 */
	bool check_relations = statement->key->may_raise || statement->has_subqueries;

	feed->outcome = session_bypass(query->snapshot);
	if (execution->flags & EXEC_FLAG_BACKWARD)
		feed->outcome = BYPASS_CURSOR;
	if (feed->outcome == OUTCOME_UNKNOWN &&
		!is_permitted(check_relations ? statement->range_table : NIL, statement->functions))
		feed->outcome = BYPASS_PRIVILEGE;
	if (feed->outcome != OUTCOME_UNKNOWN || !lookup_evaluate(lookup))
		return NULL;

	lookup_search(lookup, query->snapshot);
	if (is_miss(feed->outcome) && !only_explains && is_automatic(lookup->entry_key.definition))
		auto_note_miss(lookup->entry_key.definition, execution->original, query->sourceText);
	if (is_miss(feed->outcome) && !only_explains &&
		turn_take(lookup, statement->range_table, query->snapshot, &standing))
	{
		PlannedStmt *plan = plan_fill(execution, statement, lookup, standing);

		if (feed->fill == NULL)
			turn_give_up(lookup);
		return plan;
	}
	execution->uses_cache =
		feed->outcome == OUTCOME_HIT || (only_explains && is_miss(feed->outcome));
	return execution->uses_cache ? execution->original : NULL;
}

static PlannedStmt *
choose_for_parts(Execution *execution, Statement *statement)
{
	QueryDesc *query = execution->query;
	PartsRequest request = {statement,
							execution->original,
							execution->handle,
							query->sourceText,
							execution->handle->options,
							query->params,
							query->snapshot,
							execution->flags & EXEC_FLAG_EXPLAIN_ONLY ? ON_MISS_PRETEND
																	  : ON_MISS_FILL};
	PlannedStmt *plan =
		execution->flags & EXEC_FLAG_BACKWARD ? NULL : parts_choose(&request, &execution->lookups);

	execution->uses_cache = plan != NULL;
	return plan;
}

static PlannedStmt *
choose(Execution *execution)
{
	Statement *statement = IsInParallelMode() || guard_forbids_cache()
							   ? NULL
							   : handle_statement(execution->handle, execution->query->sourceText);
	PlannedStmt *plan = NULL;

	shelf_item_hold(&execution->handle->statement->item);
	execution->tree = execution->handle->statement->query;
	if (statement != NULL)
		plan = statement->key ? choose_for_whole(execution, statement)
							  : choose_for_parts(execution, statement);
	if (execution->whole != NULL)
		execution->lookups = lappend(execution->lookups, execution->whole);
	return plan ? plan : plain_plan(execution);
}

/* As a scan would, so that this session cannot alter them under an open cursor. */
static void
open_relations(EState *estate)
{
	for (Index i = 1; i <= estate->es_range_table_size; i++)
		if (exec_rt_fetch(i, estate)->rtekind == RTE_RELATION &&
			exec_rt_fetch(i, estate)->relkind != RELKIND_VIEW && !is_pruned(estate, i))
			ExecGetRangeTableRelation(estate, i, false);
}

static void
forget(void *execution)
{
	dlist_delete(&((Execution *) execution)->node);
}

static pg_noinline void
start_matched(QueryDesc *query, int flags, Handle *handle)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr execution", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Execution *execution = palloc(sizeof(Execution));

	*execution = (Execution){.context = context,
							 .on_end = {forget, execution},
							 .query = query,
							 .flags = flags,
							 .handle = handle,
							 .original = query->plannedstmt,
							 .parameters = handle->literals ? template_parameters(handle->literals)
															: query->params};
	query->plannedstmt = choose(execution);
	MemoryContextSwitchTo(caller);
	next_start(query, flags);

	MemoryContextSetParent(context, query->estate->es_query_cxt);
	if (execution->uses_cache)
	{
		MemoryContextSwitchTo(context);
		lookups_connect(execution->lookups, query);
		open_relations(query->estate);
		MemoryContextSwitchTo(caller);
	}
	execution->estate = query->estate;
	execution->activity = activity;
	execution->reloaded = PgReloadTime;
	GetUserIdAndSecContext(&execution->role, &execution->security);
	dlist_push_head(&executions, &execution->node);
	MemoryContextRegisterResetCallback(context, &execution->on_end);
}

void
execution_start(QueryDesc *query, int flags)
{
	Handle *handle = handle_of(query->plannedstmt);

	activity++;
	validity_note_statement();
	if (likely(handle == NULL) || handle->is_cheap)
		next_start(query, flags);
	else
		start_matched(query, flags, handle);
}

static inline Execution *
execution_of(const QueryDesc *query)
{
	for (dlist_node *node = executions.head.next; node != &executions.head; node = node->next)
	{
		Execution *execution = dlist_container(Execution, node, node);

		/* A failed query's memory can outlast its QueryDesc, whose address may be used again. */
		if (execution->query == query && execution->estate == query->estate)
			return execution;
	}
	return NULL;
}

/* The first executor is kept to the end: the portal and other extensions point into its memory. */
static void
restart_plainly(Execution *execution)
{
	QueryDesc *query = execution->query;
	Oid role;
	int security;
	ListCell *cell;

	foreach(cell, execution->lookups)
		((Lookup *) lfirst(cell))->feed.outcome = BYPASS_SESSION_CHANGED;
	if (execution->whole != NULL && execution->whole->feed.fill != NULL)
		fill_abandon(execution->whole->feed.fill);
	execution->uses_cache = false;
	execution->replaced = memcpy(palloc(sizeof(QueryDesc)), query, sizeof(QueryDesc));
	execution->replaced->totaltime = NULL;

	/* Privileges are those of whoever opened the cursor. */
	GetUserIdAndSecContext(&role, &security);
	SetUserIdAndSecContext(execution->role, execution->security);
	query->plannedstmt = plain_plan(execution);
	query->estate = NULL;
	MemoryContextSwitchTo(MemoryContextGetParent(execution->replaced->estate->es_query_cxt));
	standard_ExecutorStart(query, execution->flags);
	SetUserIdAndSecContext(role, security);
	execution->estate = query->estate;
}

/* A portal starts at Bind or DECLARE, and anything can run before it is asked for rows. */
static void
recheck(Execution *execution)
{
	MemoryContext caller = MemoryContextSwitchTo(execution->context);
	bool unchanged = true;
	ListCell *cell;

	foreach(cell, execution->lookups)
		unchanged = unchanged && lookup_unchanged(lfirst(cell));
	if (!unchanged)
		restart_plainly(execution);
	MemoryContextSwitchTo(caller);
}

static void
before_first_run(Execution *execution, bool wants_all)
{
	QueryDesc *query = execution->query;
	Feed *whole = execution->whole ? &execution->whole->feed : NULL;
	bool is_portal = ActivePortal != NULL && ActivePortal->queryDesc == query;
	bool to_client = is_portal && (query->dest->mydest == DestRemote ||
								   query->dest->mydest == DestRemoteExecute);

	/* Between a client's messages every statement is seen; inside a function, not every step is. */
	bool disturbed = is_portal && (!to_client || execution->activity != activity ||
								   execution->reloaded != PgReloadTime);

	if (execution->uses_cache && disturbed)
		recheck(execution);
	lookups_count(execution->lookups, query->estate);
	if (whole != NULL && whole->outcome == OUTCOME_HIT)
		whole->may_send = to_client && wants_all &&
						  !(disturbed && validity_own_change(&whole->pin->entry->dependencies));
}

static pg_noinline void
before_run(Execution *execution, bool wants_all)
{
	if (!execution->has_run)
		before_first_run(execution, wants_all);
	execution->has_run = true;
	if (execution->whole != NULL && execution->whole->feed.fill != NULL)
		fill_check_session(execution->whole->feed.fill);
}

void
execution_run(QueryDesc *query, ScanDirection direction, uint64 count RUN_ONCE_PARAMETER)
{
	Execution *execution = execution_of(query);
	TimestampTz started;

	if (unlikely(conflict_is_held_back) && query->plannedstmt->parallelModeNeeded)
		guard_give_up();
	if (unlikely(execution != NULL))
		before_run(execution, count == 0 && ScanDirectionIsForward(direction));
	activity++;
	started = unlikely(cachemgr.automatic) && execution == NULL && query->operation == CMD_SELECT
				  ? GetCurrentTimestamp()
				  : 0;
	next_run(query, direction, count RUN_ONCE(once));
	if (unlikely(started != 0))
		auto_note_duration(query->plannedstmt, query->sourceText, GetCurrentTimestamp() - started);
}

void
execution_end(QueryDesc *query)
{
	Execution *execution = execution_of(query);
	QueryDesc replaced;

	if (likely(execution == NULL || execution->replaced == NULL))
	{
		next_end(query);
		return;
	}
	replaced = *execution->replaced;
	next_end(query);
	standard_ExecutorFinish(&replaced);
	standard_ExecutorEnd(&replaced);
}
