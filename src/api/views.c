/* The functions behind the four views, and cachemgr_reset_stats. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "api/api.h"
#include "columnar/batch.h"
#include "scan/outcome.h"
#include "store/arena.h"
#include "store/store.h"

PG_FUNCTION_INFO_V1(cachemgr_list_entries);
PG_FUNCTION_INFO_V1(cachemgr_list_columns);
PG_FUNCTION_INFO_V1(cachemgr_list_dependencies);
PG_FUNCTION_INFO_V1(cachemgr_list_stats);
PG_FUNCTION_INFO_V1(cachemgr_reset_stats);

#define MAX_COLUMNS 20

typedef struct Row
{
	int count;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
} Row;

static void
add(Row *row, Datum value, bool null)
{
	row->values[row->count] = value;
	row->nulls[row->count++] = null;
}

static void
add_text(Row *row, const char *text)
{
	add(row, text ? CStringGetTextDatum(text) : 0, text == NULL);
}

static void
add_number(Row *row, int64 number)
{
	add(row, Int64GetDatum(number), false);
}

static void
emit(FunctionCallInfo fcinfo, Row *row)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (row->count != result->setDesc->natts)
		elog(ERROR, "the cachemgr extension and its library are of different versions");
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
}

typedef struct Owned
{
	DefinitionId id;
	List *entries;
} Owned;

/* Calls `list` for each definition with its entries, all pinned, having counted the stale ones. */
static Datum
for_each_definition(FunctionCallInfo fcinfo,
					void (*list)(FunctionCallInfo, const Definition *, List *entries))
{
	HASHCTL layout = {.keysize = sizeof(DefinitionId), .entrysize = sizeof(Owned)};
	MemoryContext caller;
	HTAB *owned;
	Owned *own;
	bool found;
	ListCell *cell;

	api_enter(true);
	InitMaterializedSRF(fcinfo, 0);
	layout.hcxt =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr view", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(layout.hcxt);
	owned = hash_create("cachemgr view", 64, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	foreach(cell, store_pin_all(NULL))
	{
		Entry *entry = ((Pin *) lfirst(cell))->entry;

		own = hash_search(owned, &entry->key.definition, HASH_ENTER, &found);
		own->entries = lappend(found ? own->entries : NIL, entry);
		if (validity_changed(&entry->dependencies))
			store_report_stale(entry);
	}
	if (list != NULL)
		foreach(cell, definitions_all())
		{
			CHECK_FOR_INTERRUPTS();
			own = hash_search(owned, &((Definition *) lfirst(cell))->id, HASH_FIND, NULL);
			list(fcinfo, lfirst(cell), own ? own->entries : NIL);
		}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return (Datum) 0;
}

/* Under row security, whoever defined a query may not be allowed to see another role's rows. */
static bool
may_count(const Entry *entry)
{
	return !OidIsValid(entry->private_to) || may_see_details_of(entry->private_to);
}

static void
list_entry(FunctionCallInfo fcinfo, const Definition *definition, List *entries)
{
	bool visible = may_see_details(definition);
	Interval *saved = palloc0(sizeof(Interval));
	int64 results = 0;
	int64 rows = 0;
	int64 bytes = 0;
	bool fresh = false;
	const char *broken;
	DefinitionStatus status;
	Row row = {0};
	ListCell *cell;

	registry_status(definition->id, &status);
	broken = why_broken(definition, &status);
	foreach(cell, entries)
	{
		Entry *entry = lfirst(cell);

		bytes += (int64) entry->bytes;
		if (entry->standing == STANDING_ENCODED)
			continue;
		results++;
		rows += may_count(entry) ? entry->rows : 0;
		fresh |= !validity_changed(&entry->dependencies);
	}
	saved->time = status.saved_microseconds;

	add_text(&row, definition->name);
	add_text(&row, visible ? definition->query : "<insufficient privilege>");
	add_text(&row, definition->owner);
	add_text(&row, broken ? "broken" : fresh ? "fresh" : results > 0 ? "stale" : "empty");
	add_text(&row, !visible ? NULL : broken ? broken : outcome_reason(status.last_miss));
	add_number(&row, results);
	add(&row, Int64GetDatum(rows), !visible);
	add_number(&row, bytes);
	for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
		add_number(&row, status.counters[counter]);
	add(&row, TimestampTzGetDatum(status.last_hit), status.last_hit == 0);
	add(&row, TimestampTzGetDatum(status.last_fill), status.last_fill == 0);
	add(&row, IntervalPGetDatum(saved), false);
	emit(fcinfo, &row);
}

Datum
cachemgr_list_entries(PG_FUNCTION_ARGS)
{
	return for_each_definition(fcinfo, list_entry);
}

static BatchColumnInfo
column_total(List *entries, int column)
{
	BatchColumnInfo total = {0};
	ListCell *cell;

	foreach(cell, entries)
	{
		Entry *entry = lfirst(cell);

		if (!may_count(entry))
			continue;
		/* An encoded copy has no columns, and an entry from before ALTER TABLE may have fewer. */
		for (Chunk *chunk = entry->chunks; chunk && column < entry->ncolumns; chunk = chunk->next)
		{
			BatchColumnInfo info = batch_column_info((const Batch *) chunk->data, column);

			total.encodings |= info.encodings;
			total.bytes += info.bytes;
			total.raw_bytes += info.raw_bytes;
		}
	}
	return total;
}

static void
list_columns(FunctionCallInfo fcinfo, const Definition *definition, List *entries)
{
	bool blocked = false;
	Analysis *analysis = entries != NIL && may_see_details(definition)
							 ? analysis_for_reader(definition->id, &blocked)
							 : NULL;

	for (int i = 0; analysis != NULL && analysis->key != NULL && i < analysis->key->ncolumns; i++)
	{
		BatchColumnInfo total = column_total(entries, analysis->key->columns[i]);
		Row row = {0};

		add_text(&row, definition->name);
		add_text(&row, list_nth_node(TargetEntry, analysis->query->targetList, i)->resname);
		add_text(&row, batch_encoding_names(total.encodings));
		add_number(&row, (int64) total.bytes);
		add_number(&row, (int64) total.raw_bytes);
		emit(fcinfo, &row);
	}
}

Datum
cachemgr_list_columns(PG_FUNCTION_ARGS)
{
	return for_each_definition(fcinfo, list_columns);
}

static void
list_dependencies(FunctionCallInfo fcinfo, const Definition *definition, List *entries)
{
	DefinitionStatus status;
	Hashes relations = {0};
	ListCell *cell;

	registry_status(definition->id, &status);
	for (int i = 0; i < status.filing.dependencies.count; i++)
	{
		Oid relation = status.filing.dependencies.items[i].relation;

		if (OidIsValid(relation) && SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relation)))
			foreach(cell, find_all_inheritors(relation, NoLock, NULL))
				hashes_add(&relations, lfirst_oid(cell));
	}
	hashes_sort(&relations);
	for (int i = 0; i < relations.count; i++)
	{
		Row row = {0};

		add_text(&row, definition->name);
		add(&row, ObjectIdGetDatum(relations.items[i]), false);
		emit(fcinfo, &row);
	}
}

Datum
cachemgr_list_dependencies(PG_FUNCTION_ARGS)
{
	return for_each_definition(fcinfo, list_dependencies);
}

Datum
cachemgr_list_stats(PG_FUNCTION_ARGS)
{
	Row row = {0};

	for_each_definition(fcinfo, NULL);
	for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
		add_number(&row, counters_read(counter));
	add_number(&row, (int64) arena_used());
	add_number(&row, (int64) arena_capacity());
	add(&row, TimestampTzGetDatum(counters_reset_time()), false);
	emit(fcinfo, &row);
	return (Datum) 0;
}

Datum
cachemgr_reset_stats(PG_FUNCTION_ARGS)
{
	api_enter(false);
	counters_reset();
	registry_reset_counters();
	PG_RETURN_VOID();
}
