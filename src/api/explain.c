/* explain_cache: what the planner and the executor would decide, without filling or counting. */
#include "postgres.h"

#include "access/table.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "api/api.h"
#include "canon/input.h"
#include "definition/index.h"
#include "planner/parts.h"
#include "planner/paths.h"
#include "planner/vector_paths.h"
#include "planner/visit.h"
#include "scan/cached_table.h"
#include "scan/table_scan.h"

PG_FUNCTION_INFO_V1(cachemgr_explain_cache);

typedef struct Report
{
	ReturnSetInfo *result;
	Hashes named;
	int rows;
	bool has_hit;
} Report;

static void
report(Report *out, const char *name, const char *outcome, const char *reason)
{
	Datum values[] = {name ? CStringGetTextDatum(name) : 0, CStringGetTextDatum(outcome),
					  CStringGetTextDatum(reason)};

	tuplestore_putvalues(out->result->setResult, out->result->setDesc, values,
						 (bool[]){name == NULL, false, false});
	out->rows++;
}

static void
report_lookup(Report *out, const Lookup *lookup)
{
	Outcome outcome = lookup->feed.outcome;
	const char *reason = outcome_reason(outcome);

	if (outcome == OUTCOME_UNKNOWN)
		reason = "another part of the query cannot be read from the cache";
	else if (outcome == OUTCOME_HIT && lookup->is_part)
		reason = "a fresh entry has rows that the query, or a part of it, can be computed from";
	report(out, lookup->match->definition->name, outcome_name(outcome), reason);
	hashes_add(&out->named, lookup->match->definition->id);
	out->has_hit |= outcome == OUTCOME_HIT;
}

static List *
decide(Statement *statement, const char *text, ParamListInfo parameters)
{
	Snapshot snapshot = GetActiveSnapshot();
	List *lookups;

	if (statement->key != NULL)
	{
		Lookup *lookup = lookup_make(&statement->whole, statement->key, parameters);

		lookup->feed.outcome = session_bypass(snapshot);
		if (lookup->feed.outcome == OUTCOME_UNKNOWN && lookup_evaluate(lookup))
			lookup_search(lookup, snapshot);
		return list_make1(lookup);
	}
	parts_choose(&(PartsRequest){statement,
								 plan_plainly(copyObject(statement->query), text,
											  CURSOR_OPT_PARALLEL_OK, parameters),
								 NULL, text, CURSOR_OPT_PARALLEL_OK, parameters, snapshot,
								 ON_MISS_PRETEND},
				 &lookups);
	return lookups;
}

static void
report_table(Report *out, const CustomScan *scan, Oid oid)
{
	Relation relation = table_open(oid, NoLock);
	CachedTable *table = cached_table_create(relation, GetActiveSnapshot());
	Outcome outcome = cached_table_open(table, table_scan_definition(scan), NIL, TABLE_LOOK);

	report(out, strVal(list_nth(scan->custom_private, TABLE_NAME)), outcome_name(outcome),
		   outcome == OUTCOME_HIT
			   ? "the table is cached; pages that have changed are read from the heap"
			   : outcome_reason(outcome));
	hashes_add(&out->named, table_scan_definition(scan));
	hashes_sort(&out->named);
	if (table->pin != NULL)
		store_unpin(table->pin);
	table_close(relation, NoLock);
}

/* For each definition, the first of its tables that the ordinary plan scans. */
static void
report_tables(Report *out, Query *query, const char *text, ParamListInfo parameters)
{
	List *scans = NIL;
	ListCell *cell;

	if (!registry_gate_open(GATE_OF_ANY_TABLE))
		return;
	planned_table_scans = &scans;
	PG_TRY();
	{
		plan_plainly(copyObject(query), text, CURSOR_OPT_PARALLEL_OK, parameters);
	}
	PG_FINALLY();
	{
		planned_table_scans = NULL;
	}
	PG_END_TRY();
	hashes_sort(&out->named);
	foreach(cell, scans)
		if (!hashes_contain(&out->named, table_scan_definition(linitial(lfirst(cell)))))
			report_table(out, linitial(lfirst(cell)), linitial_oid(lsecond(lfirst(cell))));
}

static const char *
why_not(Query *query, const Definition *definition, bool another_is_used)
{
	bool blocked = false;
	Analysis *analysis = analysis_for_reader(definition->id, &blocked);
	const char *reason;

	if (analysis == NULL)
		return blocked ? "a relation that the definition reads is locked"
					   : "the definition is broken; cachemgr_entries says why";
	if (is_table_kind(analysis->kind))
		return another_is_used
				   ? "a cached result or another table serves the query"
				   : "an index serves the query better, or it needs a column that is not cached";
	if (analysis->key == NULL)
		return psprintf("the definition cannot be cached for this role: %s",
						analysis->canon->refusal);
	if (analysis->key->is_untracked && !analysis->may_be_stale)
		return "its max_staleness is for another role";
	if ((reason = match_mismatch(query, analysis)) != NULL)
		return reason;
	return another_is_used
			   ? "another definition fits at least as well"
			   : "an index serves the query better, or too many definitions look like this one";
}

Datum
cachemgr_explain_cache(PG_FUNCTION_ARGS)
{
	char *text = required_text(fcinfo, 0, "query");
	Report out = {(ReturnSetInfo *) fcinfo->resultinfo};
	ParamListInfo parameters = NULL;
	Analysis *query;
	Statement *statement;
	Query *bound;
	ListCell *cell;

	api_enter(false);
	query = analyse_text(text, false);
	require_privileges(query);
	if (!PG_ARGISNULL(1))
		parameters = parameters_from_text(&query->parsed, PG_GETARG_ARRAYTYPE_P(1));
	InitMaterializedSRF(fcinfo, 0);

	if ((statement = statement_for(query->query, text, parameters)) != NULL)
		foreach(cell, decide(statement, text, parameters))
		{
			report_lookup(&out, lfirst(cell));
			if (((Lookup *) lfirst(cell))->feed.pin != NULL)
				store_unpin(((Lookup *) lfirst(cell))->feed.pin);
		}
	if (!out.has_hit)
		report_tables(&out, query->query, text, parameters);
	if (out.rows == 0 && query->canon->refusal != NULL)
	{
		report(&out, NULL, "refused", query->canon->refusal);
		return (Datum) 0;
	}

	hashes_sort(&out.named);
	bound = (Query *) bind_parameters((Node *) query->query, parameters, true);
	foreach(cell, definitions_reading(query->range_table))
	{
		Definition *definition = lfirst(cell);
		MemoryContext caller;

		if (hashes_contain(&out.named, definition->id) || !may_see_details(definition))
			continue;
		caller = MemoryContextSwitchTo(AllocSetContextCreate(
			CurrentMemoryContext, "cachemgr explain", ALLOCSET_DEFAULT_SIZES));
		report(&out, definition->name, "no match", why_not(bound, definition, out.named.count > 0));
		MemoryContextDelete(MemoryContextSwitchTo(caller));
	}
	if (out.rows == 0)
		report(&out, NULL, "no match",
			   "no definition that you can see fits the query; cache_query makes one");
	return (Datum) 0;
}
