/*
 * A hash table of numbers, for callers that keep the keys themselves and look up a window at a
 * time. A bucket has the upper half of a hash and then a number plus 1, or is 0.
 */
#ifndef CACHEMGR_VECTOR_BUCKETS_H
#define CACHEMGR_VECTOR_BUCKETS_H

/* With more entries than this, what a row needs is fetched ahead. */
#define CACHED_ENTRIES (32 * 1024)

/* Starts out zeroed. */
typedef struct Buckets
{
	uint64 *items;
	uint64 mask;
	int shift;
} Buckets;

extern void buckets_reserve(Buckets *buckets, int64 entries, MemoryContext context);

static inline uint64
bucket_make(uint64 hash, int32 number)
{
	return hash >> 32 << 32 | (uint32) (number + 1);
}

/* -1 for an empty one. */
static inline int32
bucket_number(uint64 bucket)
{
	return (int32) bucket - 1;
}

static inline uint64 *
bucket_first(const Buckets *buckets, uint64 hash)
{
	return &buckets->items[hash >> buckets->shift];
}

/* The first from `bucket` on that is empty or may be the one. */
static inline uint64 *
bucket_seek(const Buckets *buckets, uint64 *bucket, uint64 hash)
{
	while (*bucket != 0 && (*bucket ^ hash) >> 32 != 0)
		bucket = &buckets->items[(bucket - buckets->items + 1) & buckets->mask];
	return bucket;
}

static inline uint64 *
bucket_seek_next(const Buckets *buckets, uint64 *bucket, uint64 hash)
{
	return bucket_seek(buckets, &buckets->items[(bucket - buckets->items + 1) & buckets->mask],
					   hash);
}

/* For a number that is not there yet. */
extern void buckets_put(Buckets *buckets, uint64 bucket);

/* Large arrays that are read at random, which would otherwise be mostly TLB misses. */
extern void *in_huge_pages(void *array, Size size);
extern void *allocate_zeroed(MemoryContext context, Size size);

#endif
