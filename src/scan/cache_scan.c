#include "postgres.h"

#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "scan/batches.h"
#include "scan/cache_scan.h"
#include "scan/rows.h"
#include "scan/send.h"
#include "scan/tuples.h"

typedef struct CacheScanState
{
	Stage stage; /* a whole query uses only its node: it has nothing to filter or compute */
	QueryDesc *query;
	Feed *feed;
	TupleCopy *tuples;
	RowReader reader; /* made when the first row is wanted */
	bool positioned;
	BatchScan *batches;
	ScanCounts counts;
} CacheScanState;

static const CustomExecMethods whole_methods;
static const StageMethods part_methods;

CustomScan *
cache_scan_make(int feed, const char *name, List *scanned, Node *extra)
{
	CustomScan *scan = makeNode(CustomScan);
	ListCell *cell;

	scan->methods = &cache_scan_methods;
	scan->custom_private = list_make3(makeInteger(feed), makeString(pstrdup(name)), extra);
	foreach(cell, scanned)
		scan->custom_scan_tlist =
			lappend(scan->custom_scan_tlist,
					makeTargetEntry(lfirst(cell), (AttrNumber) (foreach_current_index(cell) + 1),
									NULL, false));
	return scan;
}

static inline CustomScan *
plan_of(CustomScanState *node)
{
	return (CustomScan *) node->ss.ps.plan;
}

static int *
stored_columns(CacheScanState *state)
{
	List *scanned = plan_of(&state->stage.node)->custom_scan_tlist;
	int *columns = palloc(list_length(scanned) * sizeof(int));

	for (int i = 0; i < list_length(scanned); i++)
		columns[i] = castNode(Var, list_nth_node(TargetEntry, scanned, i)->expr)->varattno - 1;
	return columns;
}

static pg_noinline void
position(CacheScanState *state)
{
	MemoryContext caller = MemoryContextSwitchTo(state->query->estate->es_query_cxt);
	TupleDesc row = state->stage.node.ss.ss_ScanTupleSlot->tts_tupleDescriptor;
	int *columns = stored_columns(state);

	if (state->tuples != NULL)
		tuples_close(state->tuples);
	state->tuples = tuples_open(state->feed->pin, columns, row, state->query);
	if (state->tuples == NULL || !tuples_are_stored(state->tuples))
	{
		if (state->reader.batch == NULL)
			state->reader = rows_create(row->natts, columns);
		rows_rewind(&state->reader, state->feed->pin);
	}
	state->positioned = true;
	MemoryContextSwitchTo(caller);
}

static TupleTableSlot *
next_stored_row(CacheScanState *state)
{
	TupleTableSlot *slot = state->stage.node.ss.ss_ScanTupleSlot;

	CHECK_FOR_INTERRUPTS();
	if (unlikely(!state->positioned))
		position(state);
	if (state->tuples != NULL && tuples_are_stored(state->tuples))
		return tuples_next(state->tuples);
	ExecClearTuple(slot);
	slot = rows_next(&state->reader, slot->tts_values, slot->tts_isnull)
			   ? ExecStoreVirtualTuple(slot)
			   : NULL;
	return state->tuples != NULL ? tuples_keep(state->tuples, slot) : slot;
}

