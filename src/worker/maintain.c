/* What the worker does for one entry, and when. */
#include "postgres.h"

#include "access/table.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "planner/compute.h"
#include "planner/turn.h"
#include "planner/visit.h"
#include "scan/range.h"
#include "worker/worker.h"

/* A table counts as quiet after this long. So long does a result wait that is quick to fill. */
#define QUIET_MILLISECONDS 1000
#define SLOW_FILL_MICROSECONDS 5000
#define SETTLE_MILLISECONDS 100

/*
 * Under steady writes, a table is kept up only while its readers keep coming at their usual pace.
 */
#define LEAST_PACE_MILLISECONDS 1000
#define PASS_MILLISECONDS 100

/* DDL waits for the worker's lock at most about this long. */
#define SLICE_MILLISECONDS 20

static uint64
generation_of(const Entry *entry)
{
	return entry->kind == ENTRY_TABLE ? cached_table_generation(entry)
									  : validity_generation(&entry->dependencies);
}

static bool
is_being_read(const Entry *table, TimestampTz now)
{
	return now - table->used_at <
		   2 * Max(table->use_interval, LEAST_PACE_MILLISECONDS * INT64CONST(1000));
}

bool
entry_is_due(Entry *entry, TimestampTz now)
{
	Upkeep *upkeep = &entry->upkeep;
	uint64 generation = generation_of(entry);
	bool is_quiet;

	if (generation != upkeep->generation || upkeep->changed_at == 0)
	{
		upkeep->generation = generation;
		upkeep->changed_at = now;
	}
	is_quiet = TimestampDifferenceExceeds(upkeep->changed_at, now, QUIET_MILLISECONDS);
	if (entry->kind == ENTRY_TABLE)
		return upkeep->done_for != generation + 1 && !validity_changed(&entry->dependencies) &&
			   (is_quiet || (is_being_read(entry, now) && now >= upkeep->not_before));
	if (upkeep->done_for != 0)
		return false;
	/* One that may be old is replaced while it still serves. */
	if (entry->expires_at != 0)
		return (entry->is_inexact || validity_changed(&entry->dependencies)) &&
			   now > entry->expires_at -
						 Min(entry->fill_microseconds * 2 + SETTLE_MILLISECONDS * 2000,
							 (entry->expires_at - entry->filled_at) / 4);
	return validity_changed(&entry->dependencies) &&
		   (is_quiet || (entry->fill_microseconds > SLOW_FILL_MICROSECONDS &&
						 TimestampDifferenceExceeds(upkeep->changed_at, now, SETTLE_MILLISECONDS)));
}

static void
refill_range(CachedTable *table, uint32 number)
{
	RangeVisit range = range_find(table, number);

	range_judge(table, &range);
	if (range.ngood < range.npages)
		range_fill_unless_claimed(table, &range);
}

void
maintain_table(Entry *entry)
{
	Upkeep *upkeep = &entry->upkeep;
	TimestampTz started = GetCurrentTimestamp();
	uint64 generation = generation_of(entry);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr range", ALLOCSET_DEFAULT_SIZES);
	Relation relation;
	CachedTable *table;

	/* If anything below fails, it is not tried again until the table changes. */
	upkeep->done_for = generation + 1;
	upkeep->not_before = TimestampTzPlusMilliseconds(started, PASS_MILLISECONDS);
	if ((relation = try_table_open(layout_of(entry)->relation, AccessShareLock)) == NULL)
		return;
	table = cached_table_create(relation, RegisterSnapshot(GetLatestSnapshot()));
	cached_table_open(table, entry->key.definition, NIL, TABLE_LOOK);
	if (upkeep->next_range == 0)
		upkeep->pass_began_for = generation;

	while (table->view.entry == entry && table->may_fill &&
		   upkeep->next_range < range_count(&table->view) &&
		   !TimestampDifferenceExceeds(started, GetCurrentTimestamp(), SLICE_MILLISECONDS))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		refill_range(table, upkeep->next_range++);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	if (table->view.entry == entry && table->may_fill &&
		upkeep->next_range < range_count(&table->view))
		upkeep->done_for = upkeep->not_before = 0;
	else
	{
		upkeep->next_range = 0;
		upkeep->done_for = upkeep->pass_began_for + 1;
	}
	UnregisterSnapshot(table->snapshot);
	table_close(relation, NoLock);
}

/* Only if the definition's own role and settings come to the same key, so that it replaces this. */
void
maintain_result(Entry *entry)
{
	Definition *definition = definition_by_id(entry->key.definition);
	char *stored = (char *) entry->parameters.data;
	ParamListInfo parameters;
	Standing standing;
	Lookup *lookup;
	Visit *visit;

	entry->upkeep.done_for = 1;
	if (definition == NULL ||
		(entry->parameters.length > 0 && validity_schema_changed(&entry->dependencies)))
		return;
	visit = visit_begin(definition, true);
	parameters = entry->parameters.length > 0 ? RestoreParamList(&stored)
											  : sample_parameters(&visit->match.definition->parsed);
	lookup = parameters != NULL && session_bypass(visit->snapshot) == OUTCOME_UNKNOWN
				 ? visit_lookup(visit, parameters)
				 : NULL;
	if (lookup != NULL && bytes_equal(lookup->entry_key.inputs, entry->key.inputs) &&
		bytes_equal(lookup->entry_key.form, entry->key.form))
	{
		lookup_search(lookup, visit->snapshot);
		if ((lookup->feed.pin != NULL && lookup->feed.pin->entry == entry) ||
			(is_miss(lookup->feed.outcome) &&
			 turn_take(lookup, visit->match.definition->range_table, visit->snapshot, &standing)))
			compute_entry(lookup, visit->snapshot, STANDING_PROVEN);
	}
	visit_end(visit);
}
