#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "common/simd.h"
#include "vector/vector.h"

/* Small tables should not pay for whole windows, nor should a few rows of many columns. */
#define TINY_CAPACITY 16
#define SMALL_CAPACITY 128

#define COPY_BLOCK_SIZE 8192

static const Size room_widths[ROOM_COUNT] = {
	[ROOM_VALUES] = sizeof(int64),
	[ROOM_CODES] = sizeof(int64),
	[ROOM_DISPLAY] = sizeof(int64),
	[ROOM_DATUMS] = sizeof(int64),
	[ROOM_ORDINALS] = sizeof(int64),
	[ROOM_NULLS] = sizeof(bool),
	[ROOM_NUMERICS] = sizeof(DecimalNumeric),
};

TypeClass
type_class(Oid base_type)
{
	switch (base_type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return CLASS_INTEGER;
		case BOOLOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case MONEYOID:
			return CLASS_ORDERED;
		case FLOAT4OID:
		case FLOAT8OID:
			return CLASS_FLOAT;
		case NUMERICOID:
			return CLASS_NUMERIC;
		case TEXTOID:
		case VARCHAROID:
			return CLASS_TEXT;
		default:
			return base_type >= FirstNormalObjectId && type_is_enum(base_type) ? CLASS_ENUM
																			   : CLASS_OTHER;
	}
}

Vector *
vector_create_like(const Vector *model)
{
	Vector *vector = palloc(sizeof(Vector));

	*vector = (Vector){.type = model->type,
					   .class = model->class,
					   .typlen = model->typlen,
					   .byval = model->byval,
					   .scale = AS_DATUMS,
					   .context = CurrentMemoryContext};
	return vector;
}

Vector *
vector_create(Oid type)
{
	Vector model = {.type = type < FirstGenbkiObjectId ? type : getBaseType(type)};

	model.class = type_class(model.type);
	get_typlenbyval(model.type, &model.typlen, &model.byval);
	return vector_create_like(&model);
}

/* On a cache line, or every wide load would straddle two. The byte before says how far in. */
void *
vector_allocate_room(Vector *vector, Room room)
{
	char *block =
		MemoryContextAllocHuge(vector->context, vector->capacity * room_widths[room] + 64);
	char *aligned = (char *) TYPEALIGN(64, block + 1);

	aligned[-1] = (char) (aligned - block);
	return vector->rooms[room] = aligned;
}

static void
free_room(char *room)
{
	if (room != NULL)
		pfree(room - room[-1]);
}

static pg_noinline void
grow(Vector *vector, int count, int kept)
{
	vector->capacity = count <= TINY_CAPACITY	 ? TINY_CAPACITY
					   : count <= SMALL_CAPACITY ? SMALL_CAPACITY
												 : Max(count, WINDOW_ROWS);
	for (Room room = 0; room < ROOM_COUNT; room++)
	{
		char *old = vector->rooms[room];

		vector->rooms[room] = NULL;
		if (old != NULL && kept > 0)
			memcpy(vector_allocate_room(vector, room), old, kept * room_widths[room]);
		free_room(old);
	}
}

void
vector_reset(Vector *vector, int count)
{
	if (unlikely(count > vector->capacity || vector->capacity == 0))
		grow(vector, count, 0);
	vector->count = count;
	vector->values = vector->display = vector->codes = vector->datums = NULL;
	vector->nulls = NULL;
	vector->dictionary = NULL;
	vector->scale = AS_DATUMS;
	vector->min = PG_INT64_MIN;
	vector->max = PG_INT64_MAX;
	vector->is_tight = false;
	vector->decimals_state = DECIMALS_UNTRIED;
}

void
vector_reset_for_put(Vector *vector, int count)
{
	vector_reset(vector, count);
	vector_own_values(vector);
	vector->spare_size = 0;
}

void
vector_renew_identity(Vector *vector)
{
	static uint64 identity;

	vector->identity = ++identity;
}

/* Many to a block, since palloc would spend as much again on small values. */
static inline Datum
copy_value(Vector *vector, Datum value, MemoryContext copies)
{
	bool is_varlena = vector->typlen == -1;
	ExpandedObjectHeader *expanded =
		is_varlena && VARATT_IS_EXTERNAL_EXPANDED(value) ? DatumGetEOHP(value) : NULL;
	Size size = expanded != NULL ? EOH_get_flat_size(expanded)
				: is_varlena	 ? VARSIZE_ANY(value)
								 : datumGetSize(value, false, vector->typlen);
	char *copy;

	if (unlikely(MAXALIGN(size) > vector->spare_size))
	{
		vector->spare_size =
			Max(MAXALIGN(size), Min(vector->count * MAXALIGN(size), COPY_BLOCK_SIZE));
		vector->spare = MemoryContextAllocHuge(copies, vector->spare_size);
	}
	copy = vector->spare;
	vector->spare += MAXALIGN(size);
	vector->spare_size -= MAXALIGN(size);
	if (expanded != NULL)
		EOH_flatten_into(expanded, copy, size);
	else
		memcpy(copy, DatumGetPointer(value), size);
	return PointerGetDatum(copy);
}

static void
double_capacity(Vector *vector, int count)
{
	grow(vector, (int) pg_nextpower2_32(count), vector->count);
	vector_own_values(vector);
	if (vector->nulls != NULL)
		memset(vector_own_nulls(vector) + vector->count, 0, vector->capacity - vector->count);
}

