/* Other views of a vector's values. Each lasts as long as the vector's contents do. */
#ifndef CACHEMGR_VECTOR_CONVERT_H
#define CACHEMGR_VECTOR_CONVERT_H

#include "fmgr.h"

#include "vector/vector.h"

extern const int64 *vector_datums(Vector *vector);

/* One row that is not null. May allocate. */
extern Datum vector_datum(Vector *vector, int row);

/* Numerics as flat scaled integers, or NULL if one of them has no such form. */
extern Vector *vector_decimals(Vector *vector);

/*
 * A flat vector's scaled integers at a scale no smaller, in `room` if need be; NULL if too large.
 */
extern const int64 *decimals_at_scale(Vector *decimals, int scale, int count, int64 *room);

/* Floats of either width. */
extern const double *vector_doubles(Vector *vector);

/* Integers that are equal and sort as the floats do. */
extern const int64 *vector_float_ordinals(Vector *vector);

/* Whether the values lie within these limits, which may take a closer look at them. */
static inline bool
vector_within(Vector *vector, int64 min, int64 max)
{
	if (vector->min < min || vector->max > max)
		vector_tighten(vector);
	return vector->min >= min && vector->max <= max;
}

static inline int
vector_display_scale(const Vector *decimals, int row)
{
	return decimals->display != NULL ? (int) decimals->display[row] : decimals->scale;
}

/* A variable-length value's data. One that comes from the heap may have to be detoasted. */
static inline const struct varlena *
varlena_of(int64 datum)
{
	struct varlena *value = (struct varlena *) datum;

	return unlikely(VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))
			   ? PG_DETOAST_DATUM_PACKED(datum)
			   : value;
}

/* How many bytes of a detoasted string count. The spaces at the end of a char(n) do not. */
static inline Size
significant_size(const struct varlena *string, bool is_padded)
{
	const char *bytes = VARDATA_ANY(string);
	Size size = VARSIZE_ANY_EXHDR(string);

	while (is_padded && size > 0 && bytes[size - 1] == ' ')
		size--;
	return size;
}

static inline bool
same_bytes(const struct varlena *a, const struct varlena *b, bool is_padded)
{
	bool trims = is_padded && VARSIZE_ANY_EXHDR(a) != VARSIZE_ANY_EXHDR(b);
	Size size = significant_size(a, trims);

	return size == significant_size(b, trims) && memcmp(VARDATA_ANY(a), VARDATA_ANY(b), size) == 0;
}

#endif
