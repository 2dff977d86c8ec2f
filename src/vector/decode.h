/* Stored batches as a source of vectors. Only the columns and rows asked for are decoded. */
#ifndef CACHEMGR_VECTOR_DECODE_H
#define CACHEMGR_VECTOR_DECODE_H

#include "columnar/batch.h"
#include "vector/vector.h"

typedef struct Decoder
{
	ColumnSource source;
	const Batch *batch;
	int first_row; /* of the window, for the caller to move */

	/* The rest is private. */
	uint64 opened;
	const int *stored_as;
	struct DecodedColumn **columns;
	MemoryContext context;
} Decoder;

/* Column i is the batches' column stored_as[i]. Lives in the current memory context. */
extern Decoder *decoder_create(int ncolumns, const int *stored_as);
extern void decoder_open(Decoder *decoder, const Batch *batch);

#endif
