#include "postgres.h"

#include "access/gin.h"
#include "access/relation.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "partitioning/partdesc.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "common/guard.h"
#include "common/hash.h"
#include "compat.h"
#include "planner/bindings.h"
#include "planner/lookup.h"
#include "scan/tally.h"
#include "store/chunks.h"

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
		if (function_aclcheck(lfirst_oid(cell), GetUserId()) != ACLCHECK_OK)
			return false;
	foreach(cell, range_table)
		if (!relation_entry_is_permitted(lfirst(cell)))
			return false;
	return true;
}

Lookup *
lookup_make(const Match *match, const QueryKey *key, ParamListInfo parameters)
{
	Lookup *lookup = palloc(sizeof(Lookup));

	*lookup =
		(Lookup){.feed.key = key ? key : match->definition->key,
				 .match = match,
				 .is_part = key == NULL,
				 /* Or the entry being filled would be older than it says. */
				 .may_be_stale = match->definition->may_be_stale && !store_is_filling_untracked(),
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
	else if (!key_evaluate(lookup->feed.key, lookup->key_parameters, lookup->may_be_stale,
						   &lookup->values))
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

/* An earlier statement may have taken a foreign server's snapshot, which lasts. */
static bool
may_be_newer_than_remote(const Entry *entry)
{
	TimestampTz started = GetCurrentTransactionStartTimestamp();

	return entry->is_untracked && GetCurrentStatementStartTimestamp() != started &&
		   entry->filled_at != started && entry->begun_at + entry->fill_microseconds > started;
}

/* It may be old, but never newer than the snapshot, nor from before a change of the schema. */
static Validity
check_within_staleness(const Entry *entry, Snapshot snapshot)
{
	if (entry_has_own_change(entry))
		return VALIDITY_OWN_CHANGE;
	if (store_is_stale(entry) || GetCurrentTimestamp() >= entry->expires_at)
		return VALIDITY_CHANGED;
	return horizon_is_seen(entry->extra, snapshot) && !may_be_newer_than_remote(entry)
			   ? VALIDITY_OK
			   : VALIDITY_UNSEEN_WRITER;
}

static void
note_stale(Lookup *lookup, Entry *entry)
{
	if (store_is_stale(entry))
		store_report_stale(entry);
	lookup->stale_dependencies = (Dependencies){0};
	depend_on_all(&lookup->stale_dependencies, &entry->dependencies);
	lookup->stale_microseconds = entry->fill_microseconds;
	lookup->reused_serial = entry->used_at != 0 ? entry->serial : 0;
}

void
lookup_search(Lookup *lookup, Snapshot snapshot)
{
	Pin *pin = store_find(&lookup->entry_key);
	Validity validity;

	lookup->feed.outcome = MISS_ABSENT;
	if (pin == NULL)
		return;
	validity = pin->entry->is_inexact ? VALIDITY_CHANGED
									  : validity_check(&pin->entry->dependencies, snapshot);
	if (validity != VALIDITY_OK && lookup->may_be_stale && pin->entry->expires_at != 0)
		validity = check_within_staleness(pin->entry, snapshot);
	lookup->feed.outcome = outcome_of_validity(validity);
	if (validity == VALIDITY_CHANGED)
		note_stale(lookup, pin->entry);
	if (validity == VALIDITY_OK && !store_verify(pin))
		lookup->feed.outcome = MISS_ABSENT;
	if (lookup->feed.outcome == OUTCOME_HIT)
		lookup->feed.pin = pin;
	else
		store_unpin(pin);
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
find_dependencies(Entry *model, const PlannedStmt *plan, const QueryKey *key)
{
	Dependencies *dependencies = &model->dependencies;
	const char *foreign = NULL;
	Hashes relations = {0};
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind != RTE_RELATION || rte->relkind == RELKIND_VIEW)
			continue;
		if (relation_refusal_unless_foreign(rte->relid, &foreign) != NULL ||
			(rte->relkind == RELKIND_PARTITIONED_TABLE && is_detaching(rte->relid)))
			return false;
		/* It has no rows of its own, but is locked for a write to any partition. */
		if (rte->relkind == RELKIND_PARTITIONED_TABLE)
			depend_on_schema(dependencies, rte->relid);
		else
			hashes_add(&relations, rte->relid);
	}
	hashes_sort(&relations);
	for (int i = 0; i < relations.count; i++)
		depend_on_rows(dependencies, (Oid) relations.items[i]);
	foreach(cell, key->row_types)
		depend_on_schema(dependencies, lfirst_oid(cell));
	foreach(cell, key->domains)
		depend_on_type(dependencies, lfirst_oid(cell));
	model->is_untracked = key->is_untracked || foreign != NULL;
	if (key->exposure.code || model->is_untracked)
		depend_on_catalog(dependencies, CATALOG_CODE);
	if (key->exposure.enums)
		depend_on_catalog(dependencies, CATALOG_ENUMS);
	if ((key->exposure.session & SESSION_IDENTITY) || model->is_untracked)
		depend_on_catalog(dependencies, CATALOG_ROLES);
	if (key->has_untracked_calls)
		depend_on_catalog(dependencies, CATALOG_ANY);
	return true;
}

static Validity
record_dependencies(const Lookup *lookup, Entry *model, Snapshot snapshot, LocalTick planned)
{
	Validity validity = validity_record(&model->dependencies, snapshot, planned);
	int64 staleness = lookup->match->definition->staleness;
	TransactionId newest = snapshot->xmax;
	Horizon horizon;

	if (staleness == 0)
		return validity;
	TransactionIdRetreat(newest);
	horizon = horizon_make(newest, snapshot);
	model->extra = memcpy(palloc(sizeof(horizon)), &horizon, model->extra_size = sizeof(horizon));
	model->is_inexact =
		model->is_untracked || (lookup->may_be_stale && lookup->feed.key->shows_clock);
	/* The clock, and a foreign server's snapshot, are those of the whole transaction. */
	model->filled_at = model->is_inexact || IsolationUsesXactSnapshot()
						   ? GetCurrentTransactionStartTimestamp()
						   : GetCurrentStatementStartTimestamp();
	model->expires_at = model->filled_at + staleness;
	if (validity == VALIDITY_UNSEEN_WRITER && lookup->may_be_stale)
	{
		model->is_inexact = true;
		validity = validity_record(&model->dependencies, NULL, planned);
	}
	return entry_has_own_change(model) ? VALIDITY_OWN_CHANGE : validity;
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
					 .estimates = {plan->planTree->plan_rows, plan->planTree->total_cost},
					 .claim = lookup->claim};
	Validity validity;

	/* With gin_fuzzy_search_limit, an index scan returns a random sample. */
	if (!find_dependencies(&fill.model, plan, key) ||
		(fill.model.is_untracked && !lookup->may_be_stale) || GinFuzzySearchLimit > 0)
	{
		lookup->feed.outcome = BYPASS_UNTRACKED;
		return false;
	}
	if ((validity = record_dependencies(lookup, &fill.model, snapshot, planned)) != VALIDITY_OK)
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
			store_note_hit(lookup->feed.pin->entry);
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
