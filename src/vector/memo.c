#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "vector/arithmetic.h"
#include "vector/memo.h"

#define MAX_SPAN (256 * 1024)

/* Clearing an entry costs far less than computing a row, so each row earns a few. */
#define ENTRIES_PER_ROW 16

#define MAX_COPIED_BYTES (16 * 1024 * 1024)

struct Memo
{
	MemoFunction function;
	void *argument;
	Vector *results;
	Vector *known; /* its nulls say which results have yet to be computed */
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
memo_create(const Vector *like, MemoFunction function, void *argument, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Memo *memo = palloc(sizeof(Memo));

	*memo = (Memo){function, argument, vector_create_like(like), vector_create_like(like)};
	if (!like->byval)
		memo->copies = AllocSetContextCreate(context, "cachemgr memo", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(caller);
	return memo;
}

static void
forget(Memo *memo, int entries)
{
	vector_reset_for_put(memo->results, entries);
	vector_renew_identity(memo->results);
	vector_reset(memo->known, entries);
	memset(vector_own_nulls(memo->known), true, entries);
	memo->unknown = entries;
	memo->has_values = false;
	memo->results->min = memo->results->max = 0;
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
		if (!memo->known->nulls[code] && !vector_is_null(results, code))
			integers[code] = (int64) keep(memo, decimal_to_numeric(integers[code], results->scale));
	results->scale = AS_DATUMS;
	return false;
}

static pg_noinline void
compute(Memo *memo, int row, int64 code)
{
	Vector *results = memo->results;
	bool null;
	Datum value = memo->function(memo->argument, row, &null);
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
	((bool *) memo->known->nulls)[code] = false;
	memo->unknown--;
}

bool
memo_apply(Memo *memo, Vector *input, int64 granule, uint64 epoch, int count, Vector *out)
{
	const int64 *codes;
	const uint8 *unknown;
	int unused = 0;

	if (memo->epoch != epoch ||
		(memo->copies != NULL && memo->copies->mem_allocated > MAX_COPIED_BYTES))
		memo->identity = memo->span = 0;
	memo->epoch = epoch;

	vector_reset(out, count);
	codes = vector_room(out, ROOM_CODES);
	if (input->dictionary != NULL && granule == 1)
	{
		if (memo->identity != input->dictionary->identity)
			forget(memo, input->dictionary->count);
		memo->identity = input->dictionary->identity;
		memo->span = 0;
		codes = input->codes;
		unused = input->dictionary->first_code;
	}
	else if (!code_integers(memo, input, granule, count, vector_room(out, ROOM_CODES)))
		return false;

	unknown = null_bytes(memo->known);
	if (memo->unknown > unused)
#pragma GCC unroll 8
		for (int row = 0; row < count; row++)
			if (unlikely(unknown[codes[row]]))
				compute(memo, row, codes[row]);
	memo->results->first_code = unused;
	vector_set_dictionary(out, memo->results, codes);
	return true;
}
