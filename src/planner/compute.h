/*
 * Computing a result in order to store it, from other definitions' entries where that is cheaper.
 */
#ifndef CACHEMGR_COMPUTE_H
#define CACHEMGR_COMPUTE_H

#include "tcop/dest.h"

#include "planner/lookup.h"

/* Called for each row, with the columns in the query's order. */
typedef struct RowSink
{
	void (*take)(struct RowSink *sink, TupleTableSlot *row);
} RowSink;

/*
 * The plan that should fill a definition with `query`, whose ordinary plan is `plain`. `sources`
 * gets the lookups of the entries that it reads.
 */
extern PlannedStmt *compute_from_entries(Query *query, DefinitionId filling, PlannedStmt *plain,
										 int options, Snapshot snapshot, List **sources);

/* Runs a definition that has just been analysed, from the tables alone. Returns its rows. */
extern int64 compute_plainly(const Analysis *definition, ParamListInfo parameters,
							 Snapshot snapshot, RowSink *sink);

/* These take an evaluated lookup with the definition's own key, and act as the current role. */

/* Stores the result if it can be shared. Returns its rows, or -1 if it was not computed. */
extern int64 compute_entry(Lookup *lookup, Snapshot snapshot, Standing standing);

/* NULL if the definition has to be analysed again. */
extern Plan *compute_plan_only(Lookup *lookup);

/* Runs a rewritten query with no result from the cache. Returns how many rows it gave the sink. */
extern int64 compute_query(Query *query, int options, Snapshot snapshot, RowSink *sink);

#endif
