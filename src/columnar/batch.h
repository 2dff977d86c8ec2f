/*
 * Rows of any type, stored as compressed columns.
 *
 * This is the interface of src/columnar, which owns the stored form of rows
 * and nothing else: it takes no lock and knows nothing of shared memory.
 *
 * Every value comes back bit for bit, detoasted and aligned as its type
 * requires. Nothing here runs user code or raises on account of a value.
 * Columns count from 0.
 */
#ifndef CACHEMGR_BATCH_H
#define CACHEMGR_BATCH_H

#include "access/tupdesc.h"

/*
 * One flat, position-independent block that describes its own types. It can
 * be copied to any MAXALIGNed address, is read in place and is never written.
 * Its size is MAXALIGNed too, and can exceed MaxAllocSize.
 */
typedef struct Batch Batch;

typedef struct BatchBuilder BatchBuilder;
typedef struct BatchReader BatchReader;

typedef struct BatchColumnInfo
{
	uint32 encodings; /* bit mask; see batch_encoding_names() */
	int null_count;
	Size bytes;		/* as stored */
	Size raw_bytes; /* of the values before encoding */
} BatchColumnInfo;

/*
 * A builder lives in CurrentMemoryContext and goes away with it. Without
 * `compress`, every column is stored plain. Only with `sketch` does it
 * estimate distinct values.
 */
extern BatchBuilder *batch_builder_create(TupleDesc desc, int max_rows, bool compress, bool sketch);

/*
 * Copies one row. Returns true when the batch is full, at max_rows or about
 * 4 MB of values; finish it before adding another.
 */
extern bool batch_builder_add(BatchBuilder *builder, const Datum *values, const bool *nulls);

/*
 * Encodes the pending rows, or returns NULL if there are none. The result is
 * valid until the next add or finish, which starts the next batch.
 */
extern const Batch *batch_builder_finish(BatchBuilder *builder);

/* Estimates the distinct non-null values over all finished batches. */
extern double batch_builder_distinct(BatchBuilder *builder, int column);

extern Size batch_size(const Batch *batch);
extern BatchColumnInfo batch_column_info(const Batch *batch, int column);

/*
 * The least and greatest non-null value, in the type's default order and the
 * column's collation. Returns false when the batch does not know them. The
 * results are palloc'd or point into the batch.
 */
extern bool batch_column_bounds(const Batch *batch, int column, Datum *min, Datum *max);

/* The same for text in the "C" collation, whatever the column's own. */
extern bool batch_column_bytewise_bounds(const Batch *batch, int column, Datum *min, Datum *max);

/* A palloc'd description, such as "dictionary, bit-packed". */
extern char *batch_encoding_names(uint32 encodings);

/*
 * A reader lives in CurrentMemoryContext and reads any number of batches, one
 * at a time. Output position i is batch column columns[i]; repeats are
 * allowed, and other columns are never decoded.
 */
extern BatchReader *batch_reader_create(int ncolumns, const int *columns);
extern void batch_reader_open(BatchReader *reader, const Batch *batch);

/*
 * Returns false at the batch's end. Values may point into the batch, and stay
 * valid until the next call on the reader.
 */
extern bool batch_reader_next(BatchReader *reader, Datum *values, bool *nulls);

#endif
