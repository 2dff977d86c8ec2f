/* cache_table and uncache_table. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type_d.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "api/api.h"
#include "api/define.h"
#include "definition/index.h"
#include "definition/relation.h"

PG_FUNCTION_INFO_V1(cachemgr_cache_table);
PG_FUNCTION_INFO_V1(cachemgr_uncache_table);

static List *
column_numbers(Oid relation, ArrayType *names)
{
	List *numbers = NIL;
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(names, TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
	if (count == 0 || array_contains_nulls(names))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("columns must not be empty or contain nulls"),
				errhint("Leave the argument out to cache every column."));
	for (int i = 0; i < count; i++)
	{
		char *name = TextDatumGetCString(values[i]);
		AttrNumber number = get_attnum(relation, name);
		List *as_sql;

		/* As it is stored, or else as SQL would read it. */
		if (number == InvalidAttrNumber && SplitIdentifierString(pstrdup(name), ',', &as_sql) &&
			list_length(as_sql) == 1)
			number = get_attnum(relation, linitial(as_sql));
		if (number == InvalidAttrNumber)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of relation \"%s\" does not exist", name,
						   get_rel_name(relation)));
		if (number < 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot cache system column \"%s\"", name));
		numbers = list_append_unique_int(numbers, number);
	}
	return numbers;
}

static DefinitionKind
kind_for(Oid relation, List *columns)
{
	char kind = get_rel_relkind(relation);

	if (kind == RELKIND_INDEX || kind == RELKIND_PARTITIONED_INDEX ||
		kind == RELKIND_COMPOSITE_TYPE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot cache relation \"%s\"", get_rel_name(relation)),
				errdetail_relkind_not_supported(kind));
	if (kind == RELKIND_VIEW || kind == RELKIND_FOREIGN_TABLE)
		return KIND_VIEW;
	return columns == NIL ? KIND_TABLE : KIND_COLUMNS;
}

/* The relation's own, or else with its schema, or else with a number. */
static char *
free_name(Oid relation)
{
	char *name = get_rel_name(relation);
	char *qualified = psprintf("%s.%s", get_namespace_name(get_rel_namespace(relation)), name);

	for (int attempt = 1; definition_by_name_when_settled(name) != NULL; attempt++)
	{
		char *suffix = attempt > 1 ? psprintf("_%d", attempt) : "";
		int room = NAMEDATALEN - 1 - (int) strlen(suffix);

		name = psprintf("%.*s%s", pg_mbcliplen(qualified, (int) strlen(qualified), room), qualified,
						suffix);
	}
	return name;
}

Datum
cachemgr_cache_table(PG_FUNCTION_ARGS)
{
	Definition definition = {0};
	bool replace = define_options(&definition, fcinfo, 2, 4);
	Definition *existing;
	Analysis *query;
	List *columns;
	Oid relation;

	api_enter(false);
	PreventCommandIfReadOnly("cache_table()");
	relation = required_relation(fcinfo, 0);
	columns = PG_ARGISNULL(1) ? NIL : column_numbers(relation, PG_GETARG_ARRAYTYPE_P(1));
	definition.kind = kind_for(relation, columns);
	definition.query = relation_query(relation, columns);
	query = define_check(&definition);

	/* Two transactions that define it at once choose the same name, and so meet here. */
	definition.name = free_name(relation);
	AcceptInvalidationMessages();
	if ((existing = definition_of_relation(relation)) != NULL && !replace)
	{
		ereport(NOTICE, errmsg("relation is already cached as \"%s\"", existing->name),
				strcmp(existing->query, definition.query) != 0
					? errhint("To change its columns, pass replace => true.")
					: 0);
		PG_RETURN_TEXT_P(cstring_to_text(existing->name));
	}
	if (existing != NULL)
	{
		remove_own(existing);
		definition.name = existing->name;
	}
	return define_store(&definition, query);
}

Datum
cachemgr_uncache_table(PG_FUNCTION_ARGS)
{
	bool cascade = DatumGetBool(required_argument(fcinfo, 1, "cascade"));
	Definition *definition;
	bool was_defined = false;
	Oid relation;
	ListCell *cell;

	api_enter(false);
	PreventCommandIfReadOnly("uncache_table()");
	relation = required_relation(fcinfo, 0);
	if ((definition = definition_of_relation(relation)) != NULL)
	{
		require_own(definition);
		was_defined = index_remove(definition, true);
	}
	if (cascade)
		foreach(cell, definitions_of_family(relation))
			if (is_own(lfirst(cell)))
				index_remove(lfirst(cell), true);
	PG_RETURN_BOOL(was_defined);
}
