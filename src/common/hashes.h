/* A growing array of 64-bit hashes or ids, in the current memory context. */
#ifndef CACHEMGR_HASHES_H
#define CACHEMGR_HASHES_H

typedef struct Hashes
{
	int count;
	uint64 *items;
} Hashes;

extern void hashes_add(Hashes *hashes, uint64 hash);

/* Sorts, and removes repeats. */
extern void hashes_sort(Hashes *hashes);

extern bool hashes_contain(const Hashes *sorted, uint64 hash);

#endif
