/* The functions behind the views, and cachemgr_reset_stats. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "api/api.h"
#include "columnar/batch.h"
#include "definition/relation.h"
#include "planner/lookup.h"
#include "scan/cached_table.h"
#include "scan/outcome.h"
#include "store/arena.h"
#include "store/automatic.h"
#include "store/chunks.h"
#include "store/progress.h"
#include "store/store.h"

PG_FUNCTION_INFO_V1(cachemgr_list_entries);
PG_FUNCTION_INFO_V1(cachemgr_list_columns);
PG_FUNCTION_INFO_V1(cachemgr_list_dependencies);
PG_FUNCTION_INFO_V1(cachemgr_list_stats);
PG_FUNCTION_INFO_V1(cachemgr_list_progress);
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

	/* Until ALTER EXTENSION UPDATE, the last ones are left out. */
	if (row->count < result->setDesc->natts)
		elog(ERROR, "the cachemgr extension and its library are of different versions");
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
}

typedef struct Owned
{
	DefinitionId id;
	List *entries;
} Owned;

static List *
automatic_definitions(void)
{
	List *definitions = NIL;
	ListCell *cell;

	foreach(cell, automatic_all())
	{
		Automatic *automatic = lfirst(cell);
		Definition *definition = palloc(sizeof(Definition));
		char *role = GetUserNameFromId(automatic->role, true);

		*definition = (Definition){automatic->id, automatic_name(automatic->id), automatic->text,
								   role != NULL ? role : ""};
		definitions = lappend(definitions, definition);
	}
	return definitions;
}

/* Calls `list` for each definition with the Pins of its entries, having counted the stale ones. */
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
		own->entries = lappend(found ? own->entries : NIL, lfirst(cell));
		if (store_is_stale(entry))
			store_report_stale(entry);
	}
	if (list != NULL)
		foreach(cell, list_concat(definitions_all(), automatic_definitions()))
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
	const Entry *whole = entry->kind == ENTRY_RANGE ? entry->original : entry;

	/* Its relation's name may have passed to another since. */
	if (validity_schema_changed(&whole->dependencies))
		return may_see_details_of(InvalidOid);
	return !OidIsValid(entry->private_to) || may_see_details_of(entry->private_to);
}

/* Others go on filling a definition whose owner can no longer read what it names. */
static bool
may_read(const Definition *definition)
{
	bool blocked = false;
	Analysis *analysis;

	if (may_see_details_of(InvalidOid))
		return true;
	analysis = analysis_for_reader(definition->id, &blocked);
	return analysis != NULL && is_permitted(analysis->range_table, NIL);
}

/* A table's ranges have every row, whatever its policies say. */
static bool
hides_rows(Oid relation)
{
	return OidIsValid(relation) && check_enable_rls(relation, InvalidOid, true) == RLS_ENABLED &&
		   !may_see_details_of(InvalidOid);
}

static bool
may_count_table(const Definition *definition, const DefinitionStatus *status)
{
	return !is_table_kind(definition->kind) || status->filing.dependencies.count == 0 ||
		   !hides_rows(status->filing.dependencies.items[0].relation);
}

static void
list_entry(FunctionCallInfo fcinfo, const Definition *definition, List *entries)
{
	bool visible = may_see_details(definition);
	Interval *saved = palloc0(sizeof(Interval));
	int64 results = 0;
	int64 rows = 0;
	int64 bytes = 0;
	int64 disk_bytes = 0;
	bool fresh = false;
	const char *broken;
	DefinitionStatus status;
	Row row = {0};
	ListCell *cell;

	registry_status(definition->id, &status);
	broken = is_automatic(definition->id) ? NULL : why_broken(definition, &status);
	foreach(cell, entries)
	{
		Entry *entry = ((Pin *) lfirst(cell))->entry;

		bytes += (int64) entry->bytes;
		disk_bytes += (int64) entry->disk_bytes;
		rows += may_count(entry) ? entry->rows : 0;
		if (entry->kind != ENTRY_RESULT && entry->kind != ENTRY_TABLE)
			continue;
		results++;
		fresh |= !store_is_stale(entry);
	}
	saved->time = status.saved_microseconds;

	add_text(&row, definition->name);
	add_text(&row, visible ? definition->query : "<insufficient privilege>");
	add_text(&row, definition->owner);
	add_text(&row, broken ? "broken" : fresh ? "fresh" : results > 0 ? "stale" : "empty");
	add_text(&row, !visible ? NULL : broken ? broken : outcome_reason(status.last_miss));
	add_number(&row, results);
	add(&row, Int64GetDatum(rows),
		!visible || !may_count_table(definition, &status) || (rows > 0 && !may_read(definition)));
	add_number(&row, bytes);
	for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
		add_number(&row, status.counters[counter]);
	add(&row, TimestampTzGetDatum(status.last_hit), status.last_hit == 0);
	add(&row, TimestampTzGetDatum(status.last_fill), status.last_fill == 0);
	add(&row, IntervalPGetDatum(saved), false);
	add_text(&row, storage_names[definition->storage]);
	add_number(&row, disk_bytes);
	emit(fcinfo, &row);
}