static TupleTableSlot *
next_computed_row(CacheScanState *state)
{
	TupleTableSlot *row = ExecProcNode(outerPlanState(state));
	TupleTableSlot *slot = ExecClearTuple(state->stage.node.ss.ss_ScanTupleSlot);
	int ncolumns = slot->tts_tupleDescriptor->natts;

	if (TupIsNull(row))
	{
		fill_finish(state->feed->fill);
		return NULL;
	}
	fill_add(state->feed->fill, row);
	state->counts.heap_rows++;

	/* Without the plan's junk columns. */
	slot_getsomeattrs(row, ncolumns);
	memcpy(slot->tts_values, row->tts_values, ncolumns * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, ncolumns * sizeof(bool));
	return ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
execute(CustomScanState *node)
{
	CacheScanState *state = (CacheScanState *) node;
	Feed *feed = state->feed;

	if (outerPlanState(node) != NULL)
		return next_computed_row(state);
	if (unlikely(feed->may_send))
	{
		feed->may_send = false;
		if (send_entry(feed->pin, feed->key, node->ss.ss_ScanTupleSlot->tts_tupleDescriptor))
		{
			node->ss.ps.state->es_processed = feed->pin->entry->rows;
			if (node->ss.ps.instrument != NULL)
				node->ss.ps.instrument->tuplecount = (double) feed->pin->entry->rows;
			/* Positioned at the end. */
			state->positioned = true;
			return NULL;
		}
	}
	return next_stored_row(state);
}

static void
begin(CustomScanState *node, EState *estate, int flags)
{
	if (outerPlan(plan_of(node)) != NULL)
		outerPlanState(node) = ExecInitNode(outerPlan(plan_of(node)), estate, flags);
}

static void
end(CustomScanState *node)
{
	ExecEndNode(outerPlanState(node));
}

static void
rescan(CustomScanState *node)
{
	CacheScanState *state = (CacheScanState *) node;

	state->positioned = false;
	if (outerPlanState(node) != NULL)
	{
		fill_abandon(state->feed->fill);
		ExecReScan(outerPlanState(node));
	}
	ExecScanReScan(&node->ss);
}

static void
explain(CustomScanState *node, List *ancestors, ExplainState *out)
{
	CacheScanState *state = (CacheScanState *) node;

	ExplainPropertyText("Cache", strVal(lsecond(plan_of(node)->custom_private)), out);
	if (!out->analyze)
		return;
	ExplainPropertyText("Cache Outcome", outcome_name(state->feed->outcome), out);
	state->counts.batches_read += state->reader.batches_read;
	if (outerPlanState(node) != NULL)
		ExplainPropertyInteger("Rows From Heap", NULL, state->counts.heap_rows, out);
	else
		batches_explain(&state->counts, out);
	stage_explain(&state->stage, out);
}

static void
rewind_part(CacheScanState *state)
{
	batches_open(state->batches, state->feed->pin);
	batches_choose(state->batches, 0, state->feed->pin->entry->rows);
}

static void
open_part(Stage *stage)
{
	CacheScanState *state = (CacheScanState *) stage;

	state->batches = batches_create(stage, stored_columns(state), INT_MAX, &state->counts);
	rewind_part(state);
}

static Yield
next_of_part(Stage *stage, Rows *window)
{
	return batches_next(((CacheScanState *) stage)->batches, window) ? YIELD_WINDOW : YIELD_NOTHING;
}

static void
rescan_part(CustomScanState *node)
{
	if (((Stage *) node)->memory != NULL)
		rewind_part((CacheScanState *) node);
	stage_rescan((Stage *) node);
}

static Node *
create_state(CustomScan *plan)
{
	Node *state = stage_create(sizeof(CacheScanState), &part_methods);

	if (!(plan->flags & CUSTOMPATH_SUPPORT_PROJECTION))
		((CustomScanState *) state)->methods = &whole_methods;
	return state;
}

const CustomScanMethods cache_scan_methods = {"CacheScan", create_state};

static const StageMethods part_methods = {
	{"CacheScan", begin, stage_execute, stage_end, rescan_part, .ExplainCustomScan = explain},
	open_part,
	next_of_part};

static const CustomExecMethods whole_methods = {
	.CustomName = "CacheScan",
	.BeginCustomScan = begin,
	.ExecCustomScan = execute,
	.EndCustomScan = end,
	.ReScanCustomScan = rescan,
	.ExplainCustomScan = explain,
};

typedef struct Connection
{
	QueryDesc *query;
	Feed **feeds;
} Connection;

static bool
connect_tree(PlanState *node, Connection *connection)
{
	if (node == NULL)
		return false;
	if (IsA(node, CustomScanState) && ((CustomScan *) node->plan)->methods == &cache_scan_methods)
	{
		CacheScanState *state = (CacheScanState *) node;

		state->query = connection->query;
		state->feed =
			connection->feeds[intVal(linitial(plan_of(&state->stage.node)->custom_private))];
		return connect_tree(outerPlanState(node), connection);
	}
	return planstate_tree_walker(node, connect_tree, connection);
}

void
cache_scan_connect(QueryDesc *query, Feed **feeds)
{
	Connection connection = {query, feeds};
	ListCell *cell;

	connect_tree(query->planstate, &connection);
	foreach(cell, query->estate->es_subplanstates)
		connect_tree(lfirst(cell), &connection);
}
