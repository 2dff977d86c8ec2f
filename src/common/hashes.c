#include "postgres.h"

#include "lib/qunique.h"

#include "common/hashes.h"

#define FIRST_CAPACITY 8

void
hashes_add(Hashes *hashes, uint64 hash)
{
	if (hashes->count == 0)
		hashes->items = palloc(FIRST_CAPACITY * sizeof(uint64));
	else if (hashes->count >= FIRST_CAPACITY && (hashes->count & (hashes->count - 1)) == 0)
		hashes->items = repalloc(hashes->items, sizeof(uint64) * 2 * hashes->count);
	hashes->items[hashes->count++] = hash;
}

static int
compare(const void *left, const void *right)
{
	uint64 a = *(const uint64 *) left;
	uint64 b = *(const uint64 *) right;

	return (a > b) - (a < b);
}

void
hashes_sort(Hashes *hashes)
{
	if (hashes->count < 2)
		return;
	qsort(hashes->items, hashes->count, sizeof(uint64), compare);
	hashes->count = (int) qunique(hashes->items, hashes->count, sizeof(uint64), compare);
}

bool
hashes_contain(const Hashes *sorted, uint64 hash)
{
	return sorted->count > 0 &&
		   bsearch(&hash, sorted->items, sorted->count, sizeof(uint64), compare) != NULL;
}
