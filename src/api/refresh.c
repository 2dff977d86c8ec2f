/* refresh_query, refresh_table and verify_cache. */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "api/api.h"
#include "api/refresh.h"
#include "canon/input.h"
#include "common/hash.h"
#include "definition/index.h"
#include "planner/compute.h"
#include "scan/rows.h"

PG_FUNCTION_INFO_V1(cachemgr_refresh_query);
PG_FUNCTION_INFO_V1(cachemgr_refresh_table);
PG_FUNCTION_INFO_V1(cachemgr_verify_cache);

/* Work on one definition, as its owner, in memory of its own. */
typedef struct Visit
{
	const Definition *definition;
	Match match;
	bool switched;
	OwnerSwitch saved;
	MemoryContext caller;
	Snapshot snapshot;
} Visit;

static Visit *
visit_begin(const Definition *definition)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr refresh", ALLOCSET_DEFAULT_SIZES));
	Visit *visit = palloc(sizeof(Visit));

	*visit = (Visit){definition, .switched = definition_owner(definition) != GetUserId(),
					 .caller = caller};
	if (visit->switched)
		visit->saved = become_owner(definition, false);
	visit->match.definition = analyse_definition(definition);
	if (visit->match.definition->key == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cached query \"%s\" is broken: %s", definition->name,
					   visit->match.definition->canon->refusal));
	require_privileges(visit->match.definition);

	/* After the locks, and new for each definition if the isolation level allows. */
	PushCopiedSnapshot(GetTransactionSnapshot());
	visit->snapshot = GetActiveSnapshot();
	return visit;
}

static void
visit_end(Visit *visit)
{
	PopActiveSnapshot();
	if (visit->switched)
		leave_owner(visit->saved);
	MemoryContextDelete(MemoryContextSwitchTo(visit->caller));
}

/* NULL if its inputs cannot be evaluated; the query itself then says why, if it matters. */
static Lookup *
evaluated(Visit *visit, ParamListInfo parameters)
{
	Lookup *lookup = lookup_make(&visit->match, visit->match.definition->key, parameters);

	return lookup_evaluate(lookup) ? lookup : NULL;
}

/* Returns the rows, or -1 if nothing could be stored. */
static int64
fill(Visit *visit, ParamListInfo parameters)
{
	Lookup *lookup =
		session_bypass(visit->snapshot) == OUTCOME_UNKNOWN ? evaluated(visit, parameters) : NULL;

	return lookup ? compute_entry(lookup, visit->snapshot, STANDING_PROVEN) : -1;
}

void
fill_definition(const Definition *definition)
{
	Visit *visit = visit_begin(definition);
	ParamListInfo parameters = sample_parameters(&visit->match.definition->parsed);

	if (parameters != NULL)
		fill(visit, parameters);
	visit_end(visit);
}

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

/* With `texts`, only that binding; otherwise all, and what cannot be recomputed here is dropped. */
static int64
refresh(const Definition *definition, ArrayType *texts)
{
	Visit *visit = visit_begin(definition);
	Analysis *analysis = visit->match.definition;
	uint64 started = store_next_serial();
	List *bindings =
		texts ? list_make1(parameters_from_text(&analysis->parsed, texts)) : bindings_in_use(visit);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr binding", ALLOCSET_DEFAULT_SIZES);
	int64 total = 0;
	ListCell *cell;

	foreach(cell, bindings)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		int64 rows = fill(visit, lfirst(cell));

		total += rows >= 0 ? rows : compute_plainly(analysis, lfirst(cell), visit->snapshot, NULL);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	if (texts == NULL)
		store_remove_definition(definition->id, started);
	visit_end(visit);
	return total;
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

static List *
inheritance_parents(Oid relation)
{
	Relation catalog = table_open(InheritsRelationId, AccessShareLock);
	List *parents = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ, relation);
	scan = systable_beginscan(catalog, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
		parents = lappend_oid(parents, ((Form_pg_inherits) GETSTRUCT(row))->inhparent);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return parents;
}

/* A query of a parent reads the relation's rows, and so does a query of a child. */
static List *
family_of(Oid relation)
{
	List *family = list_make1_oid(relation);

	for (int i = 0; i < list_length(family); i++)
		family = list_concat_unique_oid(family, inheritance_parents(list_nth_oid(family, i)));
	return list_concat(family, find_all_inheritors(relation, NoLock, NULL));
}

Datum
cachemgr_refresh_table(PG_FUNCTION_ARGS)
{
	Oid relation = DatumGetObjectId(required_argument(fcinfo, 0, "relation"));
	int32 count = 0;
	ListCell *cell;

	api_enter(false);
	if (get_rel_name(relation) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation));
	foreach(cell, index_reading(family_of(relation)))
		if (is_own(lfirst(cell)) && !is_broken(lfirst(cell)))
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
	rows_rewind(&reader, lookup->feed.pin->entry);
	while (rows_next(&reader, values, nulls))
		digest_row(&stored, columns, values, nulls);
	return compute_plainly(analysis, lookup->key_parameters, visit->snapshot, &computed.sink) ==
			   lookup->feed.pin->entry->rows &&
		   stored.sum == computed.sum;
}

/* Returns whether there was an entry to compare. */
static bool
verify(const Definition *definition, bool *matches)
{
	Visit *visit = visit_begin(definition);
	bool compared = false;
	ListCell *cell;

	*matches = true;
	foreach(cell, bindings_in_use(visit))
	{
		Lookup *lookup =
			visit->snapshot->takenDuringRecovery ? NULL : evaluated(visit, lfirst(cell));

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
