/* Choosing and writing the stored form of one column. */
#ifndef CACHEMGR_ENCODE_H
#define CACHEMGR_ENCODE_H

#include "columnar/format.h"
#include "columnar/pending.h"

/*
 * Appends the column's data to the batch in `out`, and describes it in
 * *result, which must lie outside `out`. Overwrites the pending integers, and
 * leaves its working memory in CurrentMemoryContext for the caller to reset.
 */
extern void column_encode(PendingColumn *column, int nrows, bool compress, ByteArray *out,
						  BatchColumn *result);

#endif
