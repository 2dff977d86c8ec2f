#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "columnar/format.h"
#include "scan/batches.h"
#include "scan/range.h"
#include "scan/table_scan.h"
#include "scan/tally.h"
#include "vector/buffer.h"

/* What a heap scan spends on a page, and a hit does not. */
#define MICROSECONDS_PER_PAGE 3

/* In dynamic shared memory, for a parallel scan. */
typedef struct SharedScan
{
	TableView view;
	pg_atomic_uint32 next_range;
	slock_t lock;
	ScanCounts counts; /* of the workers */
	bool has_hit;
} SharedScan;

typedef struct TableScan
{
	Stage stage;
	Tally *tally; /* NULL in a worker */
	CachedTable *table;
	Outcome outcome;
	bool has_hit;
	ScanCounts counts;
	SharedScan *shared;

	/* While it is open. */
	BatchScan *batches;
	PageReader *pages;
	RowBuffer *buffer;
	MemoryContext range_memory;
	uint32 next_range;
	bool is_backwards;
	RangeVisit range;
	int next_page; /* within the range */
	int heap_end;  /* pages before this are being read from the heap */
} TableScan;

static void
note_outcome(TableScan *scan, Outcome outcome)
{
	scan->outcome = outcome;
	scan->has_hit |= outcome == OUTCOME_HIT;
	if (scan->tally != NULL)
		tally_note(scan->tally, table_scan_definition(stage_plan(&scan->stage)), outcome,
				   (int64) scan->table->view.pages * MICROSECONDS_PER_PAGE);
}

static bool
has_wanted_columns(TableScan *scan)
{
	Bitmapset *wanted = stage_wanted_columns(&scan->stage);

	for (int column = -1; (column = bms_next_member(wanted, column)) >= 0;)
		if (cached_table_column(scan->table->view.entry, (AttrNumber) (column + 1)) < 0)
			return false;
	return true;
}

/* Once for all rescans, since the snapshot stays. */
static void
open_table(TableScan *scan)
{
	EState *estate = scan->stage.node.ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	CustomScan *plan = stage_plan(&scan->stage);
	Outcome outcome;

	scan->table = cached_table_create(scan->stage.node.ss.ss_currentRelation, estate->es_snapshot);
	PredicateLockRelation(scan->table->relation, estate->es_snapshot);
	if (scan->shared != NULL)
		scan->table->view = scan->shared->view;
	else
	{
		outcome = cached_table_open(scan->table, table_scan_definition(plan),
									list_nth(plan->custom_private, TABLE_COLUMNS), TABLE_READ);
		if (scan->table->view.entry != NULL && !has_wanted_columns(scan))
		{
			scan->table->view.entry = NULL;
			outcome = BYPASS_CONTEXT;
		}
		if (scan->table->view.entry != NULL)
			store_note_hit(scan->table->view.entry);
		/* It is a hit once it has something from a batch. */
		note_outcome(scan, outcome == OUTCOME_HIT && scan->table->view.pages > 0
							   ? MISS_PAGES_CHANGED
							   : outcome);
	}
	MemoryContextSwitchTo(caller);
}

static const BatchColumn *
first_batch_column(TableScan *scan, uint32 range, int column)
{
	Pin *pin = range_find(scan->table, range).pin;

	return pin != NULL && pin->entry->chunks != NULL
			   ? batch_column((const Batch *) pin->entry->chunks->data, column)
			   : NULL;
}

/* The latest rows of a growing table are at its end, and every batch before can then be skipped. */
static bool
end_sorts_first(TableScan *scan, const int *stored_as)
{
	uint32 count = range_count(&scan->table->view);
	int column = stored_as[scan->stage.cutoff_column];
	const BatchColumn *first = count > 1 ? first_batch_column(scan, 0, column) : NULL;
	const BatchColumn *last = first != NULL ? first_batch_column(scan, count / 2, column) : NULL;

	if (last == NULL || first->mapping == MAPPING_AREA || last->mapping != first->mapping)
		return false;
	return scan->stage.cutoff->order->ssup_reverse
			   ? last->min > first->min && last->max > first->max
			   : last->min < first->min && last->max < first->max;
}

