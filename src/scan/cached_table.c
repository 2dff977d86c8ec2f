#include "postgres.h"

#include "optimizer/plancat.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "common/hash.h"
#include "common/settings.h"
#include "scan/cached_table.h"
#include "store/admission.h"

#define SAMPLED_PAGES 4
#define MAX_PAGES_PER_RANGE 8192

/* Making the entry takes microseconds. */
#define CREATION_WAIT_MILLISECONDS 100

CachedTable *
cached_table_create(Relation relation, Snapshot snapshot)
{
	CachedTable *table = palloc(sizeof(CachedTable));

	*table = (CachedTable){relation, snapshot, .context = CurrentMemoryContext, .may_fill = true};
	return table;
}

static int
rows_per_page(const CachedTable *table)
{
	BlockNumber full_pages = table->view.pages > 0 ? table->view.pages - 1 : 0;
	int most = 0;

	for (uint64 i = 0; i < Min(full_pages, SAMPLED_PAGES); i++)
	{
		Buffer buffer = ReadBuffer(table->relation, full_pages * i / SAMPLED_PAGES);

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		most = Max(most, (int) PageGetMaxOffsetNumber(BufferGetPage(buffer)));
		UnlockReleaseBuffer(buffer);
	}
	return most > 0 ? most
					: BLCKSZ / (get_rel_data_width(table->relation, NULL) +
								(int) MAXALIGN(SizeofHeapTupleHeader) + (int) sizeof(ItemIdData));
}

static TableLayout *
plan_layout(const CachedTable *table, List *columns, Entry *model)
{
	TupleDesc row = RelationGetDescr(table->relation);
	TableLayout *layout = palloc0(offsetof(TableLayout, columns) + row->natts * sizeof(AttrNumber));
	int pages = cachemgr.batch_size / Max(rows_per_page(table), 1);

	layout->relation = RelationGetRelid(table->relation);
	layout->file = table->relation->rd_locator;
	layout->batch_size = cachemgr.batch_size;
	layout->compress = cachemgr.compression;
	layout->pages_per_range = Max(Min(pages, MAX_PAGES_PER_RANGE), 1);
	for (int column = 1; column <= row->natts; column++)
		if (!TupleDescAttr(row, column - 1)->attisdropped &&
			(columns == NIL || list_member_int(columns, column)))
			layout->columns[model->ncolumns++] = column;
	model->extra_size = offsetof(TableLayout, columns) + model->ncolumns * sizeof(AttrNumber);
	return layout;
}

static Outcome
create_entry(CachedTable *table, const EntryKey *key, List *columns)
{
	Entry model = {.kind = ENTRY_TABLE, .key = *key};
	Validity validity;

	depend_on_schema(&model.dependencies, RelationGetRelid(table->relation));
	if ((validity = validity_record(&model.dependencies, NULL, validity_now())) != VALIDITY_OK)
		return outcome_of_validity(validity);
	model.extra = plan_layout(table, columns, &model);
	if ((table->pin = store_begin(&model, STANDING_PROVEN)) == NULL)
		return MISS_NO_ROOM;
	store_publish(table->pin, NULL);
	table->view.is_new = true;
	store_count_fill(table->pin->entry);
	admission_let_through(key);
	return OUTCOME_UNKNOWN;
}

static Outcome
find_entry(CachedTable *table, const EntryKey *key, TableIntent intent)
{
	Pin *pin = store_find(key);
	RelFileLocator file = table->relation->rd_locator;
	Outcome outcome;

	if (pin == NULL)
		return MISS_ABSENT;
	outcome = outcome_of_validity(validity_check(&pin->entry->dependencies, NULL));
	if (outcome == OUTCOME_HIT && memcmp(&layout_of(pin->entry)->file, &file, sizeof(file)) != 0)
		outcome = MISS_STALE;
	if (outcome == MISS_STALE)
		store_report_stale(pin->entry);
	if (outcome == OUTCOME_HIT && intent == TABLE_REFRESH &&
		(layout_of(pin->entry)->batch_size != cachemgr.batch_size ||
		 layout_of(pin->entry)->compress != cachemgr.compression))
		outcome = MISS_STALE;
	if (outcome == OUTCOME_HIT)
		table->pin = pin;
	else
		store_unpin(pin);
	return outcome;
}

/* Of those that miss together, one makes the entry. */
static Outcome
find_or_create(CachedTable *table, const EntryKey *key, List *columns, TableIntent intent)
{
	Outcome outcome = find_entry(table, key, intent);
	Outcome obstacle = OUTCOME_UNKNOWN;
	Pin *claim;

	if (!is_miss(outcome) || intent == TABLE_LOOK)
		return outcome;
	claim = store_claim(
		key, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CREATION_WAIT_MILLISECONDS));
	outcome = find_entry(table, key, intent);
	if (is_miss(outcome) && (claim != NULL || intent == TABLE_REFRESH))
		obstacle = create_entry(table, key, columns);
	if (claim != NULL)
		store_unpin(claim);
	return obstacle != OUTCOME_UNKNOWN ? obstacle : outcome;
}

Outcome
cached_table_open(CachedTable *table, DefinitionId definition, List *columns, TableIntent intent)
{
	MemoryContext caller = MemoryContextSwitchTo(table->context);
	Oid relation = RelationGetRelid(table->relation);
	EntryKey key = {
		definition, hash_mix(0, relation), {(const char *) &relation, sizeof(relation)}};
	Outcome outcome = snapshot_bypass(table->snapshot);

	table->view.pages = RelationGetNumberOfBlocks(table->relation);
	table->is_requested = intent == TABLE_REFRESH;
	if (outcome == OUTCOME_UNKNOWN && snapshots_can_expire())
		outcome = BYPASS_CONTEXT;
	if (outcome == OUTCOME_UNKNOWN)
		outcome = find_or_create(table, &key, columns, intent);
	if (table->pin != NULL)
	{
		table->view.entry = table->pin->entry;
		table->view.clock = table_clock(table->relation);
	}
	MemoryContextSwitchTo(caller);
	return outcome;
}

int
cached_table_column(const Entry *table, AttrNumber column)
{
	for (int stored = Min(column, table->ncolumns) - 1; stored >= 0; stored--)
		if (layout_of(table)->columns[stored] == column)
			return stored;
	return -1;
}

PageReader *
cached_table_reader(CachedTable *table)
{
	const Entry *entry = table->view.entry;

	if (table->reader == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(table->context);

		table->reader = page_reader_create(
			table->relation, table->snapshot, table->view.pages,
			entry->ncolumns > 0 ? layout_of(entry)->columns[entry->ncolumns - 1] : 0);
		MemoryContextSwitchTo(caller);
	}
	return table->reader;
}

uint64
cached_table_generation(const Entry *table)
{
	return table_generation(layout_of(table)->relation, layout_of(table)->file);
}
