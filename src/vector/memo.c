#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "vector/arithmetic.h"
#include "vector/memo.h"

#define MAX_SPAN (256 * 1024)

/* Clearing an entry costs far less than computing a row, so each row earns a few. */
#define ENTRIES_PER_ROW 16

#define MAX_COPIED_BYTES (16 * 1024 * 1024)

typedef enum State
{
	UNKNOWN,
	LISTED,
	KNOWN
} State;

struct Memo
{
	Vector *results;
	Vector *states; /* only its storage, for a State each */
	const int64 *codes;
	int unknown;
	bool has_values; /* that are not null */
	MemoryContext copies;
	uint64 epoch;

	/* What a code stands for: an entry of this dictionary, or else (base + code) * granule. */
	uint64 identity;
	int64 base;
	int64 span; /* also the code of NULL */
	int64 granule;
	int scale;
	int64 credit;
};

Memo *
memo_create(const Vector *like, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Memo *memo = palloc(sizeof(Memo));

	*memo = (Memo){vector_create_like(like), vector_create_like(like)};
	if (!like->byval)
		memo->copies = AllocSetContextCreate(context, "cachemgr memo", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(caller);
	return memo;
}

static inline uint8 *
states_of(const Memo *memo)
{
	return vector_room(memo->states, ROOM_NULLS);
}

static void
forget(Memo *memo, int entries)
{
	vector_reset_for_put(memo->results, entries);
	vector_renew_identity(memo->results);
	vector_reset(memo->states, entries);
	memset(states_of(memo), UNKNOWN, entries);
	memo->unknown = entries;
	memo->has_values = false;
	memo->results->min = memo->results->max = memo->results->first_code = 0;
	if (memo->copies != NULL)
		MemoryContextReset(memo->copies);
}

static bool
covers(const Memo *memo, int64 low, int64 high)
{
	return memo->span > 0 && low >= memo->base &&
		   (uint64) high - (uint64) memo->base < (uint64) memo->span;
}

/* With room to spare on both sides, for values that drift. */
static bool
cover(Memo *memo, int64 low, int64 high)
{
	uint64 width = (uint64) high - (uint64) low;

	if (width >= MAX_SPAN / 2 || (int64) width * 2 > memo->credit ||
		low < PG_INT64_MIN + MAX_SPAN || high > PG_INT64_MAX - MAX_SPAN)
		return false;
	memo->span = (int64) width * 2 + 64;
	memo->base = low - (int64) width / 2 - 16;
	memo->credit -= memo->span;
	memo->identity = 0;
	forget(memo, (int) memo->span + 1);
	return true;
}

VECTORIZED static bool
code_integers(Memo *memo, Vector *input, int64 granule, int count, int64 *codes)
{
	const int64 *values = vector_flatten(input)->values;
	const uint8 *nulls = null_bytes(input);
	int64 low;
	int64 high;

	if (input->class == CLASS_FLOAT || input->display != NULL ||
		(!input->byval && input->scale == AS_DATUMS))
		return false;
	if (memo->granule != granule || memo->scale != input->scale)
		memo->span = 0;
	memo->granule = granule;
	memo->scale = input->scale;
	memo->credit += count * ENTRIES_PER_ROW;

	if (((uint64) input->max - (uint64) input->min) / granule >= MAX_SPAN / 2)
		vector_tighten(input);
	low = floor_divide(input->min, granule);
	high = floor_divide(input->max, granule);
	if (!covers(memo, low, high) && !cover(memo, low, high))
		return false;

	if (granule > 1)
	{
		divide_down(input, granule, count, codes);
		values = codes;
	}
	for (int64 i = 0, base = memo->base; i < count; i++)
		codes[i] = values[i] - base;
	if (nulls != NULL)
		for (int64 i = 0, null_code = memo->span; i < count; i++)
			codes[i] ^= (codes[i] ^ null_code) & -(int64) nulls[i];
	return true;
}

static Datum
keep(Memo *memo, Datum value)
{
	MemoryContext caller = MemoryContextSwitchTo(memo->copies);

	value = datumCopy(value, false, memo->results->typlen);
	MemoryContextSwitchTo(caller);
	return value;
}

/* Numerics are kept as scaled integers for as long as they all have one scale. */
static bool
scale_numeric(Memo *memo, Datum *value)
{
	Vector *results = memo->results;
	int64 *integers = (int64 *) results->values;
	int64 integer;
	int scale;

	if (decimal_from_numeric((const char *) varlena_of((int64) *value), &integer, &scale) &&
		(!memo->has_values || scale == results->scale))
	{
		results->scale = scale;
		*value = (Datum) integer;
		return true;
	}
	for (int code = 0; results->scale != AS_DATUMS && code < results->count; code++)
		if (states_of(memo)[code] == KNOWN && !vector_is_null(results, code))
			integers[code] = (int64) keep(
				memo, decimal_to_numeric(integers[code], results->scale, results->scale));
	results->scale = AS_DATUMS;
	return false;
}

void
memo_put(Memo *memo, int row, Datum value, bool null)
{
	Vector *results = memo->results;
	int64 code = memo->codes[row];
	bool is_first = memo->unknown == results->count;

	if (!null && !results->byval &&
		!(results->class == CLASS_NUMERIC && scale_numeric(memo, &value)))
		value = keep(memo, value);
	vector_put(results, (int) code, value, null);
	results->min = is_first ? results->values[code] : Min(results->min, results->values[code]);
	results->max = is_first ? results->values[code] : Max(results->max, results->values[code]);
	if (!results->byval && results->scale == AS_DATUMS && !null)
	{
		results->min = PG_INT64_MIN;
		results->max = PG_INT64_MAX;
	}
	memo->has_values |= !null;
	states_of(memo)[code] = KNOWN;
	memo->unknown--;
}

void
memo_abandon(Memo *memo)
{
	memo->identity = memo->span = 0;
}

int
memo_begin(Memo *memo, Vector *input, int64 granule, uint64 epoch, int count, Vector *out,
		   uint16 *missing)
{
	const int64 *codes;
	uint8 *states;
	int nmissing = 0;

	if (memo->epoch != epoch ||
		(memo->copies != NULL && memo->copies->mem_allocated > MAX_COPIED_BYTES))
		memo_abandon(memo);
	memo->epoch = epoch;

	vector_reset(out, count);
	if (input->dictionary != NULL && granule == 1)
	{
		if (memo->identity != input->dictionary->identity)
			forget(memo, input->dictionary->count);
		memo->identity = input->dictionary->identity;
		memo->span = 0;
		memo->results->first_code = input->dictionary->first_code;
		codes = input->codes;
	}
	else if (code_integers(memo, input, granule, count, vector_room(out, ROOM_CODES)))
		codes = vector_room(out, ROOM_CODES);
	else
		return -1;

	memo->codes = codes;
	states = states_of(memo);
	if (memo->unknown > memo->results->first_code)
#pragma GCC unroll 8
		for (int row = 0; row < count; row++)
			if (unlikely(states[codes[row]] == UNKNOWN))
			{
				states[codes[row]] = LISTED;
				missing[nmissing++] = row;
			}
	return nmissing;
}

void
memo_finish(Memo *memo, Vector *out)
{
	vector_set_dictionary(out, memo->results, memo->codes);
}
