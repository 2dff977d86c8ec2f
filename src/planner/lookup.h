/* One execution's search for one entry: from a key and a snapshot to a hit, a fill or neither. */
#ifndef CACHEMGR_LOOKUP_H
#define CACHEMGR_LOOKUP_H

#include "planner/match.h"
#include "scan/cache_scan.h"

typedef struct Lookup
{
	Feed feed; /* has the key and the outcome */
	const Match *match;
	bool is_part; /* the key is the definition's, and the match gives its parameters */
	bool may_be_stale;
	ParamListInfo query_parameters;

	ParamListInfo key_parameters;
	KeyValues values;
	EntryKey entry_key;

	/* Of a stale entry that it found. */
	Dependencies stale_dependencies;
	int64 stale_microseconds;
	uint64 reused_serial; /* its serial, if it had a hit */

	Pin *claim; /* to fill, if it has that */
} Lookup;

/* As snapshot_bypass, for results, which cannot be looked up in parallel mode either. */
extern Outcome session_bypass(Snapshot snapshot);

/* Whether the current role has every privilege that these may need. Does not raise. */
extern bool is_permitted(List *range_table, List *functions);

/* `key` is the statement's own if the match is of the whole, and NULL for a part. */
extern Lookup *lookup_make(const Match *match, const QueryKey *key, ParamListInfo parameters);

/* Finds the values of the inputs. Never raises; on failure sets the outcome. */
extern bool lookup_evaluate(Lookup *lookup);

/* Sets the outcome of an evaluated lookup, and pins the entry on a hit. */
extern void lookup_search(Lookup *lookup, Snapshot snapshot);

/* Whether the inputs and settings still have the values that they were evaluated to. */
extern bool lookup_unchanged(const Lookup *lookup);

/*
 * Begins a fill from a plan of the query with its inputs applied, made at `planned` from a
 * current key. If its result could not be shared, sets the outcome and returns false.
 */
extern bool lookup_begin_fill(Lookup *lookup, PlannedStmt *plan, LocalTick planned,
							  Snapshot snapshot, Standing standing);

/* Counts one statement's lookups, once for each definition and once for the server. */
extern void lookups_count(List *lookups, EState *statement);

/* Gives the plan's CacheScans their lookups, which are numbered as in the list. */
extern void lookups_connect(List *lookups, QueryDesc *query);

#endif
