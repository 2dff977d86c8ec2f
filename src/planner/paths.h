/* Calling PostgreSQL's planner, and the hooks by which it is offered the cache's paths. */
#ifndef CACHEMGR_PATHS_H
#define CACHEMGR_PATHS_H

#include "nodes/plannodes.h"

#include "planner/part_path.h"

/* A cursor option of our own: the plan is to read the heap even where a table is cached. */
#define CURSOR_OPT_NO_CACHE 0x40000000

/* The planner that was there before the cache. It scribbles on the query. */
extern PlannedStmt *plan_plainly(Query *query, const char *text, int options,
								 ParamListInfo parameters);

/*
 * For a query that the cache has rewritten, with `parts` if it has any. Where the statement as
 * written would not, planning it may raise or wait; the result is then NULL.
 */
extern PlannedStmt *plan_rewritten(Query *query, const char *text, int options,
								   ParamListInfo parameters, const PartStatistics *parts);

/* Whether every relation of the plan is among those of the other, and so is locked with them. */
extern bool plan_is_covered(const PlannedStmt *plan, const PlannedStmt *other);

/* Installs this module's hooks; call it before taking planner_hook. */
extern void paths_init(void);

#endif
