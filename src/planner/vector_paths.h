/* Paths for cached tables, and for vectorized work on top of anything that is cached. */
#ifndef CACHEMGR_VECTOR_PATHS_H
#define CACHEMGR_VECTOR_PATHS_H

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

/* No other extension's flag is this high. */
#define HANDS_ON_WINDOWS 0x40000000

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

/* A path that can hand on windows, with no cost yet. */
extern CustomPath *vector_path_make(const CustomPathMethods *methods, RelOptInfo *rel,
									PathTarget *target, List *children);

/* A CustomScan whose scan tuple is its children's columns and then `more`. */
extern CustomScan *vector_plan_make(PlannerInfo *root, const CustomScanMethods *methods,
									List *targets, List *children, List *more);

/* Whether a subquery in FROM calls a volatile function, at any depth. It hands on no windows. */
extern bool is_volatile_subquery(PlannerInfo *root, Index relid);

/* Whether a query level's work may be done for many rows at a time. */
extern bool may_vectorize(PlannerInfo *root);

#endif
