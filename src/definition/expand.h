/*
 * Set-returning SQL functions in FROM. The planner replaces them with their bodies, which never
 * reach its hook on their own, so they are replaced here first, by the planner's own rules.
 */
#ifndef CACHEMGR_EXPAND_H
#define CACHEMGR_EXPAND_H

#include "nodes/pathnodes.h"

/* The range table entries of one kind, from all of a query's levels; see relation_entry. */
extern List *query_range_table(Query *query, RTEKind kind);

/* The function of a range table entry that might be expanded, or InvalidOid. */
extern Oid expandable_function(const RangeTblEntry *rte);

/* In place. The result has what a plan of the query must then depend on. May raise. */
extern PlannerGlobal *expand_functions(Query *query);

#endif
