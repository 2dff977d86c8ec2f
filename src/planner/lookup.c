#include "postgres.h"

#include "access/gin.h"
#include "access/relation.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "partitioning/partdesc.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"

#include "common/guard.h"
#include "common/hash.h"
#include "compat.h"
#include "planner/bindings.h"
#include "planner/lookup.h"
#include "scan/tally.h"
#include "store/admission.h"

Outcome
session_bypass(Snapshot snapshot)
{
	Outcome outcome = snapshot_bypass(snapshot);

	return outcome == OUTCOME_UNKNOWN && IsInParallelMode() ? BYPASS_CONTEXT : outcome;
}

bool
is_permitted(List *range_table, List *functions)
{
	ListCell *cell;

	foreach(cell, functions)
		if (pg_proc_aclcheck(lfirst_oid(cell), GetUserId(), ACL_EXECUTE) != ACLCHECK_OK)
			return false;
	return range_table_permitted(range_table);
}

Lookup *
lookup_make(const Match *match, const QueryKey *key, ParamListInfo parameters)
{
	Lookup *lookup = palloc(sizeof(Lookup));

	*lookup = (Lookup){.feed.key = key ? key : match->definition->key,
					   .match = match,
					   .is_part = key == NULL,
					   .query_parameters = parameters,
					   .key_parameters = parameters};
	return lookup;
}

static void
evaluate(void *argument)
{
	Lookup *lookup = argument;

	if (lookup->is_part && !(lookup->key_parameters =
								 bindings_evaluate(lookup->match->definition, lookup->match->pairs,
												   lookup->query_parameters)))
		lookup->feed.outcome = BYPASS_OTHER_VALUE;
	else if (!key_evaluate(lookup->feed.key, lookup->key_parameters, &lookup->values))
		lookup->feed.outcome = BYPASS_INPUT;
}

bool
lookup_evaluate(Lookup *lookup)
{
	const QueryKey *key = lookup->feed.key;
	StringInfo values = &lookup->values.bytes;
	bool may_lock = key->runs_user_code || (lookup->is_part && lookup->match->pairs != NIL);

	lookup->feed.outcome = OUTCOME_UNKNOWN;
	/* An input may raise where the query would not: under a CASE, or over no rows. */
	if (!key->may_raise &&
		!(lookup->is_part && bindings_may_raise(lookup->match->definition, lookup->match->pairs)))
		evaluate(lookup);
	else if (guard_run(evaluate, lookup,
					   GUARD_KEEP_LOCKS | GUARD_KEEP_MESSAGES | GUARD_NO_CACHE |
						   (may_lock ? 0 : GUARD_LOCKS_NOTHING)) != NULL)
		lookup->feed.outcome = BYPASS_INPUT;
	if (lookup->feed.outcome != OUTCOME_UNKNOWN)
		return false;

	lookup->entry_key = (EntryKey){lookup->match->definition->id,
								   hash_mix_bytes(key->form_hash, values->data, values->len),
								   {key->form, key->form_length},
								   {values->data, values->len}};
	return true;
}

bool
lookup_unchanged(const Lookup *lookup)
{
	Lookup again = *lookup;

	return lookup_evaluate(&again) && bytes_equal(again.entry_key.inputs, lookup->entry_key.inputs);
}

void
lookup_search(Lookup *lookup, Snapshot snapshot)
{
	Pin *pin = store_find(&lookup->entry_key);

	lookup->feed.outcome =
		pin ? outcome_of_validity(validity_check(&pin->entry->dependencies, snapshot))
			: MISS_ABSENT;
	if (lookup->feed.outcome == MISS_STALE)
		store_report_stale(pin->entry);
	if (lookup->feed.outcome == OUTCOME_HIT)
		lookup->feed.pin = pin;
	else if (pin != NULL)
		store_unpin(pin);
}

bool
lookup_admit(Lookup *lookup, Standing *standing)
{
	Admission admission = admission_request(&lookup->entry_key);

	*standing = admission == ADMIT_PROVEN ? STANDING_PROVEN : STANDING_UNPROVEN;
	if (admission == REJECT_NEVER_REUSED)
		lookup->feed.outcome = MISS_NEVER_REUSED;
	else if (admission == REJECT_HELD_BACK)
		lookup->feed.outcome = MISS_NO_ROOM;
	return admission == ADMIT_PROVEN || admission == ADMIT_UNPROVEN;
}

/* Until DETACH CONCURRENTLY is over, which partitions there are depends on the snapshot. */
static bool
is_detaching(Oid partitioned)
{
	Relation table = relation_open(partitioned, NoLock);
	bool detaching = RelationGetPartitionDesc(table, false)->detached_exist;

	relation_close(table, NoLock);
	return detaching;
}