static void
open_scan(Stage *stage)
{
	TableScan *scan = (TableScan *) stage;
	int *stored_as =
		palloc(RelationGetNumberOfAttributes(stage->node.ss.ss_currentRelation) * sizeof(int));
	const Entry *entry;

	if (scan->table == NULL)
		open_table(scan);
	entry = scan->table->view.entry;
	scan->range_memory =
		AllocSetContextCreate(stage->memory, "cachemgr range", ALLOCSET_DEFAULT_SIZES);
	scan->pages = NULL;
	scan->buffer = NULL;
	scan->batches = NULL;
	if (entry == NULL)
		return;
	for (int column = -1; (column = bms_next_member(stage->wanted, column)) >= 0;)
		stored_as[column] = cached_table_column(entry, (AttrNumber) (column + 1));
	scan->batches = batches_create(
		stage, stored_as, intVal(list_nth(stage_plan(stage)->custom_private, TABLE_SKIPPABLE)),
		&scan->counts);
	MemoryContextSwitchTo(scan->range_memory);
	scan->is_backwards = scan->shared == NULL && stage->cutoff != NULL &&
						 stage->cutoff->order != NULL && end_sorts_first(scan, stored_as);
}

static bool
next_range(TableScan *scan)
{
	uint32 count = range_count(&scan->table->view);
	uint32 number = scan->shared != NULL ? pg_atomic_fetch_add_u32(&scan->shared->next_range, 1)
										 : scan->next_range++;
	MemoryContext caller;

	MemoryContextReset(scan->range_memory);
	scan->range = (RangeVisit){0};
	scan->next_page = scan->heap_end = 0;
	if (number >= count)
		return false;
	caller = MemoryContextSwitchTo(scan->range_memory);
	scan->range = range_visit(scan->table, scan->is_backwards ? count - 1 - number : number);
	MemoryContextSwitchTo(caller);
	if (scan->range.was_filled)
		scan->counts.heap_rows += scan->range.pin->entry->rows;
	else if (scan->range.ngood > 0 && !scan->has_hit && !scan->table->view.is_new)
		note_outcome(scan, OUTCOME_HIT);
	if (scan->range.ngood > 0)
		batches_open(scan->batches, scan->range.pin);
	return true;
}

/* Moves on to the next pages that are all good, or all not. */
static void
next_stretch(TableScan *scan)
{
	const RangeVisit *range = &scan->range;
	int first = scan->next_page;
	bool is_good = page_is_good(range, first);
	int end = range->ngood == range->npages ? range->npages : first + 1;

	while (end < range->npages && page_is_good(range, end) == is_good)
		end++;
	if (is_good)
	{
		Assert(scan->batches != NULL);
		batches_choose(scan->batches, page_start(range, first), page_start(range, end));
		scan->next_page = end;
	}
	else
		scan->heap_end = end;
}

static pg_noinline void
start_heap(TableScan *scan)
{
	Stage *stage = &scan->stage;
	MemoryContext caller = MemoryContextSwitchTo(stage->memory);
	CachedTable *table = scan->table;

	scan->pages = page_reader_create(table->relation, table->snapshot, table->view.pages,
									 Max(bms_prev_member(stage->wanted, -1) + 1, 0));
	if (stage->consumer != NULL)
		scan->buffer = buffer_create(RelationGetDescr(table->relation), stage->wanted);
	pgstat_count_heap_scan(table->relation);
	MemoryContextSwitchTo(caller);
}

static inline bool
next_heap_row(TableScan *scan)
{
	while (scan->pages == NULL || !page_next(scan->pages))
	{
		if (scan->next_page >= scan->heap_end)
			return false;
		if (scan->pages == NULL)
			start_heap(scan);
		page_open(scan->pages, scan->range.first_page + scan->next_page++, scan->range.ngood == 0,
				  NULL);
	}
	scan->counts.heap_rows++;
	return true;
}

static Yield
yield_heap_rows(TableScan *scan, Rows *window)
{
	TupleTableSlot *row = scan->pages->row;
	TupleTableSlot *slot = scan->stage.node.ss.ss_ScanTupleSlot;

	if (scan->buffer == NULL)
	{
		ExecClearTuple(slot);
		memcpy(slot->tts_values, row->tts_values, scan->pages->last_column * sizeof(Datum));
		memcpy(slot->tts_isnull, row->tts_isnull, scan->pages->last_column * sizeof(bool));
		ExecStoreVirtualTuple(slot);
		return YIELD_ROW;
	}
	buffer_clear(scan->buffer);
	while (!buffer_add(scan->buffer, row->tts_values, row->tts_isnull) && next_heap_row(scan))
		continue;
	scan->stage.evaluator->source = &scan->buffer->source;
	scan->stage.filter->holds = NULL;
	*window = rows_make(scan->buffer->count, NULL);
	return YIELD_WINDOW;
}

