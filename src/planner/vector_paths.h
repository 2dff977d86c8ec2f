/* Paths for cached tables, and for vectorized work on top of anything that is cached. */
#ifndef CACHEMGR_VECTOR_PATHS_H
#define CACHEMGR_VECTOR_PATHS_H

#include "nodes/pathnodes.h"

/* `options` are the statement's cursor options. */
extern void add_table_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte, int options);

/* While this is set, each table scan that is planned adds a list of its CustomScan and its OID. */
extern List **planned_table_scans;

extern void add_vector_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
								  RelOptInfo *inner, JoinType kind, JoinPathExtraData *extra);

extern void add_vector_agg_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
								 GroupPathExtraData *extra);
extern void add_vector_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output);
extern void add_vector_top_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output);

/* Where the targets that SortGroupClauses refer to are among a path's columns, from 0. */
extern List *columns_of_clauses(List *clauses, const Path *path);

#endif
