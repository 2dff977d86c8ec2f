#include "postgres.h"

#include "columnar/format.h"
#include "scan/batches.h"

BatchScan *
batches_create(Stage *stage, const int *stored_as, int skippable, ScanCounts *counts)
{
	List *conditions = stage_plan(stage)->scan.plan.qual;
	BatchScan *scan = palloc(sizeof(BatchScan));

	*scan = (BatchScan){
		stage,
		decoder_create(stage->node.ss.ss_ScanTupleSlot->tts_tupleDescriptor->natts, stored_as),
		batch_filter_create(stage->evaluator, list_truncate(list_copy(conditions), skippable),
							stored_as),
		counts,
		chunks_create(),
		.holds = palloc0(list_length(conditions))};
	return scan;
}

void
batches_open(BatchScan *scan, const Pin *pin)
{
	chunks_rewind(&scan->chunks, pin);
	scan->batch = NULL;
	scan->chunk_start = scan->next_row = scan->end_row = 0;
	scan->state = BATCH_UNOPENED;
}

static bool
is_out_of_bounds(const BatchScan *scan, const Batch *batch)
{
	ListCell *cell;

	foreach(cell, scan->stage->bounded_columns)
	{
		const BoundedColumn *bounded = lfirst(cell);

		if (key_bounds_exclude(bounded->bounds, batch, scan->decoder->stored_as[bounded->column]))
			return true;
	}
	return false;
}

static void
open_batch(BatchScan *scan, const Batch *batch)
{
	Stage *stage = scan->stage;
	MemoryContext caller = MemoryContextSwitchTo(stage->evaluator->window);
	bool skipped =
		is_out_of_bounds(scan, batch) || batch_filter_excludes(scan->filter, batch, scan->holds) ||
		(stage->cutoff != NULL &&
		 cutoff_excludes(stage->cutoff, batch, scan->decoder->stored_as[stage->cutoff_column]));

	MemoryContextSwitchTo(caller);
	scan->state = skipped ? BATCH_SKIPPED : BATCH_OPEN;
	scan->counts->batches_skipped += skipped;
	scan->counts->batches_read += !skipped;
	decoder_open(scan->decoder, batch);
}

bool
batches_next(BatchScan *scan, Rows *window)
{
	while (scan->next_row < scan->end_row)
	{
		const Batch *batch = scan->batch =
			scan->batch != NULL ? scan->batch : chunks_next(&scan->chunks);
		int64 end = Min(scan->chunk_start + batch->nrows, scan->end_row);
		int first = (int) (scan->next_row - scan->chunk_start);

		if (scan->next_row >= end)
		{
			scan->chunk_start += batch->nrows;
			scan->batch = NULL;
			scan->state = BATCH_UNOPENED;
			continue;
		}
		if (scan->state == BATCH_UNOPENED)
			open_batch(scan, batch);
		if (scan->state == BATCH_SKIPPED)
		{
			scan->next_row = end;
			continue;
		}

		/* Later windows start on a whole byte of every packed column. */
		*window = rows_make((int) Min(end - scan->next_row, WINDOW_ROWS - first % 8), NULL);
		scan->decoder->first_row = first;
		scan->next_row += window->count;
		scan->stage->evaluator->source = &scan->decoder->source;
		scan->stage->filter->holds = scan->holds;
		return true;
	}
	return false;
}

void
batches_explain(const ScanCounts *counts, ExplainState *out)
{
	ExplainPropertyInteger("Batches Read", NULL, counts->batches_read, out);
	ExplainPropertyInteger("Batches Skipped", NULL, counts->batches_skipped, out);
}
