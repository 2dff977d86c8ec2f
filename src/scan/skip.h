/* Skipping batches whose least and greatest values show that no row passes a scan's filter. */
#ifndef CACHEMGR_SKIP_H
#define CACHEMGR_SKIP_H

#include "nodes/execnodes.h"

#include "columnar/batch.h"

typedef struct BatchFilter BatchFilter;

/* NULL if none of the node's conditions can skip. `columns` maps its scan tuple to the batch. */
extern BatchFilter *batch_filter_create(PlanState *scan, const int *columns);

extern bool batch_filter_excludes(BatchFilter *filter, const Batch *batch);

#endif
