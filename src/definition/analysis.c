#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "common/guard.h"
#include "common/hash.h"
#include "common/settings.h"
#include "definition/analysis.h"
#include "definition/relation.h"

static Shelf analyses = {.name = "cachemgr analysed definitions"};
/*
 * The text is being read, and its domain checks or constant arguments would run for the occasion.
 */
static bool reading_text;

void
depend_on_query_catalog(Dependencies *catalog, List *range_table, const Canon *canon)
{
	ListCell *cell;

	foreach(cell, range_table)
		depend_on_schema(catalog, lfirst_node(RangeTblEntry, cell)->relid);
	foreach(cell, canon->row_types)
		depend_on_schema(catalog, lfirst_oid(cell));
	foreach(cell, canon->domains)
		depend_on_type(catalog, lfirst_oid(cell));
	depend_on_catalog(catalog, CATALOG_CODE);
	depend_on_catalog(catalog, CATALOG_ROLES);
	depend_on_catalog(catalog, CATALOG_DEFINITIONS);
}

/* A function's body is read like the definition's own text, and so not with the reader's rights. */
static bool
expand_as_owner(Query *query, const Definition *definition)
{
	OwnerSwitch saved;
	bool expanded;

	if (definition == NULL || query_range_table(query, RTE_FUNCTION) == NIL)
		return expand_functions(query)->invalItems != NIL;
	saved = become_owner(definition, true);
	expanded = expand_functions(query)->invalItems != NIL;
	leave_owner(saved);
	return expanded;
}

static bool
note_user_function(Oid function, void *functions)
{
	if (is_user_code(function))
		*(List **) functions = list_append_unique_oid(*(List **) functions, function);
	return false;
}

/*
 * The planner may run even what has no effect on the result, and so is not in the canonical form.
 */
static bool
note_user_functions(Node *node, List **functions)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, note_user_functions, functions, 0);
	return check_functions_in_node(node, note_user_function, functions) ||
		   expression_tree_walker(node, note_user_functions, functions);
}

static void
analyse_query(Analysis *analysis, const Definition *stored)
{
	analysis->query = rewrite_select(analysis->parsed.query);
	analysis->expanded = expand_as_owner(analysis->query, stored);
	analysis->canon = canon_build(analysis->query);
	if (analysis->staleness == 0 && analysis->canon->refusal == NULL)
		analysis->canon->refusal = analysis->canon->untracked;
	if (analysis->canon->refusal == NULL)
		analysis->key = key_make(analysis->canon);
	note_user_functions((Node *) analysis->query, &analysis->canon->trusted_functions);
}

/* A table is stored as it is, so neither its policies nor its columns' types matter. */
static void
analyse_table(Analysis *analysis)
{
	Oid relation = definition_relation(analysis);

	analysis->query = analysis->parsed.query;
	analysis->canon = palloc0(sizeof(Canon));
	analysis->canon->refusal = !OidIsValid(relation) || get_rel_relkind(relation) == RELKIND_VIEW
								   ? "it does not read a table"
								   : relation_refusal(relation);
}

/* A thousand years is as good as for ever, and cannot overflow. */
static int64
microseconds_of(const Interval *interval)
{
	double days = (double) interval->month * DAYS_PER_MONTH + interval->day;

	return (int64) Max(
		Min(days * USECS_PER_DAY + (double) interval->time, 365000.0 * USECS_PER_DAY), 1);
}

static Analysis *
build_analysis(const Definition *definition, bool is_stored)
{
	Analysis *analysis = shelf_item_create(sizeof(Analysis));
	MemoryContext caller = MemoryContextSwitchTo(analysis->item.context);

	analysis->made = validity_now();
	analysis->reader = analysis->owner = GetUserId();
	analysis->kind = definition->kind;
	if (is_stored)
	{
		analysis->id = definition->id;
		analysis->name = pstrdup(definition->name);
		analysis->owner = definition_owner(definition);
	}
	if (definition->for_role != NULL)
	{
		require_stale_role(definition);
		analysis->staleness = microseconds_of(definition->max_staleness);
		analysis->may_be_stale = get_role_oid(definition->for_role, false) == GetUserId();
	}
	analysis->parsed = is_stored ? parse_definition(definition, definition->generalize)
								 : parse_select(definition->query, definition->generalize);
	if (is_table_kind(definition->kind))
		analyse_table(analysis);
	else
		analyse_query(analysis, is_stored ? definition : NULL);
	analysis->range_table = query_range_table(analysis->query, RTE_RELATION);
	depend_on_query_catalog(&analysis->catalog, analysis->range_table, analysis->canon);
	MemoryContextSwitchTo(caller);
	return analysis;
}

/*
 * Definitions are read again whenever the catalog changes, unasked, inside anybody's statement. If
 * that could run code, whoever can alter a column's type could run it as the definition's owner.
 */
void
analysis_check_call(Oid function)
{
	if (unlikely(reading_text) &&
		(is_user_code(function) || func_volatile(function) != PROVOLATILE_IMMUTABLE))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot cache this query: reading its constants would run function %s",
					   format_procedure(function)));
}

static Analysis *
analyse(const Definition *definition, bool is_stored)
{
	Analysis *volatile analysis;

	reading_text = true;
	PG_TRY();
	{
		analysis = build_analysis(definition, is_stored);
	}
	PG_FINALLY();
	{
		reading_text = false;
	}
	PG_END_TRY();
	return analysis;
}

Analysis *
analyse_text(const char *sql, bool generalize)
{
	return analyse_new(&(Definition){.query = (char *) sql, .generalize = generalize});
}

Analysis *
analyse_new(const Definition *definition)
{
	return analyse(definition, false);
}

Analysis *
analyse_definition(const Definition *definition)
{
	return analyse(definition, true);
}

bool
analysis_is_current(const Analysis *analysis)
{
	return analysis->reader == GetUserId() &&
		   !validity_invalidated_since(&analysis->catalog, analysis->made);
}

typedef struct Request
{
	DefinitionId id;
	Analysis *analysis;
} Request;

static void
analyse_by_id(void *argument)
{
	Request *request = argument;
	Definition *definition = definition_by_id(request->id);

	if (definition != NULL)
		request->analysis = analyse_definition(definition);
}

Analysis *
analysis_for_reader(DefinitionId id, bool *blocked)
{
	uint64 key = hash_mix(id, GetUserId());
	Request request = {id, shelf_find(&analyses, key)};

	if (request.analysis != NULL && request.analysis->id == id &&
		analysis_is_current(request.analysis))
	{
		shelf_item_hold(&request.analysis->item);
		return request.analysis;
	}

	request.analysis = NULL;
	*blocked |= guard_was_blocked(guard_run(analyse_by_id, &request, GUARD_NO_CACHE));
	if (request.analysis != NULL)
		shelf_put(&analyses, key, &request.analysis->item, cachemgr.metadata_cache_size);
	return request.analysis;
}