static Yield
next_rows(Stage *stage, Rows *window)
{
	TableScan *scan = (TableScan *) stage;

	for (;;)
	{
		if (next_heap_row(scan))
			return yield_heap_rows(scan, window);
		/* A pin would hold up VACUUM, and on a standby its replay. */
		if (scan->pages != NULL)
			page_close(scan->pages);
		if (scan->batches != NULL && batches_next(scan->batches, window))
			return YIELD_WINDOW;
		if (scan->next_page == scan->range.npages && !next_range(scan))
			return YIELD_NOTHING;
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(stage->evaluator->window);
		next_stretch(scan);
	}
}

static void
rewind_scan(Stage *stage)
{
	TableScan *scan = (TableScan *) stage;

	if (scan->pages != NULL)
		page_close(scan->pages);
	if (scan->batches != NULL)
		batches_choose(scan->batches, 0, 0);
	scan->range = (RangeVisit){0};
	scan->next_range = scan->next_page = scan->heap_end = 0;
}

static void
begin(CustomScanState *node, EState *estate, int flags)
{
	if (!IsParallelWorker())
		((TableScan *) node)->tally = tally_join(estate);
}

static void
end(CustomScanState *node)
{
	stage_end(node);
	if (((TableScan *) node)->tally != NULL)
		tally_leave(((TableScan *) node)->tally);
}

static void
rescan(CustomScanState *node)
{
	if (((Stage *) node)->memory != NULL)
		rewind_scan((Stage *) node);
	stage_rescan((Stage *) node);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return sizeof(SharedScan);
}

/* The leader's pin on the entry lasts until the workers are gone. */
static void
initialize_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	TableScan *scan = (TableScan *) node;

	if (scan->table == NULL)
		open_table(scan);
	scan->shared = memory;
	*scan->shared = (SharedScan){scan->table->view};
	pg_atomic_init_u32(&scan->shared->next_range, 0);
	SpinLockInit(&scan->shared->lock);
}

static void
reinitialize_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	((TableScan *) node)->shared = memory;
	pg_atomic_write_u32(&((SharedScan *) memory)->next_range, 0);
}

static void
attach_shared(CustomScanState *node, shm_toc *toc, void *memory)
{
	((TableScan *) node)->shared = memory;
}

static void
move_counts(ScanCounts *to, ScanCounts *from)
{
	to->batches_read += from->batches_read;
	to->batches_skipped += from->batches_skipped;
	to->heap_rows += from->heap_rows;
	*from = (ScanCounts){0};
}

/* Workers leave their counts for the leader, which takes those that are in when it stops. */
static void
shut_down(CustomScanState *node)
{
	TableScan *scan = (TableScan *) node;
	SharedScan *shared = scan->shared;
	bool has_hit;

	if (shared == NULL)
		return;
	SpinLockAcquire(&shared->lock);
	if (IsParallelWorker())
		move_counts(&shared->counts, &scan->counts);
	else
		move_counts(&scan->counts, &shared->counts);
	has_hit = shared->has_hit |= scan->has_hit;
	SpinLockRelease(&shared->lock);
	scan->shared = NULL;
	if (has_hit && !IsParallelWorker())
		note_outcome(scan, OUTCOME_HIT);
}

static void
explain(CustomScanState *node, List *ancestors, ExplainState *out)
{
	TableScan *scan = (TableScan *) node;

	ExplainPropertyText(
		"Cache", strVal(list_nth(stage_plan(&scan->stage)->custom_private, TABLE_NAME)), out);
	if (!out->analyze || scan->outcome == OUTCOME_UNKNOWN)
		return;
	ExplainPropertyText("Cache Outcome", outcome_name(scan->outcome), out);
	batches_explain(&scan->counts, out);
	ExplainPropertyInteger("Rows From Heap", NULL, scan->counts.heap_rows, out);
	stage_explain(&scan->stage, out);
}

static const StageMethods methods = {{.CustomName = "CacheScan",
									  .BeginCustomScan = begin,
									  .ExecCustomScan = stage_execute,
									  .EndCustomScan = end,
									  .ReScanCustomScan = rescan,
									  .EstimateDSMCustomScan = estimate_shared,
									  .InitializeDSMCustomScan = initialize_shared,
									  .ReInitializeDSMCustomScan = reinitialize_shared,
									  .InitializeWorkerCustomScan = attach_shared,
									  .ShutdownCustomScan = shut_down,
									  .ExplainCustomScan = explain},
									 open_scan,
									 next_rows,
									 rewind_scan};

static Node *
create_state(CustomScan *plan)
{
	return stage_create(sizeof(TableScan), &methods);
}

const CustomScanMethods table_scan_methods = {"CacheScan", create_state};
