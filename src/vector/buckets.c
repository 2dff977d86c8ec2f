#include "postgres.h"

#include <sys/mman.h>
#include <unistd.h>

#include "port/pg_bitutils.h"

#include "vector/buckets.h"

#define HUGE_PAGE (2 * 1024 * 1024)

void *
in_huge_pages(void *array, Size size)
{
#ifdef MADV_HUGEPAGE
	if (size >= 2 * HUGE_PAGE)
		madvise((void *) TYPEALIGN_DOWN(getpagesize(), array), size, MADV_HUGEPAGE);
#endif
	return array;
}

void *
allocate_zeroed(MemoryContext context, Size size)
{
	return memset(in_huge_pages(MemoryContextAllocHuge(context, size), size), 0, size);
}

void
buckets_put(Buckets *buckets, uint64 bucket)
{
	uint64 place = bucket >> buckets->shift;

	while (buckets->items[place] != 0)
		place = (place + 1) & buckets->mask;
	buckets->items[place] = bucket;
}

/* A hash's upper bits choose the bucket, so moving to a larger table runs through both in order. */
void
buckets_reserve(Buckets *buckets, int64 entries, MemoryContext context)
{
	Buckets old = *buckets;
	uint64 size = pg_nextpower2_64(entries * 2);

	if ((uint64) entries * 3 / 2 < old.mask)
		return;
	*buckets = (Buckets){allocate_zeroed(context, size * sizeof(uint64)), size - 1,
						 64 - pg_leftmost_one_pos64(size)};
	if (old.items == NULL)
		return;
	for (uint64 i = 0; i <= old.mask; i++)
		if (old.items[i] != 0)
			buckets_put(buckets, old.items[i]);
	pfree(old.items);
}
