/* Order-dependent 64-bit hashing. Hashes only find candidates; they never decide a result. */
#ifndef CACHEMGR_HASH_H
#define CACHEMGR_HASH_H

#include "common/hashfn.h"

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

#endif
