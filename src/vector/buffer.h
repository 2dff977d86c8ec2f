/* Ordinary rows, collected into a window so that the same kernels can work on them. */
#ifndef CACHEMGR_VECTOR_BUFFER_H
#define CACHEMGR_VECTOR_BUFFER_H

#include "access/tupdesc.h"
#include "nodes/bitmapset.h"

#include "vector/vector.h"

typedef struct RowBuffer
{
	ColumnSource source;
	int count;

	/* The rest is private. */
	Size bytes;
	int nkept;
	int *kept;
	Vector **columns;
	MemoryContext copies;
} RowBuffer;

/* Keeps the columns in `wanted`, which count from 0. Lives in the current memory context. */
extern RowBuffer *buffer_create(TupleDesc row, const Bitmapset *wanted);
extern void buffer_clear(RowBuffer *buffer);

/* Copies a row. Returns true when the window is full. */
extern bool buffer_add(RowBuffer *buffer, const Datum *values, const bool *nulls);

#endif