/* The plan, unlike the query, lists the partitions that it reads. */
static bool
find_dependencies(Dependencies *dependencies, const PlannedStmt *plan, const QueryKey *key)
{
	Hashes relations = {0};
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind != RTE_RELATION || rte->relkind == RELKIND_VIEW)
			continue;
		if (relation_refusal(rte->relid) != NULL ||
			(rte->relkind == RELKIND_PARTITIONED_TABLE && is_detaching(rte->relid)))
			return false;
		hashes_add(&relations, rte->relid);
	}
	hashes_sort(&relations);
	for (int i = 0; i < relations.count; i++)
		depend_on_rows(dependencies, (Oid) relations.items[i]);
	foreach(cell, key->row_types)
		depend_on_schema(dependencies, lfirst_oid(cell));
	foreach(cell, key->domains)
		depend_on_type(dependencies, lfirst_oid(cell));
	if (key->exposure.code)
		depend_on_catalog(dependencies, CATALOG_CODE);
	if (key->exposure.enums)
		depend_on_catalog(dependencies, CATALOG_ENUMS);
	if (key->exposure.session & SESSION_IDENTITY)
		depend_on_catalog(dependencies, CATALOG_ROLES);
	return true;
}

static void
bind_definition(void *argument)
{
	Lookup *lookup = argument;

	lookup->key_parameters = bindings_evaluate(lookup->match->definition, lookup->match->pairs,
											   lookup->query_parameters);
}

/* What refresh_query and verify_cache need in order to compute this entry again. */
static Bytes
stored_parameters(const Lookup *lookup)
{
	Lookup bound = *lookup;
	Size size;
	char *bytes;
	char *cursor;

	if (lookup->match->definition->parsed.nparameters == 0 ||
		(lookup->feed.key != lookup->match->definition->key &&
		 guard_run(bind_definition, &bound, GUARD_NO_CACHE) != NULL) ||
		bound.key_parameters == NULL)
		return (Bytes){0};
	size = EstimateParamListSpace(bound.key_parameters);
	cursor = bytes = palloc(size);
	SerializeParamList(bound.key_parameters, &cursor);
	return (Bytes){bytes, (int) size};
}

bool
lookup_begin_fill(Lookup *lookup, PlannedStmt *plan, LocalTick planned, Snapshot snapshot,
				  Standing standing)
{
	const QueryKey *key = lookup->feed.key;
	FillPlan fill = {.model = {.key = lookup->entry_key,
							   .ncolumns = key->ncolumns,
							   .private_to = key->is_personal ? GetUserId() : InvalidOid},
					 .standing = standing,
					 .session = key->exposure.session,
					 .columns = key->columns,
					 .row_limit = key->row_limit,
					 .estimates = {plan->planTree->plan_rows, plan->planTree->total_cost}};
	Validity validity;

	/* With the second of these, an index scan returns a random sample. */
	if (!find_dependencies(&fill.model.dependencies, plan, key) || GinFuzzySearchLimit > 0)
	{
		lookup->feed.outcome = BYPASS_UNTRACKED;
		return false;
	}
	if ((validity = validity_record(&fill.model.dependencies, snapshot, planned)) != VALIDITY_OK)
	{
		lookup->feed.outcome = outcome_of_validity(validity);
		return false;
	}
	fill.model.parameters = stored_parameters(lookup);
	lookup->feed.fill = fill_begin(&fill);
	return true;
}

static bool
is_first_of_definition(List *lookups, int index)
{
	for (int i = 0; i < index; i++)
		if (((Lookup *) list_nth(lookups, i))->match->definition->id ==
			((Lookup *) list_nth(lookups, index))->match->definition->id)
			return false;
	return true;
}

void
lookups_count(List *lookups, EState *statement)
{
	uint32 counted = 0;

	for (int i = 0; i < list_length(lookups); i++)
	{
		Lookup *lookup = list_nth(lookups, i);
		Outcome outcome = lookup->feed.outcome;
		Counter counter = outcome_counter(outcome);
		DefinitionId id = lookup->match->definition->id;

		if (outcome == OUTCOME_HIT)
			store_note_use(lookup->feed.pin->entry);
		if (outcome == OUTCOME_UNKNOWN || !is_first_of_definition(lookups, i))
			continue;
		if (outcome == OUTCOME_HIT)
			registry_count_hit(id, lookup->feed.pin->entry->fill_microseconds);
		else
			registry_count_miss(id, counter, outcome, outcome_reason(outcome));
		if (!(counted & (1 << counter)))
			tally_count_for_server(statement, counter);
		counted |= 1 << counter;
	}
}

void
lookups_connect(List *lookups, QueryDesc *query)
{
	Feed **feeds = palloc(list_length(lookups) * sizeof(Feed *));

	for (int i = 0; i < list_length(lookups); i++)
		feeds[i] = &((Lookup *) list_nth(lookups, i))->feed;
	cache_scan_connect(query, feeds);
}