Datum
cachemgr_list_entries(PG_FUNCTION_ARGS)
{
	return for_each_definition(fcinfo, list_entry);
}

/* A partition's columns may be in another order than its parent's. */
static int
stored_column(const Analysis *definition, const Entry *entry, const TargetEntry *target)
{
	if (entry->kind == ENTRY_RESULT)
		return definition->key->columns[target->resno - 1];
	if (entry->kind != ENTRY_RANGE)
		return -1;
	return cached_table_column(entry->original,
							   get_attnum(layout_of(entry->original)->relation, target->resname));
}

static void
add_up_columns(const Analysis *definition, Pin *pin, ChunkReader *reader, BatchColumnInfo *totals)
{
	const Batch *batch;

	chunks_rewind(reader, pin);
	while ((batch = chunks_next(reader)) != NULL)
		for (int i = 0; i < ExecCleanTargetListLength(definition->query->targetList); i++)
		{
			int column =
				stored_column(definition, pin->entry, list_nth(definition->query->targetList, i));
			BatchColumnInfo info;

			/* An entry from before ALTER TABLE may have fewer columns. */
			if (column < 0 || column >= pin->entry->ncolumns)
				continue;
			info = batch_column_info(batch, column);
			totals[i].encodings |= info.encodings;
			totals[i].bytes += info.bytes;
			totals[i].raw_bytes += info.raw_bytes;
		}
}

static BatchColumnInfo *
column_totals(const Analysis *definition, List *entries)
{
	BatchColumnInfo *totals =
		palloc0(list_length(definition->query->targetList) * sizeof(BatchColumnInfo));
	ChunkReader reader = chunks_create();
	ListCell *cell;

	foreach(cell, entries)
	{
		Pin *pin = lfirst(cell);

		if (may_count(pin->entry) && store_verify(pin))
			add_up_columns(definition, pin, &reader, totals);
		if (pin->only_chunk != NULL)
			pfree((char *) pin->only_chunk);
		pin->only_chunk = NULL;
	}
	return totals;
}

static void
list_columns(FunctionCallInfo fcinfo, const Definition *definition, List *entries)
{
	bool blocked = false;
	BatchColumnInfo *totals;
	Analysis *analysis = entries != NIL && may_see_details(definition) && may_read(definition)
							 ? analysis_for_reader(definition->id, &blocked)
							 : NULL;

	if (analysis == NULL || analysis->canon->refusal != NULL ||
		(is_table_kind(analysis->kind) && hides_rows(definition_relation(analysis))))
		return;
	totals = column_totals(analysis, entries);
	for (int i = 0; i < ExecCleanTargetListLength(analysis->query->targetList); i++)
	{
		TargetEntry *target = list_nth(analysis->query->targetList, i);
		BatchColumnInfo total = totals[i];
		Row row = {0};

		add_text(&row, definition->name);
		add_text(&row, target->resname);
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
	add_number(&row, (int64) disk_used());
	emit(fcinfo, &row);
	return (Datum) 0;
}

Datum
cachemgr_list_progress(PG_FUNCTION_ARGS)
{
	api_enter(false);
	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < MaxBackends; i++)
	{
		Progress progress = progress_of_all()[i];
		Row row = {0};

		if (progress.pid == 0 || progress.database != MyDatabaseId ||
			!may_see_details_of(progress.role))
			continue;
		add(&row, Int32GetDatum(progress.pid), false);
		add_text(&row, NameStr(progress.name));
		add(&row, ObjectIdGetDatum(progress.relation), !OidIsValid(progress.relation));
		add_number(&row, progress.tables_done);
		add_number(&row, progress.tables_total);
		add_number(&row, progress.pages_done);
		add_number(&row, progress.pages_total);
		add(&row, Int64GetDatum(progress.rows), hides_rows(progress.relation));
		emit(fcinfo, &row);
	}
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
