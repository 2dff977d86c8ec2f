/*
 * Reading parts of one stored column, as the integers that format.h describes.
 *
 * Reads can come in any order, and are quickest when they move forwards.
 */
#ifndef CACHEMGR_CURSOR_H
#define CACHEMGR_CURSOR_H

#include "columnar/format.h"
#include "columnar/stream.h"

/* Starts out zeroed, and can be opened any number of times. */
typedef struct ColumnCursor
{
	const Batch *batch;
	const BatchColumn *stored;
	IntStreamCursor integers;
	IntStreamCursor nulls;
	IntStreamCursor display_scales;
	const char *area; /* NULL until it is needed */
	char *decompressed;
	Size decompressed_room;
} ColumnCursor;

extern void column_open(ColumnCursor *cursor, const Batch *batch, int column);

/* Valid until the cursor is opened again. May decompress it, into `context`. */
extern const char *column_area(ColumnCursor *cursor, MemoryContext context);

#endif
