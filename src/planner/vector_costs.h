/*
 * What vectorized paths cost. The figures are higher than the work is, next to a heap scan's, since
 * the planner also overrates an index scan of pages that are in memory, and that must still win.
 */
#ifndef CACHEMGR_VECTOR_COSTS_H
#define CACHEMGR_VECTOR_COSTS_H

#include "nodes/pathnodes.h"

/* Of so many simple steps on each of so many rows. Nothing when vectorizing is forced. */
extern Cost kernel_cost(double rows, double steps);

/* Of expressions, or of RestrictInfos. */
extern Cost vector_expression_cost(PlannerInfo *root, double rows, List *expressions);

/* Of handing rows on one by one, which a vectorized parent saves. */
extern Cost stored_rows_cost(double rows);

/* Of scanning `tuples` stored rows with the relation's conditions, and handing `rows` on. */
extern Cost stored_scan_cost(PlannerInfo *root, RelOptInfo *rel, double tuples, double rows);

/* The path whose windows cost least, with that cost; NULL if none has any. */
extern Path *cheapest_vector_path(PlannerInfo *root, List *paths, Cost *least);
extern bool has_vector_path(PlannerInfo *root, const RelOptInfo *rel);

#endif
