/* cache_query, uncache_query, is_cached and clear_cache. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "api/api.h"
#include "api/define.h"

#include "canon/input.h"
#include "canon/probes.h"
#include "compat.h"
#include "definition/index.h"
#include "definition/relation.h"
#include "planner/match.h"
#include "planner/visit.h"
#include "store/automatic.h"
#include "store/store.h"

PG_FUNCTION_INFO_V1(cachemgr_cache_query);
PG_FUNCTION_INFO_V1(cachemgr_uncache_query);
PG_FUNCTION_INFO_V1(cachemgr_is_cached);
PG_FUNCTION_INFO_V1(cachemgr_clear_cache);
PG_FUNCTION_INFO_V1(cachemgr_definitions_changed);

/* A reader would merely never hit these; whoever defines one should be told. */
static const char *
refusal_of(const Analysis *query)
{
	const char *refusal = query->canon->refusal;
	const char *foreign = NULL;
	ListCell *relation;
	ListCell *child;

	if (query->key == NULL)
		return refusal;
	if (query->key->shows_clock && query->staleness == 0)
		return "it depends on now() or a function like it, so its result would never be "
			   "reused; round the time with date_trunc()";
	foreach(relation, query->range_table)
	{
		RangeTblEntry *rte = lfirst(relation);

		if (rte->inh && rte->relkind == RELKIND_PARTITIONED_TABLE)
			foreach(child, find_all_inheritors(rte->relid, NoLock, NULL))
				if ((refusal = relation_refusal_unless_foreign(lfirst_oid(child), &foreign)) !=
					NULL)
					return refusal;
	}
	return query->staleness == 0 ? foreign : NULL;
}

static char *
checked_name(char *name)
{
	if (name[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("name must not be empty"));
	if (strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("name must be at most %d bytes long", NAMEDATALEN - 1));
	return name;
}

/* The same for the same query, so that two transactions that define it at once meet. */
static char *
generated_name(const Analysis *query, uint32 attempt)
{
	return psprintf("q_%08x", (uint32) probe_exact(query->canon->root) + attempt);
}

void
remove_own(const Definition *definition)
{
	require_own(definition);
	index_remove(definition, true);
}

static DefinitionId
new_id(void)
{
	DefinitionId id;

	if (!pg_strong_random(&id, sizeof(id)))
		ereport(ERROR, errmsg("could not generate a random id"));
	return id & PG_INT64_MAX;
}

static Storage
storage_named(const char *name)
{
	for (Storage storage = 0; storage < STORAGE_COUNT; storage++)
		if (pg_strcasecmp(name, storage_names[storage]) == 0)
			return storage;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown storage \"%s\"", name),
			errhint("It must be memory, memory_and_disk or disk."));
}

bool
define_options(Definition *definition, FunctionCallInfo fcinfo, int first, int first_shared)
{
	/* Until ALTER EXTENSION UPDATE, cache_query has none of the later ones. */
	bool may_be_stale = PG_NARGS() > first_shared && !PG_ARGISNULL(first_shared);
	bool names_role = PG_NARGS() > first_shared && !PG_ARGISNULL(first_shared + 1);

	definition->owner = GetUserNameFromId(GetUserId(), false);
	if (names_role && !may_be_stale)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("for_role needs max_staleness"));
	if (may_be_stale)
	{
		definition->max_staleness = PG_GETARG_INTERVAL_P(first_shared);
		definition->for_role = names_role
								   ? GetUserNameFromId(PG_GETARG_OID(first_shared + 1), false)
								   : definition->owner;
		if (!DatumGetBool(DirectFunctionCall2(interval_gt, PG_GETARG_DATUM(first_shared),
											  IntervalPGetDatum(&(Interval){0}))))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("max_staleness must be greater than zero"));
	}
	if (PG_NARGS() > first_shared)
	{
		definition->storage = storage_named(required_text(fcinfo, first_shared + 2, "storage"));
		definition->by_name = DatumGetBool(required_argument(fcinfo, first_shared + 3, "by_name"));
	}
	definition->lazy = DatumGetBool(required_argument(fcinfo, first, "lazy"));
	return DatumGetBool(required_argument(fcinfo, first + 1, "replace"));
}

Analysis *
define_check(const Definition *definition)
{
	Analysis *query = analyse_new(definition);
	const char *refusal = refusal_of(query);

	if (refusal != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot cache this %s: %s",
					   definition->kind == KIND_QUERY ? "query" : "relation", refusal),
				refusal == query->canon->untracked
					? errhint("With max_staleness it can be cached, for results that may be old.")
					: 0);
	require_privileges(query);
	return query;
}

Datum
define_store(Definition *definition, const Analysis *query)
{
	definition->id = new_id();
	definition->settings = parse_settings();
	definition_insert(definition);
	index_add(definition, query);
	if (!definition->lazy)
		fill_definition(definition, false);
	return CStringGetTextDatum(definition->name);
}

