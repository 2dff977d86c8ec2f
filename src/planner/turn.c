#include "postgres.h"

#include "catalog/pg_class.h"
#include "storage/proc.h"
#include "utils/timestamp.h"

#include "common/hash.h"
#include "planner/turn.h"
#include "store/admission.h"

/* For a filler that is getting on with it, however long its result usually takes. */
#define WAIT_MILLISECONDS 10000

/* A look, a wait, a wait for whoever took over from a filler that failed, and a last look. */
#define MAX_ATTEMPTS 4

/* However often the data used to change, it is worth another fill after this long. */
#define CALM_MILLISECONDS 1000

/* Only those who find the same changes can use each other's result. */
static Dependencies
dependencies_of(const Lookup *lookup, List *range_table)
{
	Dependencies dependencies = {0};
	ListCell *cell;

	if (lookup->stale_dependencies.count > 0)
		return lookup->stale_dependencies;
	foreach(cell, range_table)
		if (lfirst_node(RangeTblEntry, cell)->relkind != RELKIND_VIEW)
			depend_on_rows(&dependencies, lfirst_node(RangeTblEntry, cell)->relid);
	return dependencies;
}

static bool
admit(Lookup *lookup, const Dependencies *dependencies, uint64 generation, Standing *standing)
{
	Admission admission;

	if (!lookup->may_be_stale &&
		admission_is_futile(&lookup->entry_key, generation, lookup->reused_serial) &&
		!TimestampDifferenceExceeds(validity_last_change(dependencies), GetCurrentTimestamp(),
									CALM_MILLISECONDS))
	{
		lookup->feed.outcome = MISS_CHANGING;
		return false;
	}
	admission = admission_request(&lookup->entry_key);
	*standing = admission == ADMIT_PROVEN ? STANDING_PROVEN : STANDING_UNPROVEN;
	if (admission == REJECT_NEVER_REUSED)
		lookup->feed.outcome = MISS_NEVER_REUSED;
	else if (admission == REJECT_HELD_BACK)
		lookup->feed.outcome = MISS_NO_ROOM;
	return admission == ADMIT_PROVEN || admission == ADMIT_UNPROVEN;
}

static TimestampTz
deadline_for(const Lookup *lookup)
{
	int64 milliseconds = Max(WAIT_MILLISECONDS, lookup->stale_microseconds * 2 / 1000);

	return TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		StatementTimeout > 0 ? Min(milliseconds, StatementTimeout / 3) : milliseconds);
}

/* False if it has ended in a hit, or somebody else still has the claim. */
static bool
claim(Lookup *lookup, const EntryKey *key, Dependencies *dependencies, Snapshot snapshot)
{
	TimestampTz deadline = 0;

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++)
	{
		lookup->claim = store_claim(key, deadline);
		/* The last to have it may have finished since this reader looked. */
		lookup_search(lookup, snapshot);
		if (lookup->claim != NULL || !is_miss(lookup->feed.outcome))
			return is_miss(lookup->feed.outcome);
		if (attempt == 0 && validity_record(dependencies, lookup->may_be_stale ? NULL : snapshot,
											validity_now()) == VALIDITY_OK)
			deadline = deadline_for(lookup);
	}
	lookup->feed.outcome = MISS_BEING_FILLED;
	return false;
}

bool
turn_take(Lookup *lookup, List *range_table, Snapshot snapshot, Standing *standing)
{
	Dependencies dependencies = dependencies_of(lookup, range_table);
	uint64 generation = validity_generation(&dependencies);

	EntryKey key = lookup->entry_key;

	key.hash = hash_mix(key.hash, lookup->may_be_stale ? 0 : generation);
	if (claim(lookup, &key, &dependencies, snapshot) &&
		admit(lookup, &dependencies, generation, standing))
		return true;
	turn_give_up(lookup);
	return false;
}

void
turn_give_up(Lookup *lookup)
{
	if (lookup->claim != NULL)
		store_unpin(lookup->claim);
}
