/* What became of a statement that matched a definition, and how that is put to a user. */
#ifndef CACHEMGR_OUTCOME_H
#define CACHEMGR_OUTCOME_H

#include "store/counters.h"
#include "validity/validity.h"

typedef enum Outcome
{
	OUTCOME_UNKNOWN,
	OUTCOME_HIT,

	MISS_ABSENT,
	MISS_STALE,
	MISS_NEVER_REUSED,
	MISS_NO_ROOM,
	MISS_COSTLY_FILL,
	MISS_FILL_FAILED,
	MISS_PAGES_CHANGED,
	MISS_CHANGING,
	MISS_BEING_FILLED,

	BYPASS_DISABLED,
	BYPASS_NO_MEMORY,
	BYPASS_STANDBY,
	BYPASS_SERIALIZABLE,
	BYPASS_CONTEXT,
	BYPASS_CURSOR,
	BYPASS_OWN_CHANGE,
	BYPASS_SNAPSHOT,
	BYPASS_PRIVILEGE,
	BYPASS_INPUT,
	BYPASS_OTHER_VALUE,
	BYPASS_UNTRACKED,
	BYPASS_SESSION_CHANGED,
	BYPASS_COST
} Outcome;

static inline bool
is_miss(Outcome outcome)
{
	return outcome >= MISS_ABSENT && outcome < BYPASS_DISABLED;
}

static inline Counter
outcome_counter(Outcome outcome)
{
	return outcome == OUTCOME_HIT ? COUNTER_HITS
		   : is_miss(outcome)	  ? COUNTER_MISSES
								  : COUNTER_BYPASSES;
}

/* "hit", "miss" or "bypass". */
extern const char *outcome_name(Outcome outcome);

/* NULL for OUTCOME_UNKNOWN. */
extern const char *outcome_reason(Outcome outcome);

extern Outcome outcome_of_validity(Validity validity);

/* OUTCOME_UNKNOWN, or why this session can neither read nor fill under the snapshot. */
extern Outcome snapshot_bypass(Snapshot snapshot);

#endif