Datum
cachemgr_cache_query(PG_FUNCTION_ARGS)
{
	Definition definition = {
		.query = required_text(fcinfo, 0, "query"),
		.name = PG_ARGISNULL(1) ? NULL : checked_name(required_text(fcinfo, 1, "name")),
		.generalize = DatumGetBool(required_argument(fcinfo, 4, "generalize"))};
	bool replace = define_options(&definition, fcinfo, 2, 5);
	Analysis *query;
	Analysis *identical;
	Definition *namesake;

	api_enter(false);
	PreventCommandIfReadOnly("cache_query()");
	query = define_check(&definition);

	namesake = definition_by_name_when_settled(definition.name ? definition.name
															   : generated_name(query, 0));
	AcceptInvalidationMessages();
	if ((identical = match_identical(query)) != NULL && !replace)
	{
		ereport(NOTICE, errmsg("query is already cached as \"%s\"", identical->name));
		PG_RETURN_TEXT_P(cstring_to_text(identical->name));
	}
	if (namesake != NULL && definition.name != NULL)
	{
		if (!replace)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("cached query \"%s\" already exists", definition.name),
					errhint("Choose another name, or pass replace => true."));
		remove_own(namesake);
	}
	if (identical != NULL && (namesake = definition_by_id(identical->id)) != NULL)
	{
		remove_own(namesake);
		definition.name = definition.name ? definition.name : namesake->name;
	}
	for (uint32 attempt = 0; definition.name == NULL; attempt++)
		if (definition_by_name_when_settled(generated_name(query, attempt)) == NULL)
			definition.name = generated_name(query, attempt);

	return define_store(&definition, query);
}

/* Those whose queries could be computed, in whole or in part, from this one. */
static List *
containing(const Definition *definition)
{
	bool blocked = false;
	Analysis *inner = analysis_for_reader(definition->id, &blocked);
	List *found = NIL;
	ListCell *cell;

	if (inner != NULL && is_table_kind(inner->kind))
		return definitions_of_family(definition_relation(inner));
	if (inner == NULL || inner->key == NULL)
		return NIL;
	foreach(cell, definitions_reading(inner->range_table))
	{
		Analysis *outer = analysis_for_reader(((Definition *) lfirst(cell))->id, &blocked);

		if (outer != NULL && !is_table_kind(outer->kind) && outer->id != inner->id &&
			match_mismatch(outer->query, inner) == NULL)
			found = lappend(found, lfirst(cell));
	}
	return found;
}

Datum
cachemgr_uncache_query(PG_FUNCTION_ARGS)
{
	char *query_or_name = required_text(fcinfo, 0, "query_or_name");
	bool cascade = DatumGetBool(required_argument(fcinfo, 1, "cascade"));
	Definition *definition;
	ListCell *cell;

	api_enter(false);
	PreventCommandIfReadOnly("uncache_query()");
	if ((definition = find_definition(query_or_name)) == NULL)
		PG_RETURN_BOOL(false);
	require_own(definition);
	if (cascade)
		foreach(cell, containing(definition))
			if (is_own(lfirst(cell)) && ((Definition *) lfirst(cell))->id != definition->id)
				index_remove(lfirst(cell), true);
	PG_RETURN_BOOL(index_remove(definition, true));
}

Datum
cachemgr_is_cached(PG_FUNCTION_ARGS)
{
	char *query_or_name = required_text(fcinfo, 0, "query_or_name");

	api_enter(false);
	PG_RETURN_BOOL(find_definition(query_or_name) != NULL);
}

Datum
cachemgr_clear_cache(PG_FUNCTION_ARGS)
{
	Hashes removed = {0};
	ListCell *cell;

	api_enter(false);
	PreventCommandIfReadOnly("clear_cache()");
	foreach(cell, definitions_all())
		if (is_own(lfirst(cell)) && definition_delete(lfirst(cell), true))
			hashes_add(&removed, ((Definition *) lfirst(cell))->id);
	hashes_sort(&removed);
	store_remove(MyDatabaseId, &removed, PG_UINT64_MAX);
	if (superuser())
		automatic_forget_database(MyDatabaseId);
	PG_RETURN_VOID();
}

/*
 * The table's trigger, for a restore, which has to work without the preload. A row runs SQL as the
 * role that it names, so a GRANT on all tables of the schema must not be enough to write one.
 */
Datum
cachemgr_definitions_changed(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("cachemgr_definitions_changed() must be called as a trigger"));
	if (!owns_relation(RelationGetRelid(((TriggerData *) fcinfo->context)->tg_relation),
					   GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of table %s to change it", DEFINITIONS_TABLE),
				errhint("Use cache_query() and uncache_query()."));
	validity_signal_definitions();
	return PointerGetDatum(NULL);
}
