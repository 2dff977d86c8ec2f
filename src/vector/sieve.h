/*
 * A bit for each of a join's inner keys, by which most outer rows without a match are dropped
 * before they are looked up or set aside. It goes by those of the keys that are plain integers.
 */
#ifndef CACHEMGR_VECTOR_SIEVE_H
#define CACHEMGR_VECTOR_SIEVE_H

#include "vector/grouper.h"

typedef struct Sieve Sieve;

extern bool sieve_is_possible(const Grouper *grouper);

/* Starts with the grouper's keys, and lasts as they do. If that is full, it has room for more. */
extern Sieve *sieve_create(const Grouper *grouper);

extern void sieve_add(Sieve *sieve, Vector **keys, int count);

/* Sets a bit for each row whose keys may have been added. */
extern void sieve_test(const Sieve *sieve, Vector **keys, int count, uint64 *bits);

#endif
