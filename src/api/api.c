#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "api/api.h"
#include "common/guard.h"
#include "common/settings.h"
#include "definition/index.h"
#include "planner/match.h"

#define SPACES " \t\n\r\f"

void
api_enter(bool for_view)
{
	if (!cachemgr.preloaded)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cachemgr is not preloaded"),
				errhint("Add cachemgr to shared_preload_libraries and restart the server."));
	index_update(for_view ? ALWAYS : IF_BEHIND);
}

Datum
required_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
	return PG_GETARG_DATUM(number);
}

char *
required_text(FunctionCallInfo fcinfo, int number, const char *name)
{
	return TextDatumGetCString(required_argument(fcinfo, number, name));
}

Oid
required_relation(FunctionCallInfo fcinfo, int number)
{
	Oid relation = DatumGetObjectId(required_argument(fcinfo, number, "relation"));

	if (get_rel_name(relation) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation));
	return relation;
}

bool
is_own(const Definition *definition)
{
	return has_privs_of_role(GetUserId(), definition_owner(definition));
}

void
require_own(const Definition *definition)
{
	if (!is_own(definition))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of cached %s \"%s\"",
					   definition->kind == KIND_QUERY ? "query" : "table", definition->name));
}

bool
may_see_details_of(Oid role)
{
	return has_privs_of_role(GetUserId(), role) ||
		   has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

bool
may_see_details(const Definition *definition)
{
	return may_see_details_of(definition_owner(definition));
}

const char *
why_broken(const Definition *definition, const DefinitionStatus *status)
{
	if (!OidIsValid(definition_owner(definition)))
		return psprintf(MISSING_OWNER, definition->owner);
	return status->filing.broken;
}

typedef struct Sought
{
	const char *text;
	Definition *found;
} Sought;

static void
parse_only(void *argument)
{
	raw_parser(((Sought *) argument)->text, RAW_PARSE_DEFAULT);
}

/* A name, even one of several words, makes the parser stop at its first. */
static bool
is_meant_as_query(Sought *sought)
{
	int first = (int) strspn(sought->text, SPACES);
	ErrorData *error;

	if (strpbrk(sought->text + first, SPACES "(*;") == NULL)
		return false;
	error = guard_run(parse_only, sought, GUARD_RELEASE_LOCKS);
	return error == NULL || error->cursorpos != first + 1;
}

static void
find_by_meaning(void *argument)
{
	Sought *sought = argument;

	for (int generalize = 0; sought->found == NULL && generalize < 2; generalize++)
	{
		Analysis *identical = match_identical(analyse_text(sought->text, generalize));

		sought->found = identical ? definition_by_id(identical->id) : NULL;
		if (generalize && sought->found != NULL && !sought->found->generalize)
			sought->found = NULL;
	}
}

Definition *
definition_of_relation(Oid relation)
{
	ListCell *cell;

	foreach(cell, index_naming(relation))
		if (((Definition *) lfirst(cell))->kind != KIND_QUERY)
			return lfirst(cell);
	return NULL;
}

static void
find_by_relation(void *argument)
{
	Sought *sought = argument;
	RangeVar *name =
		makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(sought->text)));

	sought->found = definition_of_relation(RangeVarGetRelid(name, NoLock, true));
}

Definition *
find_definition(const char *query_or_name)
{
	Sought sought = {query_or_name, strlen(query_or_name) < NAMEDATALEN
										? definition_by_name(query_or_name)
										: NULL};
	ListCell *cell;

	if (sought.found == NULL && strlen(query_or_name) < (size_t) 8 * NAMEDATALEN)
		guard_run(find_by_relation, &sought, GUARD_RELEASE_LOCKS);
	if (sought.found != NULL || !is_meant_as_query(&sought) ||
		guard_run(find_by_meaning, &sought, GUARD_RELEASE_LOCKS) == NULL)
		return sought.found;

	/* The text of a broken definition no longer has a meaning. */
	foreach(cell, definitions_all())
		if (strcmp(((Definition *) lfirst(cell))->query, query_or_name) == 0)
			return lfirst(cell);
	find_by_meaning(&sought);
	return sought.found;
}

Definition *
require_definition(const char *query_or_name)
{
	Definition *definition = find_definition(query_or_name);

	if (definition == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("cached query \"%s\" does not exist", query_or_name));
	return definition;
}

List *
definitions_reading(List *range_table)
{
	List *relations = NIL;
	ListCell *cell;

	foreach(cell, range_table)
		relations = lappend_oid(relations, lfirst_node(RangeTblEntry, cell)->relid);
	return index_reading(relations);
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
List *
definitions_of_family(Oid relation)
{
	List *family = list_make1_oid(relation);

	for (int i = 0; i < list_length(family); i++)
		family = list_concat_unique_oid(family, inheritance_parents(list_nth_oid(family, i)));
	return index_reading(list_concat(family, find_all_inheritors(relation, NoLock, NULL)));
}
