/*
 * Letting PostgreSQL plan a statement in which entries are relations, with their true statistics.
 */
#ifndef CACHEMGR_PATHS_H
#define CACHEMGR_PATHS_H

#include "nodes/plannodes.h"

#include "definition/analysis.h"
#include "store/store.h"

typedef struct PartStatistics
{
	const Analysis *definition;
	const Entry *entry; /* NULL if there is none yet */
	double rows;
} PartStatistics;

/* A relation with the query's columns, in the order in which they are stored. */
extern RangeTblEntry *stored_relation(const char *name, const Query *query, const QueryKey *key);

/* The relation that stands for part `number` of a statement. */
extern RangeTblEntry *part_relation(const Analysis *definition, int number);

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
