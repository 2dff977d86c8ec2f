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

/* Pins this database's entries, and counts those that have gone stale. */
static List *
survey_entries(void)
{
	List *pins = store_pin_all(NULL);
	ListCell *cell;

	foreach(cell, pins)
		if (store_is_stale(((Pin *) lfirst(cell))->entry))
			store_report_stale(((Pin *) lfirst(cell))->entry);
	return pins;
}

/* Calls `list` for each definition with the Pins of its entries, in memory of its own. */
static Datum
for_each_definition(FunctionCallInfo fcinfo,
					void (*list)(FunctionCallInfo, const Definition *, List *entries))
{
	HASHCTL layout = {.keysize = sizeof(DefinitionId), .entrysize = sizeof(Owned)};
	MemoryContext caller;
	MemoryContext scratch;
	List *pins;
	List *definitions;
	HTAB *owned;
	Owned *own;
	bool found;
	ListCell *cell;

	api_enter(true);
	InitMaterializedSRF(fcinfo, 0);
	layout.hcxt =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr view", ALLOCSET_DEFAULT_SIZES);
	scratch = AllocSetContextCreate(layout.hcxt, "cachemgr view row", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(layout.hcxt);
	pins = survey_entries();
	definitions = list_concat(definitions_all(), automatic_definitions());
	owned = hash_create("cachemgr view", list_length(definitions) + 1, &layout,
						HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	foreach(cell, pins)
	{
		own =
			hash_search(owned, &((Pin *) lfirst(cell))->entry->key.definition, HASH_ENTER, &found);
		own->entries = lappend(found ? own->entries : NIL, lfirst(cell));
	}
	MemoryContextSwitchTo(scratch);
	foreach(cell, definitions)
	{
		CHECK_FOR_INTERRUPTS();
		own = hash_search(owned, &((Definition *) lfirst(cell))->id, HASH_FIND, NULL);
		list(fcinfo, lfirst(cell), own ? own->entries : NIL);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(layout.hcxt);
	return (Datum) 0;
}

/* Under row security, whoever defined a query may not be allowed to see another role's rows. */
static bool
may_count(const Entry *entry)
{
	const Entry *whole = whole_of(entry);

	/* Its relation's name may have passed to another since. */
	if (validity_schema_changed(&whole->dependencies))
		return may_see_details_of(InvalidOid);
	return !OidIsValid(entry->private_to) || may_see_details_of(entry->private_to);
}

/* A table's ranges have every row, whatever its policies say. */
static bool
hides_rows(Oid relation)
{
	return OidIsValid(relation) && check_enable_rls(relation, InvalidOid, true) == RLS_ENABLED &&
		   !may_see_details_of(InvalidOid);
}

/*
 * Whether the current role may learn how many rows the definition has, and how large they are.
 * Others go on filling one whose owner can no longer read what it names.
 */
static bool
may_measure(const Definition *definition, bool has_rows)
{
	Analysis *analysis;

	if (!may_see_details(definition))
		return false;
	if (may_see_details_of(InvalidOid) || (!has_rows && !is_table_kind(definition->kind)))
		return true;
	if ((analysis = analysis_for_reader(definition->id, &(bool){false})) == NULL)
		return !has_rows;
	return !(is_table_kind(analysis->kind) && hides_rows(definition_relation(analysis))) &&
		   (!has_rows || is_permitted(analysis->range_table, NIL));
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
	add(&row, Int64GetDatum(rows), !may_measure(definition, rows > 0));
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

/* Where the entry keeps a column, or -1. A partition's may be in another order than its parent's.
 */
static int
stored_column(const Analysis *definition, const Entry *entry, const TargetEntry *target)
{
	int column =
		entry->kind == ENTRY_RESULT
			? definition->key->columns[target->resno - 1]
			: cached_table_column(entry->original, get_attnum(layout_of(entry->original)->relation,
															  target->resname));

	/* An entry from before ALTER TABLE may have fewer columns. */
	return column < entry->ncolumns ? column : -1;
}

static void
add_up_columns(ChunkReader *reader, int ncolumns, const int *stored, BatchColumnInfo *totals)
{
	const Batch *batch;

	while ((batch = chunks_next(reader)) != NULL)
		for (int i = 0; i < ncolumns; i++)
		{
			BatchColumnInfo info =
				stored[i] >= 0 ? batch_column_info(batch, stored[i]) : (BatchColumnInfo){0};

			totals[i].encodings |= info.encodings;
			totals[i].bytes += info.bytes;
			totals[i].raw_bytes += info.raw_bytes;
		}
}

static BatchColumnInfo *
column_totals(const Analysis *definition, int ncolumns, List *entries)
{
	BatchColumnInfo *totals = palloc0(ncolumns * sizeof(BatchColumnInfo));
	int *stored = palloc(ncolumns * sizeof(int));
	const Entry *located = NULL;
	ChunkReader reader = chunks_create();
	ListCell *cell;

	foreach(cell, entries)
	{
		Pin *pin = lfirst(cell);
		const Entry *whole = whole_of(pin->entry);

		CHECK_FOR_INTERRUPTS();
		if ((pin->entry->kind != ENTRY_RESULT && pin->entry->kind != ENTRY_RANGE) ||
			!may_count(pin->entry) || !store_verify(pin))
			continue;
		for (int i = 0; whole != located && i < ncolumns; i++)
			stored[i] =
				stored_column(definition, pin->entry, list_nth(definition->query->targetList, i));
		located = whole;
		chunks_rewind(&reader, pin);
		add_up_columns(&reader, ncolumns, stored, totals);
		store_unpin(pin);
	}
	return totals;
}

static void
list_columns(FunctionCallInfo fcinfo, const Definition *definition, List *entries)
{
	Analysis *analysis = entries != NIL && may_measure(definition, true)
							 ? analysis_for_reader(definition->id, &(bool){false})
							 : NULL;
	BatchColumnInfo *totals;
	int ncolumns;

	if (analysis == NULL || analysis->canon->refusal != NULL)
		return;
	ncolumns = ExecCleanTargetListLength(analysis->query->targetList);
	totals = column_totals(analysis, ncolumns, entries);
	for (int i = 0; i < ncolumns; i++)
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
	ListCell *cell;

	api_enter(true);
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, survey_entries())
		store_unpin(lfirst(cell));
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
