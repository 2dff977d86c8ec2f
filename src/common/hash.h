/* Order-dependent 64-bit hashing. Hashes only find candidates; they never decide a result. */
#ifndef CACHEMGR_HASH_H
#define CACHEMGR_HASH_H

#include "common/hashfn.h"
#include "port/pg_bswap.h"

static inline uint64
hash_mix(uint64 state, uint64 value)
{
	uint64 mixed = (state + UINT64CONST(0x9E3779B97F4A7C15)) * UINT64CONST(0xBF58476D1CE4E5B9);

	mixed = (mixed ^ (mixed >> 29) ^ value) * UINT64CONST(0x94D049BB133111EB);
	return mixed ^ (mixed >> 32);
}

static inline uint64
hash_mix_bytes(uint64 state, const void *bytes, int length)
{
	return hash_bytes_extended(bytes, length, state);
}

/* Odd, and 2^64 divided by the golden ratio. */
#define GOLDEN_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)

static inline uint64
hash_stir(uint64 state)
{
	state *= GOLDEN_MULTIPLIER;
	return state ^ state >> 32;
}

static inline uint32
hash_integer(uint64 integer)
{
	return hash_stir(integer ^ integer >> 29) * GOLDEN_MULTIPLIER >> 32;
}

static inline uint64
load_bytes(const char *data, Size size)
{
	uint64 result = 0;

	memcpy(&result, data, size);
	return result;
}

/* Several times quicker than hash_bytes(), on short and long values alike. */
static inline uint32
hash_quickly(const char *bytes, Size size)
{
	uint64 state = size * GOLDEN_MULTIPLIER;

	/* The last load overlaps the one before, to stay inside the value. */
	if (size >= 8)
	{
		for (Size i = 0; i + 8 < size; i += 8)
			state = hash_stir(state ^ load_bytes(bytes + i, 8));
		state ^= load_bytes(bytes + size - 8, 8);
	}
	else if (size >= 4)
		state ^= pg_bswap64(load_bytes(bytes, 4)) | load_bytes(bytes + size - 4, 4);
	else if (size > 0)
		state ^= (uint8) bytes[0] << 16 | (uint8) bytes[size / 2] << 8 | (uint8) bytes[size - 1];
	return hash_integer(state);
}

#endif
