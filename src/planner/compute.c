#include "postgres.h"

#include "executor/executor.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "canon/input.h"
#include "common/conflict.h"
#include "compat.h"
#include "planner/compute.h"
#include "planner/parts.h"
#include "planner/paths.h"

#define TEXT_OF_FILL "<cachemgr fill>"

typedef struct Receiver
{
	DestReceiver dest;
	Fill *fill;
	RowSink *sink;
} Receiver;

PlannedStmt *
compute_from_entries(Query *query, DefinitionId filling, PlannedStmt *plain, int options,
					 Snapshot snapshot, List **sources)
{
	PartsRequest request = {statement_for_fill(query, filling),
							plain,
							.text = TEXT_OF_FILL,
							.options = options,
							.snapshot = snapshot,
							.on_miss = ON_MISS_GIVE_UP};
	PlannedStmt *plan = request.statement ? parts_choose(&request, sources) : NULL;

	if (plan == NULL)
		*sources = NIL;
	return plan ? plan : plain;
}

static bool
receive(TupleTableSlot *row, DestReceiver *dest)
{
	Receiver *receiver = (Receiver *) dest;

	if (receiver->fill != NULL)
		fill_add(receiver->fill, row);
	if (receiver->sink != NULL)
		receiver->sink->take(receiver->sink, row);
	return true;
}

static int64
run(PlannedStmt *plan, Snapshot snapshot, List *sources, Fill *fill, RowSink *sink)
{
	Receiver receiver = {*None_Receiver, fill, sink};
	QueryDesc *query;
	int64 rows;

	receiver.dest.receiveSlot = receive;
	PushActiveSnapshot(snapshot);
	query = CreateQueryDesc(plan, TEXT_OF_FILL, GetActiveSnapshot(), InvalidSnapshot,
							&receiver.dest, NULL, NULL, 0);
	ExecutorStart(query, 0);
	lookups_connect(sources, query);
	lookups_count(sources, query->estate);
	if (fill != NULL)
		fill_check_session(fill);
	ExecutorRun(query, ForwardScanDirection, 0 RUN_ONCE(true));
	rows = (int64) query->estate->es_processed;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
	return rows;
}

/* A kept analysis holds no locks, and may have gone out of date by the time it has them again. */
static Query *
applied_query(Lookup *lookup)
{
	Analysis *definition = lookup->match->definition;
	ListCell *cell;

	foreach(cell, definition->range_table)
		LockRelationOid(lfirst_node(RangeTblEntry, cell)->relid, AccessShareLock);
	return analysis_is_current(definition)
			   ? key_apply(definition->key, &lookup->values, definition->query)
			   : NULL;
}

static int
fill_options(void)
{
	return conflict_is_held_back ? 0 : CURSOR_OPT_PARALLEL_OK;
}

static PlannedStmt *
plan_copy(Query *query)
{
	return plan_plainly(copyObject(query), TEXT_OF_FILL, fill_options(), NULL);
}

Plan *
compute_plan_only(Lookup *lookup)
{
	Query *query = applied_query(lookup);

	return query ? plan_copy(query)->planTree : NULL;
}

int64
compute_query(Query *query, int options, Snapshot snapshot, RowSink *sink)
{
	return run(
		plan_plainly(copyObject(query), TEXT_OF_FILL, options | CURSOR_OPT_PARALLEL_OK, NULL),
		snapshot, NIL, NULL, sink);
}

int64
compute_plainly(const Analysis *definition, ParamListInfo parameters, Snapshot snapshot,
				RowSink *sink)
{
	Query *query = (Query *) bind_parameters((Node *) definition->query, parameters, false);

	return compute_query(query, CURSOR_OPT_NO_CACHE, snapshot, sink);
}

int64
compute_entry(Lookup *lookup, Snapshot snapshot, Standing standing)
{
	Query *query = applied_query(lookup);
	LocalTick planned = validity_now();
	PlannedStmt *plan;
	List *sources;
	int64 rows;

	if (query == NULL)
		return -1;
	plan = plan_copy(query);
	if (!lookup_begin_fill(lookup, plan, planned, snapshot, standing))
		return -1;
	plan = compute_from_entries(query, lookup->entry_key.definition, plan, fill_options(), snapshot,
								&sources);
	rows = run(plan, snapshot, sources, lookup->feed.fill, NULL);
	fill_finish(lookup->feed.fill);
	if (fill_ran_out_of_room(lookup->feed.fill))
		lookup->feed.outcome = MISS_NO_ROOM;
	return rows;
}