void
vector_append(Vector *vector, Datum value, bool null, MemoryContext copies)
{
	int row = vector->count;

	if (unlikely(row == vector->capacity))
		double_capacity(vector, row + 1);
	vector->count++;
	if (!null && !vector->byval)
		value = copy_value(vector, value, copies);
	vector_put(vector, row, value, null);
}

void
vector_append_integers(Vector *vector, const Vector *from, int count)
{
	int first = vector->count;

	if (first + count > vector->capacity)
		double_capacity(vector, first + count);
	vector->count += count;
	memcpy((int64 *) vector->values + first, from->values, count * sizeof(int64));
	if (from->nulls == NULL)
		return;
	if (vector->nulls == NULL)
		memset(vector_own_nulls(vector), 0, vector->capacity);
	memcpy((bool *) vector->nulls + first, from->nulls, count);
}

VECTORIZED void
vector_fill(Vector *vector, Datum value, bool null, int count)
{
	int64 integer = null ? 0 : vector_integer_of(vector, value);
	int64 *values;

	vector_reset(vector, count);
	values = vector_own_values(vector);
	for (int i = 0; i < count; i++)
		values[i] = integer;
	if (null)
		memset(vector_own_nulls(vector), true, count);
	vector->min = vector->max = integer;
	vector->is_tight = true;
}

static void
gather_integers(int64 *pg_restrict out, const int64 *from, const int64 *indexes, int count)
{
	if (indexes == NULL)
		memcpy(out, from, count * sizeof(int64));
	else
#pragma GCC unroll 8
		for (int i = 0; i < count; i++)
			out[i] = from[indexes[i]];
}

static void
gather_nulls(Vector *out, const Vector *from, const int64 *indexes, int count)
{
	bool *pg_restrict nulls = from->nulls != NULL ? vector_own_nulls(out) : NULL;
	const bool *source = from->nulls;

	if (nulls != NULL && indexes == NULL)
		memcpy(nulls, source, count);
	else if (nulls != NULL)
		for (int i = 0; i < count; i++)
			nulls[i] = source[indexes[i]];
}

/* A few small integers fit in one word, which can be shifted for many rows at once. */
VECTORIZED static bool
gather_from_word(int64 *pg_restrict out, const Vector *from, const int64 *indexes, int count)
{
	uint64 range = (uint64) from->max - (uint64) from->min;
	uint64 width_log = range < 2 ? 0 : range < 4 ? 1 : range < 16 ? 2 : 3;
	uint64 mask = (UINT64CONST(1) << (1 << width_log)) - 1;
	uint64 base = from->min;
	uint64 word = 0;

	if (indexes == NULL || range > mask || from->count > 64 >> width_log || count < from->count * 4)
		return false;
	for (int i = 0; i < from->count; i++)
		word |= ((from->values[i] - base) & mask) << (i << width_log);
	for (int i = 0; i < count; i++)
		out[i] = (int64) (base + (word >> ((uint64) indexes[i] << width_log) & mask));
	return true;
}

static void
gather_values(Vector *out, const Vector *from, const int64 *indexes, int count)
{
	if (!gather_from_word(vector_own_values(out), from, indexes, count))
		gather_integers(vector_own_values(out), from->values, indexes, count);
	if (from->display != NULL)
		gather_integers(vector_own_display(out), from->display, indexes, count);
	out->scale = from->scale;
	out->min = from->min;
	out->max = from->max;
}

void
vector_set_dictionary(Vector *vector, Vector *dictionary, const int64 *codes)
{
	vector->dictionary = dictionary;
	vector->codes = codes;
	gather_nulls(vector, dictionary, vector->codes, vector->count);
}

void
vector_flatten_coded(Vector *vector)
{
	gather_values(vector, vector->dictionary, vector->codes, vector->count);
}

void
vector_gather(Vector *out, Vector *from, const int64 *indexes, int count)
{
	vector_reset(out, count);
	gather_nulls(out, from, indexes, count);
	if (from->values != NULL)
		gather_values(out, from, indexes, count);
	if (from->dictionary != NULL)
	{
		gather_integers(vector_room(out, ROOM_CODES), from->codes, indexes, count);
		out->codes = out->rooms[ROOM_CODES];
		out->dictionary = from->dictionary;
	}
}

VECTORIZED void
vector_select(Vector *out, Vector *from, const uint16 *indexes, int count)
{
	int64 wide[WINDOW_ROWS];

	for (int i = 0; indexes != NULL && i < count; i++)
		wide[i] = indexes[i];
	vector_gather(out, from, indexes != NULL ? wide : NULL, count);
}

void
vector_share(Vector *out, const Vector *from, int count)
{
	vector_reset(out, count);
	memcpy(&out->values, &from->values, offsetof(Vector, identity) - offsetof(Vector, values));
}

VECTORIZED void
vector_tighten(Vector *vector)
{
	const int64 *values = vector_flatten(vector)->values;
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;

	if (vector->is_tight || vector->count == 0)
		return;
	for (int i = 0; i < vector->count; i++)
	{
		min = Min(min, values[i]);
		max = Max(max, values[i]);
	}
	vector->min = min;
	vector->max = max;
	vector->is_tight = true;
}

VECTORIZED void
vector_add_nulls(Vector *vector, const bool *nulls)
{
	const uint8 *before = null_bytes(vector);
	int count = vector->count;
	uint8 *both;

	if (nulls == NULL)
		return;
	if (before == NULL)
	{
		vector->nulls = nulls;
		return;
	}
	both = (uint8 *) vector_own_nulls(vector);
	for (int i = 0; i < count; i++)
		both[i] = before[i] | ((const uint8 *) nulls)[i];
}
