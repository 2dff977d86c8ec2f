#include "postgres.h"

#include <math.h>

#include "catalog/pg_type_d.h"
#include "common/int.h"

#include "common/simd.h"
#include "vector/convert.h"

const int64 *
vector_datums(Vector *vector)
{
	int64 *datums;

	if (vector_flatten(vector)->scale == AS_DATUMS)
		return vector->values;
	if (vector->datums != NULL)
		return vector->datums;
	datums =
		memcpy(vector_room(vector, ROOM_DATUMS), vector->values, vector->count * sizeof(int64));
	decimal_decode(MAPPING_NUMERIC, vector->scale, datums, vector->display, vector->count,
				   vector_room(vector, ROOM_NUMERICS));
	return vector->datums = datums;
}

Datum
vector_datum(Vector *vector, int row)
{
	if (vector->values == NULL)
		return vector_datum(vector->dictionary, (int) vector->codes[row]);
	if (vector->scale == AS_DATUMS)
		return (Datum) vector->values[row];
	return decimal_to_numeric(vector->values[row], vector->scale,
							  vector_display_scale(vector, row));
}

static bool
read_numerics(const Vector *from, Vector *out)
{
	int64 *values = vector_own_values(out);
	int64 *display = vector_room(out, ROOM_DISPLAY);
	int least = MAX_SCALE;
	int64 last = 0;
	int64 integer = 0;
	int scale = 0;

	out->scale = 0;
	for (int i = 0; i < from->count; i++)
	{
		if (!vector_is_null(from, i) && from->values[i] != last)
		{
			last = from->values[i];
			if (!decimal_from_numeric((const char *) varlena_of(last), &integer, &scale))
				return false;
			out->scale = Max(out->scale, scale);
			least = Min(least, scale);
		}
		values[i] = integer;
		display[i] = scale;
	}
	if (least >= out->scale)
		return true;

	out->display = display;
	for (int i = 0; i < from->count; i++)
		if (pg_mul_s64_overflow(values[i], powers_of_ten[out->scale - display[i]], &values[i]))
			return false;
	return true;
}

Vector *
vector_decimals(Vector *vector)
{
	if (vector_flatten(vector)->scale != AS_DATUMS)
		return vector;
	if (vector->decimals == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(vector->context);

		vector->decimals = vector_create_like(vector);
		MemoryContextSwitchTo(caller);
	}
	if (vector->decimals_state == DECIMALS_UNTRIED)
	{
		vector_reset(vector->decimals, vector->count);
		vector->decimals->nulls = vector->nulls;
		vector->decimals_state =
			read_numerics(vector, vector->decimals) ? DECIMALS_READY : DECIMALS_IMPOSSIBLE;
	}
	return vector->decimals_state == DECIMALS_READY ? vector->decimals : NULL;
}

VECTORIZED const int64 *
decimals_at_scale(Vector *decimals, int scale, int count, int64 *pg_restrict room)
{
	const int64 *values = decimals->values;
	int64 factor = powers_of_ten[scale - Max(decimals->scale, 0)];

	if (factor == 1)
		return values;
	if (!vector_within(decimals, PG_INT64_MIN / factor, PG_INT64_MAX / factor))
		return NULL;
	for (int i = 0; i < count; i++)
		room[i] = values[i] * factor;
	return room;
}

VECTORIZED const double *
vector_doubles(Vector *vector)
{
	const int64 *values = vector_flatten(vector)->values;
	int count = vector->count;
	double *pg_restrict doubles;

	if (vector->type == FLOAT8OID)
		return (const double *) values;
	doubles = vector_room(vector, ROOM_DATUMS);
	for (int i = 0; i < count; i++)
		doubles[i] = DatumGetFloat4(values[i]);
	return doubles;
}

VECTORIZED const int64 *
vector_float_ordinals(Vector *vector)
{
	const int64 *bits = (const int64 *) vector_doubles(vector);
	const int64 infinity = Float8GetDatum(INFINITY);
	int64 *pg_restrict ordinals = vector_room(vector, ROOM_ORDINALS);
	int count = vector->count;

	/* Both zeros become 0, and every NaN comes just after infinity. */
	for (int i = 0; i < count; i++)
	{
		int64 magnitude = bits[i] & PG_INT64_MAX;

		ordinals[i] = magnitude > infinity ? infinity + 1 : bits[i] < 0 ? -magnitude : magnitude;
	}
	return ordinals;
}
