/* What a batch's bounds and null counts say about a scan's conditions, without decoding it. */
#ifndef CACHEMGR_SKIP_H
#define CACHEMGR_SKIP_H

#include "columnar/batch.h"
#include "vector/join.h"
#include "vector/top.h"

typedef struct BatchFilter BatchFilter;

/* A Var is the batches' column stored_as[varattno - 1]. */
extern BatchFilter *batch_filter_create(Evaluator *evaluator, List *conditions,
										const int *stored_as);

/* Whether no row passes. Otherwise marks the conditions that all pass. May allocate. */
extern bool batch_filter_excludes(BatchFilter *filter, const Batch *batch, bool *holds);

/* The cutoff's order must be the type's own. */
extern bool cutoff_excludes(const Cutoff *cutoff, const Batch *batch, int column);

/* Whether none of the column's values can match a join's inner side. */
extern bool key_bounds_exclude(const KeyBounds *bounds, const Batch *batch, int column);

#endif
