/* refresh_query, refresh_table and verify_cache. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "api/api.h"
#include "planner/visit.h"
#include "canon/input.h"
#include "common/hash.h"
#include "definition/index.h"
#include "definition/relation.h"
#include "planner/compute.h"
#include "planner/paths.h"
#include "scan/rows.h"
#include "scan/table_fill.h"

PG_FUNCTION_INFO_V1(cachemgr_refresh_query);
PG_FUNCTION_INFO_V1(cachemgr_refresh_table);
PG_FUNCTION_INFO_V1(cachemgr_verify_cache);

/* The ParamListInfos that the definition has entries for, or else its sample's. */
static List *
bindings_in_use(Visit *visit)
{
	ParamListInfo sample = sample_parameters(&visit->match.definition->parsed);
	HASHCTL layout = {
		.keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = CurrentMemoryContext};
	HTAB *seen =
		hash_create("cachemgr bindings", 64, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	List *bindings = NIL;
	ListCell *cell;

	foreach(cell, store_pin_all(&visit->definition->id))
	{
		const Entry *entry = ((Pin *) lfirst(cell))->entry;
		Bytes stored = entry->parameters;
		uint64 hash = hash_mix_bytes(0, stored.data, stored.length);
		char *cursor = (char *) stored.data;
		bool found;

		/* After a schema change, the values may be of types that no longer fit. */
		if (stored.length > 0 && !validity_schema_changed(&entry->dependencies) &&
			!validity_own_schema_change(&entry->dependencies))
		{
			hash_search(seen, &hash, HASH_ENTER, &found);
			if (!found)
				bindings = lappend(bindings, RestoreParamList(&cursor));
		}
		store_unpin(lfirst(cell));
	}
	return bindings == NIL && sample != NULL ? list_make1(sample) : bindings;
}

/* With the owner's policies, which a table's analysis leaves out. */
static int64
read_table(Visit *visit, int options, RowSink *sink)
{
	return compute_query(rewrite_select(visit->match.definition->query), options, visit->snapshot,
						 sink);
}

static int64
refresh_stored_table(Visit *visit, ArrayType *texts)
{
	Analysis *table = visit->match.definition;
	int64 rows;

	if (texts != NULL)
		parameters_from_text(&table->parsed, texts);
	rows = table_fill(table);
	return rows >= 0 &&
				   check_enable_rls(definition_relation(table), InvalidOid, true) != RLS_ENABLED
			   ? rows
			   : read_table(visit, 0, NULL);
}

/* With `texts`, only that binding; otherwise all, and what cannot be recomputed here is dropped. */
static int64
refresh_result(Visit *visit, ArrayType *texts)
{
	Analysis *analysis = visit->match.definition;
	uint64 started = store_next_serial();
	List *bindings =
		texts ? list_make1(parameters_from_text(&analysis->parsed, texts)) : bindings_in_use(visit);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr binding", ALLOCSET_DEFAULT_SIZES);
	int64 total = 0;
	ListCell *cell;

	registry_set_floor(analysis->id, started);
	foreach(cell, bindings)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		int64 rows = visit_fill(visit, lfirst(cell));

		total += rows >= 0 ? rows : compute_plainly(analysis, lfirst(cell), visit->snapshot, NULL);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	if (texts == NULL)
		store_remove_definition(analysis->id, started);
	return total;
}

static int64
refresh(const Definition *definition, ArrayType *texts)
{
	Visit *visit = visit_begin(definition, false);
	int64 rows =
		(is_table_kind(definition->kind) ? refresh_stored_table : refresh_result)(visit, texts);

	visit_end(visit);
	return rows;
}

Datum
cachemgr_refresh_query(PG_FUNCTION_ARGS)
{
	char *query_or_name = required_text(fcinfo, 0, "query_or_name");
	Definition *definition;

	api_enter(false);
	definition = require_definition(query_or_name);
	require_own(definition);
	PG_RETURN_INT64(refresh(definition, PG_ARGISNULL(1) ? NULL : PG_GETARG_ARRAYTYPE_P(1)));
}

static bool
is_broken(const Definition *definition)
{
	DefinitionStatus status;

	registry_status(definition->id, &status);
	return why_broken(definition, &status) != NULL;
}

Datum
cachemgr_refresh_table(PG_FUNCTION_ARGS)
{
	List *definitions;
	int32 count = 0;
	ListCell *cell;

	api_enter(false);
	definitions = definitions_of_family(required_relation(fcinfo, 0));
	/* Tables first, so that results can be computed from them. */
	for (int of_tables = 1; of_tables >= 0; of_tables--)
		foreach(cell, definitions)
			if (is_table_kind(((Definition *) lfirst(cell))->kind) == of_tables &&
				is_own(lfirst(cell)) && !is_broken(lfirst(cell)))
			{
				refresh(lfirst(cell), NULL);
				count++;
			}
	PG_RETURN_INT32(count);
}

/* Of a bag of rows: ties make even an ordered result's order arbitrary. */
typedef struct Digest
{
	RowSink sink;
	uint64 sum;
	StringInfoData row;
} Digest;

static void
digest_row(Digest *digest, TupleDesc columns, const Datum *values, const bool *nulls)
{
	resetStringInfo(&digest->row);
	for (int i = 0; i < columns->natts; i++)
		input_write(&(Input){.form = INPUT_VALUE},
					&(Const){.constlen = TupleDescAttr(columns, i)->attlen,
							 .constbyval = TupleDescAttr(columns, i)->attbyval,
							 .constvalue = values[i],
							 .constisnull = nulls[i]},
					&digest->row);
	digest->sum += hash_mix_bytes(1, digest->row.data, digest->row.len);
}

static void
digest_slot(RowSink *sink, TupleTableSlot *row)
{
	slot_getallattrs(row);
	digest_row((Digest *) sink, row->tts_tupleDescriptor, row->tts_values, row->tts_isnull);
}

static bool
matches_tables(Visit *visit, Lookup *lookup)
{
	Analysis *analysis = visit->match.definition;
	TupleDesc columns = ExecCleanTypeFromTL(analysis->query->targetList);
	RowReader reader = rows_create(columns->natts, analysis->key->columns);
	Datum *values = palloc(columns->natts * sizeof(Datum));
	bool *nulls = palloc(columns->natts * sizeof(bool));
	Digest stored = {0};
	Digest computed = {{digest_slot}};

	initStringInfo(&stored.row);
	initStringInfo(&computed.row);
	rows_rewind(&reader, lookup->feed.pin);
	while (rows_next(&reader, values, nulls))
		digest_row(&stored, columns, values, nulls);
	return compute_plainly(analysis, lookup->key_parameters, visit->snapshot, &computed.sink) ==
			   lookup->feed.pin->entry->rows &&
		   stored.sum == computed.sum;
}

static bool
matches_heap(Visit *visit)
{
	Digest stored = {{digest_slot}};
	Digest computed = {{digest_slot}};

	initStringInfo(&stored.row);
	initStringInfo(&computed.row);
	return read_table(visit, 0, &stored.sink) ==
			   read_table(visit, CURSOR_OPT_NO_CACHE, &computed.sink) &&
		   stored.sum == computed.sum;
}

/* Returns whether there was an entry to compare. */
static bool
verify(const Definition *definition, bool *matches)
{
	Visit *visit = visit_begin(definition, false);
	bool compared = false;
	ListCell *cell;

	*matches = true;
	if (is_table_kind(definition->kind) && (compared = store_pin_all(&definition->id) != NIL))
		*matches = matches_heap(visit);
	foreach(cell, is_table_kind(definition->kind) ? NIL : bindings_in_use(visit))
	{
		Lookup *lookup = !validity_catch_up() ? NULL : visit_lookup(visit, lfirst(cell));

		if (lookup != NULL)
			lookup_search(lookup, visit->snapshot);
		if (lookup == NULL || lookup->feed.outcome != OUTCOME_HIT)
			continue;
		compared = true;
		*matches &= matches_tables(visit, lookup);
	}
	visit_end(visit);
	return compared;
}

Datum
cachemgr_verify_cache(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *definitions;
	ListCell *cell;

	api_enter(false);
	definitions = PG_ARGISNULL(0)
					  ? definitions_all()
					  : list_make1(require_definition(required_text(fcinfo, 0, "name")));
	if (!PG_ARGISNULL(0))
		require_own(linitial(definitions));

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, definitions)
	{
		Definition *definition = lfirst(cell);
		bool matches = false;
		bool nulls[2] = {false};

		if (!is_own(definition))
			continue;
		nulls[1] = is_broken(definition) || !verify(definition, &matches);
		tuplestore_putvalues(
			result->setResult, result->setDesc,
			(Datum[]){CStringGetTextDatum(definition->name), BoolGetDatum(matches)}, nulls);
	}
	return (Datum) 0;
}
