#include "postgres.h"

#include "storage/proc.h"

#include "common/guard.h"
#include "compat.h"
#include "planner/cheap.h"
#include "planner/compute.h"
#include "planner/parts.h"
#include "planner/paths.h"
#include "planner/turn.h"
#include "planner/vector_costs.h"
#include "store/admission.h"

/* A part's entry is filled once its misses have cost this share of the fill. */
#define FILL_COST_SHARE 0.25

/* About ten times as long as a plan of that cost takes from memory. */
#define FILL_BASE_MS 1000
#define FILL_MS_PER_COST 0.1

/* Entries change size, so they are given up for good only at this many times the cost. */
#define HOPELESS_FACTOR 4

/* In place of inputs, to tell a kept plan from the ordinary one that a stub may keep. */
#define OVER_ENTRIES ((Bytes){"entries", 7})

typedef struct PartFill
{
	Lookup *lookup;
	Snapshot snapshot;
	Standing standing;
} PartFill;

static void
estimate(void *argument)
{
	Lookup *lookup = argument;
	Plan *plan = compute_plan_only(lookup);

	if (plan != NULL)
		registry_set_estimates(lookup->entry_key.definition,
							   (Estimates){plan->plan_rows, plan->total_cost});
}

static double
rows_of(Lookup *lookup)
{
	DefinitionId id = lookup->entry_key.definition;

	if (lookup->feed.outcome == OUTCOME_HIT)
		return (double) lookup->feed.pin->entry->rows;
	if (registry_estimates(id).rows < 0)
		guard_run(estimate, lookup, GUARD_RELEASE_LOCKS);
	return registry_estimates(id).rows;
}

static void
fill(void *argument)
{
	PartFill *part = argument;

	compute_entry(part->lookup, part->snapshot, part->standing);
}

/* The planner may know little of what a definition's functions cost, and the reader pays. */
static int
fill_budget_ms(DefinitionId id)
{
	double budget = FILL_BASE_MS + registry_estimates(id).fill_cost * FILL_MS_PER_COST;

	return (int) Min(budget, StatementTimeout > 0 ? StatementTimeout / 4 + 1 : INT_MAX);
}

/* The definition may raise, or need a lock or a privilege, where the query would not. */
static bool
fill_part(Lookup *lookup, const PartsRequest *request)
{
	Lookup filling = *lookup;
	PartFill part = {&filling, request->snapshot};
	DefinitionId id = lookup->entry_key.definition;
	Outcome miss = lookup->feed.outcome;
	ErrorData *error;

	/* An earlier part of this statement may have been the same. */
	lookup_search(lookup, request->snapshot);
	if (lookup->feed.outcome != OUTCOME_HIT)
	{
		if (registry_add_missed_cost(id, request->plain->planTree->total_cost) <
			registry_estimates(id).fill_cost * FILL_COST_SHARE)
		{
			lookup->feed.outcome = MISS_COSTLY_FILL;
			return false;
		}
		if (!turn_take(lookup, lookup->match->definition->range_table, request->snapshot,
					   &part.standing))
			return lookup->feed.outcome == OUTCOME_HIT;
		/* First, so that a cancel counts as a failure. */
		admission_hold_back_long(&lookup->entry_key);
		error = guard_run_within(fill, &part, fill_budget_ms(id));
		if (error ? guard_was_blocked(error) || error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE
				  : filling.feed.outcome != MISS_NO_ROOM || part.standing == STANDING_UNPROVEN)
			admission_let_through(&lookup->entry_key);
		turn_give_up(lookup);
		miss = error ? MISS_FILL_FAILED : filling.feed.outcome;
		lookup_search(lookup, request->snapshot);
	}
	lookup->feed.outcome = miss;
	return lookup->feed.pin != NULL;
}

/* So that the executor checks privileges on them. One that is there twice would be audited twice.
 */
static void
add_replaced_relations(PlannedStmt *plan, const PlannedStmt *plain)
{
	List *unpaired = plan_relation_entries(plan);
	ListCell *cell;

	foreach(cell, plan_relation_entries(plain))
	{
		ListCell *twin = list_head(unpaired);

		while (twin != NULL && !relation_entries_ask_the_same(lfirst(twin), lfirst(cell)))
			twin = lnext(unpaired, twin);
		if (twin != NULL)
			unpaired = list_delete_cell(unpaired, twin);
		else
			plan_add_relation(plan, lfirst(cell));
	}
}

static PlannedStmt *
plan_with_entries(const PartsRequest *request, const PartStatistics *statistics)
{
	Handle *handle = request->handle;
	KeptPlan *kept = handle ? handle_kept_plan(handle, OVER_ENTRIES) : NULL;
	bool generic = handle != NULL && handle->is_generic;
	PlannedStmt *plan;

	if (kept != NULL)
		return kept->plan;
	plan = plan_rewritten(copyObject(request->statement->rewritten), request->text,
						  request->options, generic ? NULL : request->parameters, statistics);
	/* A condition that the entry has absorbed no longer prunes another table's partitions. */
	if (plan == NULL || !plan_is_covered(plan, request->plain))
		return NULL;
	plan->queryId = request->plain->queryId;
	add_replaced_relations(plan, request->plain);
	plan->relationOids = list_concat(plan->relationOids, request->plain->relationOids);
	if (generic)
		handle_keep_plan(handle, plan, 0, OVER_ENTRIES);
	return plan;
}

