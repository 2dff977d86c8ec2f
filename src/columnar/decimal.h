/*
 * Numerics and floats as integers times a power of ten.
 *
 * A column is converted only if every value comes back bit for bit. The
 * integers then sort as the values do.
 */
#ifndef CACHEMGR_DECIMAL_H
#define CACHEMGR_DECIMAL_H

#include "columnar/format.h"
#include "columnar/pending.h"

#define MAX_SCALE 18
#define MAX_DISPLAY_SCALE 63

extern const int64 powers_of_ten[MAX_SCALE + 1];

typedef struct DecimalColumn
{
	ColumnMapping mapping;
	int scale;
	int64 *integers;
	int64 *display_scales; /* NULL when all equal `scale` */
} DecimalColumn;

/* Room for a numeric made from 64 bits: two headers and six digits. */
typedef struct DecimalNumeric
{
	int32 vl_len_;
	uint16 header;
	int16 digits[6];
} DecimalNumeric;

/* Returns false if the column's type or one of its values does not allow it. */
extern bool decimal_encode(const PendingColumn *column, int nrows, DecimalColumn *result);

/*
 * Turns the integers of a scaled column into Datums, in place. Numerics are
 * built in `numerics`, with the column's scale if `display_scales` is NULL.
 */
extern void decimal_decode(ColumnMapping mapping, int scale, int64 *integers,
						   const int64 *display_scales, int count, DecimalNumeric *numerics);

/* One detoasted numeric, at its own display scale. False if it has no such form. */
extern bool decimal_from_numeric(const char *value, int64 *integer, int *scale);
/* It shows `display` places, of which those past the scale, or cut from it, are zeroes. */
extern Datum decimal_to_numeric(int64 integer, int scale, int display);

#endif
