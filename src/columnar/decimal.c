/* Converting numerics and floats to scaled integers, and back. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type_d.h"
#include "common/int.h"

#include "columnar/decimal.h"
#include "common/simd.h"

/*
 * A numeric's short form: a 16-bit header, then digits in base 10000 with no
 * zero digit at either end. The weight is the first digit's exponent. This
 * is private to numeric.c, but it is the on-disk format and cannot change.
 */
#define FORM_MASK 0xC000
#define FORM_SHORT 0x8000
#define NEGATIVE_FLAG 0x2000
#define SCALE_SHIFT 7
#define SCALE_MASK 0x3F
#define WEIGHT_MASK 0x7F
#define WEIGHT_SIGN 0x40
#define DIGIT_PLACES 4

const int64 powers_of_ten[MAX_SCALE + 1] = {1,
											10,
											100,
											1000,
											10000,
											100000,
											1000000,
											10000000,
											100000000,
											1000000000,
											INT64CONST(10000000000),
											INT64CONST(100000000000),
											INT64CONST(1000000000000),
											INT64CONST(10000000000000),
											INT64CONST(100000000000000),
											INT64CONST(1000000000000000),
											INT64CONST(10000000000000000),
											INT64CONST(100000000000000000),
											INT64CONST(1000000000000000000)};

/* Data after a short varlena header is not aligned. */
static inline uint16
load_uint16(const char *data, int index)
{
	uint16 result;

	memcpy(&result, data + index * sizeof(uint16), sizeof(uint16));
	return result;
}

static inline bool
append_places(int64 *integer, int places, int64 addend)
{
	return !pg_mul_s64_overflow(*integer, powers_of_ten[places], integer) &&
		   !pg_add_s64_overflow(*integer, addend, integer);
}

/*
 * Reads a numeric as an integer at its own display scale. Refuses NaN, the
 * infinities, and any form that numeric_from_integer() would not reproduce.
 */
inline bool
decimal_from_numeric(const char *value, int64 *integer, int *scale)
{
	const char *data = VARDATA_ANY(value);
	int ndigits = VARSIZE_ANY_EXHDR(value) / sizeof(uint16) - 1;
	uint16 header = load_uint16(data, 0);
	int weight = ((header & WEIGHT_MASK) ^ WEIGHT_SIGN) - WEIGHT_SIGN;
	int64 magnitude = 0;

	*integer = 0;
	*scale = header >> SCALE_SHIFT & SCALE_MASK;
	if ((header & FORM_MASK) != FORM_SHORT || *scale > MAX_SCALE)
		return false;
	if (ndigits == 0)
		return (header & (NEGATIVE_FLAG | WEIGHT_MASK)) == 0;

	/* Decimal places by which the digits run past the scale, or fall short. */
	int excess = (ndigits - 1 - weight) * DIGIT_PLACES - *scale;
	int cut = Max(excess, 0);
	uint32 last = load_uint16(data, ndigits);

	if (excess >= DIGIT_PLACES || -excess > MAX_SCALE || last == 0 || load_uint16(data, 1) == 0 ||
		last % (uint32) powers_of_ten[cut] != 0)
		return false;
	for (int i = 1; i < ndigits; i++)
	{
		if (!append_places(&magnitude, DIGIT_PLACES, load_uint16(data, i)))
			return false;
	}
	if (!append_places(&magnitude, DIGIT_PLACES - cut, last / (uint32) powers_of_ten[cut]) ||
		!append_places(&magnitude, cut - excess, 0))
		return false;

	*integer = header & NEGATIVE_FLAG ? -magnitude : magnitude;
	return true;
}

/* Takes `places` decimal places off *magnitude, as the start of a digit. */
static inline int
take_digit(uint64 *magnitude, int places)
{
	int taken = *magnitude % powers_of_ten[places];

	*magnitude /= powers_of_ten[places];
	return taken * powers_of_ten[DIGIT_PLACES - places];
}

static inline Datum
numeric_from_integer(int64 integer, int scale, int display, DecimalNumeric *numeric)
{
	if (display < scale)
	{
		integer /= powers_of_ten[scale - display];
		scale = display;
	}

	uint64 magnitude = integer < 0 ? -(uint64) integer : integer;
	int exponent = -((scale + DIGIT_PLACES - 1) / DIGIT_PLACES);
	int16 reversed[lengthof(numeric->digits)];
	int ndigits = 0;
	int digit;

	/* Spelled out so that each division is by a constant. */
	switch (scale % DIGIT_PLACES)
	{
		case 1:
			digit = take_digit(&magnitude, 1);
			break;
		case 2:
			digit = take_digit(&magnitude, 2);
			break;
		case 3:
			digit = take_digit(&magnitude, 3);
			break;
		default:
			digit = take_digit(&magnitude, DIGIT_PLACES);
			break;
	}
	for (;; exponent++)
	{
		if (digit != 0 || ndigits > 0)
			reversed[ndigits++] = digit;
		if (magnitude == 0)
			break;
		digit = take_digit(&magnitude, DIGIT_PLACES);
	}

	SET_VARSIZE(numeric, offsetof(DecimalNumeric, digits) + ndigits * sizeof(int16));
	numeric->header = FORM_SHORT | (integer < 0 ? NEGATIVE_FLAG : 0) | display << SCALE_SHIFT |
					  (integer == 0 ? 0 : exponent & WEIGHT_MASK);
	for (int i = 0; i < ndigits; i++)
		numeric->digits[i] = reversed[ndigits - 1 - i];
	return PointerGetDatum(numeric);
}

