/*
 * One column of the rows that a builder holds and has not yet encoded.
 *
 * By-reference values are detoasted, and have a short header exactly when the
 * type and their size allow one, so equal values have equal bytes. The area
 * is already laid out as a batch's, and is stored as it is by plain columns.
 */
#ifndef CACHEMGR_PENDING_H
#define CACHEMGR_PENDING_H

#include "access/htup_details.h"
#include "lib/hyperloglog.h"

#include "columnar/bytes.h"

typedef struct PendingColumn
{
	Oid type; /* for a domain, its base type */
	Oid collation;
	int16 typlen;
	bool byval;
	bool packable; /* may a varlena have a short header? */
	uint8 alignment;

	int64 *integers; /* each row's Datum, or offset into the area */
	bool *nulls;
	int null_count;
	ByteArray area;

	bool is_sketched;
	hyperLogLogState sketch; /* of the values in all finished batches */
	int64 sketched;			 /* how many those are */
} PendingColumn;

static inline const char *
pending_value(const PendingColumn *column, int64 offset)
{
	return column->area.data + offset;
}

static inline Size
pending_value_size(const PendingColumn *column, const char *value)
{
	if (column->typlen == -1)
		return VARATT_IS_SHORT(value) ? VARSIZE_SHORT(value) : VARSIZE(value);
	return column->typlen > 0 ? (Size) column->typlen : strlen(value) + 1;
}

/* Appends a by-reference value, aligned as needed, and returns its offset. */
static inline Size
pending_value_copy(const PendingColumn *column, const char *value, ByteArray *to)
{
	bool unaligned = column->typlen == -1 && VARATT_IS_SHORT(value);

	return bytes_append(to, value, pending_value_size(column, value),
						unaligned ? 1 : column->alignment);
}

/* Room for one integer per row, in CurrentMemoryContext. */
static inline int64 *
pending_alloc_integers(int count)
{
	return MemoryContextAllocHuge(CurrentMemoryContext, sizeof(int64) * count);
}

#endif
