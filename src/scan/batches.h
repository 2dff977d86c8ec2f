/* A stage's reading of stored batches: the windows of the batches that it cannot skip. */
#ifndef CACHEMGR_BATCHES_H
#define CACHEMGR_BATCHES_H

#include "scan/stage.h"
#include "store/chunks.h"
#include "vector/decode.h"

typedef struct ScanCounts
{
	int64 batches_read;
	int64 batches_skipped;
	int64 heap_rows;
} ScanCounts;

typedef struct BatchScan
{
	Stage *stage;
	Decoder *decoder;
	BatchFilter *filter;
	ScanCounts *counts;

	/* Rows count through all of an entry's batches. */
	ChunkReader chunks;
	const Batch *batch; /* NULL until it is needed */
	int64 chunk_start;
	enum
	{
		BATCH_UNOPENED,
		BATCH_SKIPPED,
		BATCH_OPEN
	} state;
	bool *holds;
	int64 next_row;
	int64 end_row;
} BatchScan;

/* The stage's column i is stored as stored_as[i]. Its first `skippable` conditions may skip. */
extern BatchScan *batches_create(Stage *stage, const int *stored_as, int skippable,
								 ScanCounts *counts);

extern void batches_open(BatchScan *scan, const Pin *pin);

/* The rows to read next, which come after any that have been. */
static inline void
batches_choose(BatchScan *scan, int64 first, int64 end)
{
	scan->next_row = first;
	scan->end_row = end;
}

/* Also makes the batch the stage's source. */
extern bool batches_next(BatchScan *scan, Rows *window);

extern void batches_explain(const ScanCounts *counts, ExplainState *out);

#endif
