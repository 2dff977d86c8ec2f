/* Reading a range of heap pages into batches. */
#include "postgres.h"

#include "utils/rel.h"
#include "utils/timestamp.h"

#include "scan/range.h"
#include "store/chunks.h"

typedef struct RangeFill
{
	CachedTable *table;
	Pin *pin;
	Datum *values;
	bool *nulls;
} RangeFill;

/* A range makes one batch, unless it has far more rows than expected or its values are large. */
static void
create_builder(CachedTable *table)
{
	MemoryContext caller = MemoryContextSwitchTo(table->context);
	const TableLayout *layout = layout_of(table->view.entry);
	TupleDesc stored = CreateTemplateTupleDesc(table->view.entry->ncolumns);

	for (int i = 0; i < stored->natts; i++)
		TupleDescCopyEntry(stored, (AttrNumber) (i + 1), RelationGetDescr(table->relation),
						   layout->columns[i]);
	table->builder =
		batch_builder_create(stored, layout->batch_size * (layout->pages_per_range > 1 ? 2 : 1),
							 layout->compress, false);
	MemoryContextSwitchTo(caller);
}

static bool
store_batch(RangeFill *fill)
{
	const Batch *batch = batch_builder_finish(fill->table->builder);

	return batch == NULL || store_append(fill->pin, batch, batch_size(batch));
}

static bool
add_page(RangeFill *fill, PageReader *reader)
{
	const Entry *table = fill->table->view.entry;
	const AttrNumber *columns = layout_of(table)->columns;
	bool has_gaps = table->ncolumns < reader->last_column;
	Datum *values = has_gaps ? fill->values : reader->row->tts_values;
	bool *nulls = has_gaps ? fill->nulls : reader->row->tts_isnull;

	while (page_next(reader))
	{
		for (int i = 0; has_gaps && i < table->ncolumns; i++)
		{
			values[i] = reader->row->tts_values[columns[i] - 1];
			nulls[i] = reader->row->tts_isnull[columns[i] - 1];
		}
		fill->pin->entry->rows++;
		if (batch_builder_add(fill->table->builder, values, nulls) && !store_batch(fill))
			return false;
	}
	return true;
}

static bool
add_pages(RangeFill *fill, const RangeVisit *visit, Range *range)
{
	PageReader *reader = cached_table_reader(fill->table);
	TransactionId newest = InvalidTransactionId;
	bool fits = true;

	for (int i = 0; fits && i < visit->npages; i++)
	{
		range->starts[i] = (uint32) fill->pin->entry->rows;
		if (page_open(reader, visit->first_page + i, true, &newest))
			fits = add_page(fill, reader);
		else
		{
			range->starts[i] |= PAGE_UNSETTLED;
			range->nunsettled++;
		}
	}
	page_close(reader);
	range->starts[visit->npages] = (uint32) fill->pin->entry->rows;
	range->horizon = horizon_make(newest, fill->table->snapshot);
	return fits && store_batch(fill);
}

bool
range_fill(CachedTable *table, RangeVisit *visit)
{
	Entry *whole = table->view.entry;
	RangeFill fill = {table, NULL, palloc(whole->ncolumns * sizeof(Datum)),
					  palloc(whole->ncolumns)};
	Entry model = {.kind = ENTRY_RANGE,
				   .ncolumns = whole->ncolumns,
				   .extra_size = offsetof(Range, starts) + (visit->npages + 1) * sizeof(uint32),
				   .is_requested = table->is_requested,
				   .storage = whole->storage};
	RangeKey key;
	Range *range;

	range_key(table, visit->first_page, &key);
	model.key = key.key;
	if (table->builder == NULL)
		create_builder(table);
	if ((fill.pin = store_begin(&model, STANDING_PROVEN)) == NULL)
		return false;

	range = fill.pin->entry->extra;
	range->generation = table->view.clock.generation;
	range->npages = visit->npages;
	if (visit->pin != NULL && !range_of(visit)->was_used && !table->is_requested)
		range->strikes = range_of(visit)->strikes + 1;
	pg_atomic_init_u32(&range->pages_missed, 0);
	pg_atomic_init_u64(&range->read_at, pages_watch(&table->view.clock));
	if (!add_pages(&fill, visit, range))
	{
		store_unpin(fill.pin);
		return false;
	}

	fill.pin->entry->fill_microseconds = GetCurrentTimestamp() - fill.pin->entry->begun_at;
	store_publish(fill.pin, whole);
	if (visit->pin != NULL)
		store_unpin(visit->pin);
	visit->pin = fill.pin;
	visit->was_filled = true;
	range_judge(table, visit);
	return true;
}