static bool
encode_numerics(const PendingColumn *column, int nrows, DecimalColumn *result)
{
	int64 *integers = pending_alloc_integers(nrows);
	int64 *scales = NULL;
	int first_scale = 0;
	int max_scale = 0;

	for (int i = 0; i < nrows; i++)
	{
		int scale;

		if (!decimal_from_numeric(pending_value(column, column->integers[i]), &integers[i], &scale))
			return false;
		if (i == 0)
			first_scale = scale;
		if (unlikely(scale != first_scale && scales == NULL))
		{
			scales = pending_alloc_integers(nrows);
			for (int j = 0; j < i; j++)
				scales[j] = first_scale;
		}
		if (scales != NULL)
			scales[i] = scale;
		max_scale = Max(max_scale, scale);
	}

	/* One scale for all, so that the integers can be compared and added. */
	for (int i = 0; scales != NULL && i < nrows; i++)
	{
		if (!append_places(&integers[i], max_scale - scales[i], 0))
			return false;
	}

	*result = (DecimalColumn){MAPPING_NUMERIC, max_scale, integers, scales};
	return true;
}

static inline Datum
float_from_integer(int64 integer, int scale, ColumnMapping mapping)
{
	double value = (double) integer / (double) powers_of_ten[scale];

	return mapping == MAPPING_FLOAT4 ? Float4GetDatum((float4) value) : Float8GetDatum(value);
}

static inline bool
float_to_integer(Datum value, int scale, ColumnMapping mapping, int64 *integer)
{
	double scaled = (mapping == MAPPING_FLOAT4 ? DatumGetFloat4(value) : DatumGetFloat8(value)) *
					(double) powers_of_ten[scale];

	/* An integer as wide as the float saves nothing. NaN fails here too. */
	if (!(fabs(scaled) < (mapping == MAPPING_FLOAT4 ? 0x1p27 : 0x1p53)))
		return false;
	*integer = (int64) (scaled + copysign(0.5, scaled));
	return float_from_integer(*integer, scale, mapping) == value;
}

static bool
encode_floats(const PendingColumn *column, int nrows, ColumnMapping mapping, DecimalColumn *result)
{
	int64 *integers = pending_alloc_integers(nrows);
	int stubborn = 0;

	for (int scale = 0; scale <= MAX_SCALE; scale++)
	{
		int i = 0;

		/* The row that ruled out the last scale usually rules out this one. */
		if (!float_to_integer(column->integers[stubborn], scale, mapping, &integers[stubborn]))
			continue;
		while (i < nrows && float_to_integer(column->integers[i], scale, mapping, &integers[i]))
			i++;
		if (i == nrows)
		{
			*result = (DecimalColumn){mapping, scale, integers, NULL};
			return true;
		}
		stubborn = i;
	}
	return false;
}

bool
decimal_encode(const PendingColumn *column, int nrows, DecimalColumn *result)
{
	switch (column->type)
	{
		case NUMERICOID:
			return encode_numerics(column, nrows, result);
		case FLOAT4OID:
			return encode_floats(column, nrows, MAPPING_FLOAT4, result);
		case FLOAT8OID:
			return column->byval && encode_floats(column, nrows, MAPPING_FLOAT8, result);
		default:
			return false;
	}
}

VECTORIZED static void
decode_floats(int64 *integers, int count, int scale, ColumnMapping mapping)
{
	for (int i = 0; i < count; i++)
		integers[i] = float_from_integer(integers[i], scale, mapping);
}

void
decimal_decode(ColumnMapping mapping, int scale, int64 *integers, const int64 *display_scales,
			   int count, DecimalNumeric *numerics)
{
	if (mapping != MAPPING_NUMERIC)
	{
		decode_floats(integers, count, scale, mapping);
		return;
	}

	for (int i = 0; i < count; i++)
		integers[i] = numeric_from_integer(
			integers[i], scale, display_scales != NULL ? display_scales[i] : scale, &numerics[i]);
}

Datum
decimal_to_numeric(int64 integer, int scale, int display)
{
	return numeric_from_integer(integer, scale, display, palloc(sizeof(DecimalNumeric)));
}
