/*
 * The layout of a batch, shared by the code that writes and reads it.
 *
 * Every column is decoded in the same steps:
 *
 *	  row -> integer [-> dictionary -> integer] -> mapping -> value
 *
 * A null row repeats the integer of a neighbour, so position i of a stream is
 * always row i, and every integer in it stands for a value that is present.
 * Offsets count from the start of the batch, and 0 means absent. The layout
 * is that of one build on one machine, and is not meant to outlive a server.
 */
#ifndef CACHEMGR_FORMAT_H
#define CACHEMGR_FORMAT_H

#include "columnar/batch.h"

/* How an integer becomes a value. */
typedef enum ColumnMapping
{
	MAPPING_DATUM,	/* it is the by-value Datum */
	MAPPING_FLOAT4, /* it is the float times 10^scale */
	MAPPING_FLOAT8,
	MAPPING_NUMERIC, /* it is the numeric times 10^scale */
	MAPPING_AREA	 /* it is an offset into the value area */
} ColumnMapping;

/* What a column's encoding is called. Decoding does not depend on these. */
typedef enum ColumnEncoding
{
	ENCODING_SCALED = 1 << 0,
	ENCODING_DICTIONARY = 1 << 1,
	ENCODING_CONSTANT = 1 << 2,
	ENCODING_RUN_LENGTH = 1 << 3,
	ENCODING_DELTA = 1 << 4,
	ENCODING_BIT_PACKED = 1 << 5,
	ENCODING_BITMAP = 1 << 6,
	ENCODING_PLAIN = 1 << 7,
	ENCODING_LZ4 = 1 << 8
} ColumnEncoding;

typedef struct BatchColumn
{
	BatchColumnInfo info;

	/* Offsets of IntStreams */
	Size integers;		 /* absent when every row is null */
	Size nulls;			 /* 1 for a null; absent when all or none are */
	Size dictionary;	 /* distinct integers, indexed by `integers` */
	Size display_scales; /* of numerics, when not all equal `scale` */

	/* By-reference values, each aligned as in a tuple */
	Size area;
	Size area_size;
	Size area_lz4_size; /* 0 when the area is not compressed */

	/*
	 * Bounds are integers under the column's mapping. For MAPPING_AREA they
	 * are the offsets of copies, so that they need no decompression. Other
	 * columns, floats aside, have their integers' range here even without bounds.
	 */
	int64 min;
	int64 max;

	/* Offsets of the least and greatest text in the "C" collation */
	Size bytewise_min;
	Size bytewise_max;

	bool has_bounds;

	uint8 mapping; /* a ColumnMapping */
	uint8 scale;
} BatchColumn;

struct Batch
{
	Size size;
	int32 nrows;
	int32 ncolumns;
	BatchColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

static inline const void *
batch_at(const Batch *batch, Size offset)
{
	return (const char *) batch + offset;
}

static inline const BatchColumn *
batch_column(const Batch *batch, int column)
{
	Assert(column >= 0 && column < batch->ncolumns);
	return &batch->columns[column];
}

#endif
