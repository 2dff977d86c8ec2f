#include "postgres.h"

#include "miscadmin.h"

#include "common/guard.h"
#include "common/settings.h"
#include "scan/outcome.h"

static const char *const reasons[] = {
	[OUTCOME_HIT] = "a fresh entry has the rows",
	[MISS_ABSENT] = "there is no entry yet for these parameters and settings",
	[MISS_STALE] = "the data or the schema changed since the entry was filled",
	[MISS_NEVER_REUSED] = "its entries are not being reused, so only a repeated request fills one",
	[MISS_NO_ROOM] =
		"the result did not fit in cachemgr.max_memory or max_disk, or could not be computed",
	[MISS_COSTLY_FILL] =
		"filling the entry would cost far more than this query; refresh_query fills it",
	[MISS_FILL_FAILED] = "the definition could not be computed on this reader's behalf",
	[MISS_PAGES_CHANGED] = "every page that the scan read had changed, or was not stored",
	[MISS_CHANGING] =
		"the data changes faster than the result is reused, so it is not being filled",
	[MISS_BEING_FILLED] = "another session is filling the entry",
	[BYPASS_DISABLED] = "cachemgr.enabled is off",
	[BYPASS_NO_MEMORY] = "cachemgr.max_memory is 0",
	[BYPASS_STANDBY] = "the standby has replayed more of the log than the cache has read yet",
	[BYPASS_SERIALIZABLE] = "a SERIALIZABLE transaction has to read the tables themselves",
	[BYPASS_CONTEXT] =
		"the cache is not used in parallel operations, inside an input, or under special snapshots",
	[BYPASS_CURSOR] = "the cursor can scroll",
	[BYPASS_OWN_CHANGE] =
		"this transaction has itself written or altered something that the query reads",
	[BYPASS_SNAPSHOT] =
		"another transaction has changed something that the query reads, and this snapshot does not see that yet",
	[BYPASS_PRIVILEGE] = "the role lacks a privilege that the query may need",
	[BYPASS_INPUT] =
		"a parameter has no value, or an expression that the result depends on raised an error",
	[BYPASS_OTHER_VALUE] = "the query's values do not fit the definition's parameters",
	[BYPASS_UNTRACKED] =
		"a partition is foreign or is being detached, or gin_fuzzy_search_limit is set",
	[BYPASS_SESSION_CHANGED] = "a setting or the role changed while the statement was open",
	[BYPASS_COST] = "the ordinary plan is cheaper than reading the entry",
};

const char *
outcome_name(Outcome outcome)
{
	return outcome == OUTCOME_HIT ? "hit" : is_miss(outcome) ? "miss" : "bypass";
}

const char *
outcome_reason(Outcome outcome)
{
	return reasons[outcome];
}

Outcome
outcome_of_validity(Validity validity)
{
	static const Outcome outcomes[] = {[VALIDITY_OK] = OUTCOME_HIT,
									   [VALIDITY_CHANGED] = MISS_STALE,
									   [VALIDITY_UNSEEN_WRITER] = BYPASS_SNAPSHOT,
									   [VALIDITY_OWN_CHANGE] = BYPASS_OWN_CHANGE};

	return outcomes[validity];
}

Outcome
snapshot_bypass(Snapshot snapshot)
{
	if (!cachemgr.enabled)
		return BYPASS_DISABLED;
	if (cachemgr.max_memory_kb == 0)
		return BYPASS_NO_MEMORY;
	if (IsolationIsSerializable())
		return BYPASS_SERIALIZABLE;
	if (snapshot->snapshot_type != SNAPSHOT_MVCC || IsBinaryUpgrade || guard_forbids_cache())
		return BYPASS_CONTEXT;
	return validity_catch_up() ? OUTCOME_UNKNOWN : BYPASS_STANDBY;
}