/* Unless a plan may stop early, it reads every row of its entries. */
static bool
reads_all(const Statement *statement)
{
	return !statement->query->limitCount && !statement->query->hasSubLinks;
}

/* Those that would have hit are not counted as anything. */
static PlannedStmt *
give_up(List *lookups, Outcome outcome)
{
	ListCell *cell;

	foreach(cell, lookups)
	{
		Feed *feed = &((Lookup *) lfirst(cell))->feed;

		if (feed->pin != NULL)
			store_unpin(feed->pin);
		if (outcome != OUTCOME_UNKNOWN || feed->outcome == OUTCOME_HIT)
			feed->outcome = outcome;
	}
	return NULL;
}

static PlannedStmt *
give_up_for_cost(const PartsRequest *request, List *lookups, Cost with_entries)
{
	bool hopeless = request->handle != NULL && !request->handle->is_stub &&
					with_entries > request->plain->planTree->total_cost * HOPELESS_FACTOR;
	ListCell *cell;

	/* An entry for other inputs may be far smaller. */
	foreach(cell, lookups)
		hopeless &= !((Lookup *) lfirst(cell))->feed.key->computes;
	if (hopeless)
		request->handle->is_cheap = true;
	if (hopeless && request->handle->shape != 0 && !request->statement->has_literal_twin)
		cheap_remember(request->handle->shape, with_entries);
	return give_up(lookups, BYPASS_COST);
}

static void
check_sort_privileges(void *match)
{
	if (!is_permitted(((Match *) match)->definition->range_table, NIL))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("the definition is not readable"));
}

/* Rows that are ranked by a column tell something about it, to a role that may not read it. */
static bool
is_readable(const PartsRequest *request)
{
	ListCell *cell;

	foreach(cell, request->statement->parts)
		if (((Match *) lfirst(cell))->shows_order &&
			guard_run(check_sort_privileges, lfirst(cell), GUARD_RELEASE_LOCKS) != NULL)
			return false;
	return is_permitted(plan_relation_entries(request->plain), request->statement->functions);
}

PlannedStmt *
parts_choose(const PartsRequest *request, List **lookups)
{
	Statement *statement = request->statement;
	PartStatistics *statistics = palloc(list_length(statement->parts) * sizeof(PartStatistics));
	Cost plain_cost = request->plain->planTree->total_cost;
	Outcome bypass = session_bypass(request->snapshot);
	Cost reading = 0;
	PlannedStmt *plan;
	ListCell *cell;

	*lookups = NIL;
	statement->was_served = false;
	foreach(cell, statement->parts)
	{
		*lookups = lappend(*lookups, lookup_make(lfirst(cell), NULL, request->parameters));
		/* An entry that is filled from others may be taken for exact. */
		((Lookup *) llast(*lookups))->may_be_stale &= request->on_miss != ON_MISS_GIVE_UP;
	}
	if (bypass == OUTCOME_UNKNOWN && !is_readable(request))
		bypass = BYPASS_PRIVILEGE;
	if (bypass != OUTCOME_UNKNOWN)
		return give_up(*lookups, bypass);

	foreach(cell, *lookups)
	{
		Lookup *lookup = lfirst(cell);
		PartStatistics *part = &statistics[foreach_current_index(cell)];

		if (lookup_evaluate(lookup))
			lookup_search(lookup, request->snapshot);
		if (lookup->feed.outcome != OUTCOME_HIT &&
			(!is_miss(lookup->feed.outcome) || request->on_miss == ON_MISS_GIVE_UP))
			return give_up(*lookups, OUTCOME_UNKNOWN);
		*part =
			(PartStatistics){lookup->match->definition,
							 lookup->feed.pin ? lookup->feed.pin->entry : NULL, rows_of(lookup)};
		if (part->rows < 0)
			return give_up(*lookups, MISS_FILL_FAILED);
		reading += stored_rows_cost(part->rows);
	}

	if (reading > plain_cost && reads_all(statement))
		return give_up_for_cost(request, *lookups, reading);
	if ((plan = plan_with_entries(request, statistics)) == NULL)
		return give_up(*lookups, BYPASS_COST);
	if (plan->planTree->total_cost > plain_cost)
		return give_up_for_cost(request, *lookups, plan->planTree->total_cost);

	foreach(cell, *lookups)
		if (request->on_miss == ON_MISS_FILL && ((Lookup *) lfirst(cell))->feed.pin == NULL &&
			!fill_part(lfirst(cell), request))
			return give_up(*lookups, OUTCOME_UNKNOWN);
	statement->was_served = true;
	return plan;
}
