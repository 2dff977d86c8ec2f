#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "port/pg_bitutils.h"

#include "common/hash.h"
#include "common/simd.h"
#include "vector/buckets.h"
#include "vector/sieve.h"

#define BITS_PER_KEY 32
#define MIN_BITS (256 * 1024)
#define MAX_BITS (1024 * 1024 * 1024)

struct Sieve
{
	const Grouper *grouper;
	int width_log;
	uint32 *words;
};

bool
sieve_is_possible(const Grouper *grouper)
{
	for (int key = 0; key < grouper->nkeys; key++)
		if (key_is_integer(grouper->coders[key]))
			return true;
	return false;
}

/* Keys that are close get bits that are close, and none that they share. */
static pg_attribute_always_inline void
locate_bits(const Sieve *sieve, Vector **keys, int count, uint32 *pg_restrict places)
{
	uint64 mixed[WINDOW_ROWS];
	const uint64 *sums = NULL;
	int shift = sieve->width_log;

	for (int key = 0; key < sieve->grouper->nkeys; key++)
	{
		const uint64 *values;

		if (!key_is_integer(sieve->grouper->coders[key]))
			continue;
		values = (const uint64 *) vector_flatten(keys[key])->values;
		for (int i = 0; sums != NULL && i < count; i++)
			mixed[i] = hash_stir(sums[i]) + values[i];
		sums = sums != NULL ? mixed : values;
	}
	Assert(sums != NULL);
	for (int i = 0; i < count; i++)
		places[i] = ((uint32) sums[i] + (uint32) (sums[i] >> shift) * (uint32) GOLDEN_MULTIPLIER) &
					((1U << shift) - 1);
}

VECTORIZED void
sieve_add(Sieve *sieve, Vector **keys, int count)
{
	uint32 places[WINDOW_ROWS];
	uint32 *words = sieve->words;

	locate_bits(sieve, keys, count, places);
	for (int i = 0; i < count; i++)
		words[places[i] / 32] |= 1U << places[i] % 32;
}

VECTORIZED void
sieve_test(const Sieve *sieve, Vector **keys, int count, uint64 *bits)
{
	uint32 places[WINDOW_ROWS];
	uint32 found[WINDOW_ROWS];
	const uint32 *words = sieve->words;

	locate_bits(sieve, keys, count, places);
#pragma GCC unroll 8
	for (int i = 0; i < count; i++)
		found[i] = words[places[i] / 32];
	SET_BITS(bits, count, found[i] >> places[i] % 32 & 1);
}

static void
add_groups(Sieve *sieve)
{
	const Grouper *grouper = sieve->grouper;
	Vector *keys[MAX_GROUP_KEYS];
	int64 groups[WINDOW_ROWS];

	for (int key = 0; key < grouper->nkeys; key++)
		keys[key] = vector_create(INT8OID);
	for (int first = 0; first < grouper_count(grouper); first += WINDOW_ROWS)
	{
		int count = Min(grouper_count(grouper) - first, WINDOW_ROWS);

		for (int i = 0; i < count; i++)
			groups[i] = first + i;
		for (int key = 0; key < grouper->nkeys; key++)
			if (key_is_integer(grouper->coders[key]))
				grouper_restore_key(grouper, key, groups, count, keys[key]);
		sieve_add(sieve, keys, count);
	}
}

/* It takes an eighth of the budget at most. */
Sieve *
sieve_create(const Grouper *grouper)
{
	Sieve *sieve = MemoryContextAlloc(grouper->context, sizeof(Sieve));
	uint64 wanted =
		grouper->is_full ? MAX_BITS : (uint64) grouper_count(grouper) * BITS_PER_KEY * 2;
	int width_log =
		pg_leftmost_one_pos64(Min(Min(Max(wanted, MIN_BITS), MAX_BITS), grouper->budget));

	*sieve = (Sieve){grouper, width_log,
					 allocate_zeroed(grouper->context, ((Size) 1 << width_log) / BITS_PER_BYTE)};
	add_groups(sieve);
	return sieve;
}
