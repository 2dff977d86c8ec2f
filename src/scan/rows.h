/* Reading a pinned entry's rows in order. */
#ifndef CACHEMGR_ROWS_H
#define CACHEMGR_ROWS_H

#include "columnar/batch.h"
#include "store/chunks.h"

typedef struct RowReader
{
	BatchReader *batch;
	bool in_batch;
	ChunkReader chunks;
	int64 batches_read;
} RowReader;

/* Output position i is stored column columns[i]. */
static inline RowReader
rows_create(int ncolumns, const int *columns)
{
	return (RowReader){.batch = batch_reader_create(ncolumns, columns), .chunks = chunks_create()};
}

static inline void
rows_rewind(RowReader *reader, const Pin *pin)
{
	reader->in_batch = false;
	chunks_rewind(&reader->chunks, pin);
}

/* The values stay valid until the next call. */
static inline bool
rows_next(RowReader *reader, Datum *values, bool *nulls)
{
	while (!reader->in_batch || !batch_reader_next(reader->batch, values, nulls))
	{
		const Batch *batch;

		reader->in_batch = false;
		if ((batch = chunks_next(&reader->chunks)) == NULL)
			return false;
		batch_reader_open(reader->batch, batch);
		reader->in_batch = true;
		reader->batches_read++;
	}
	return true;
}

#endif
