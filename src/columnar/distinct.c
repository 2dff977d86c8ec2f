/* Hashing values, to count them and to build dictionaries. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "columnar/distinct.h"
#include "common/hash.h"

/* A bitmap of hashes this sparse loses few values to collisions. */
#define BITS_PER_ROW 8

/* Values made to collide must not make a dictionary take quadratic time. */
#define MAX_COLLISIONS_PER_ROW 16

static inline uint32
hash_value(const PendingColumn *column, int64 offset)
{
	const char *value = pending_value(column, offset);

	return hash_quickly(value, pending_value_size(column, value));
}

static inline bool
same_value(const PendingColumn *column, int64 offset_a, int64 offset_b)
{
	const char *a = pending_value(column, offset_a);
	const char *b = pending_value(column, offset_b);
	Size size = pending_value_size(column, a);

	return size == pending_value_size(column, b) && memcmp(a, b, size) == 0;
}

static void *
alloc_zeroed(Size size)
{
	return palloc_extended(size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

/* Inlined twice, so that neither loop tests `byval`. */
static pg_attribute_always_inline int
count_values(PendingColumn *column, const int64 *integers, int count, bool byval)
{
	uint64 nbits = pg_nextpower2_64((uint64) count * BITS_PER_ROW + 63);
	uint64 *seen = alloc_zeroed(nbits / BITS_PER_BYTE);
	int few = count / 16;
	int distinct = 0;

	for (int i = 0; i < count; i++)
	{
		/* Nulls repeat a neighbour, which may be megabytes long. */
		if (!byval && i > 0 && integers[i] == integers[i - 1])
			continue;

		uint32 hash = byval ? hash_integer(integers[i]) : hash_value(column, integers[i]);
		uint64 *word = &seen[(hash & (nbits - 1)) / 64];
		bool is_new = (*word >> hash % 64 & 1) == 0;

		/* While the bitmap is nearly empty, a set bit means a repeat. */
		if (distinct < few && !is_new)
			continue;
		distinct += is_new;
		*word |= UINT64CONST(1) << hash % 64;
		if (column->is_sketched)
			addHyperLogLog(&column->sketch, hash);
	}
	return distinct;
}

int
distinct_count(PendingColumn *column, const int64 *integers, int count)
{
	if (column->byval)
		return count_values(column, integers, count, true);
	return count_values(column, integers, count, false);
}

bool
distinct_dictionary(const int64 *integers, int nrows, const PendingColumn *area_of, int expected,
					ColumnDictionary *result)
{
	int max_entries = Min((int64) expected * 2 + 16, nrows);
	uint64 mask = pg_nextpower2_64((uint64) max_entries * 2) - 1;
	int32 *slots = alloc_zeroed((mask + 1) * sizeof(int32)); /* code + 1 */
	int64 *entries = pending_alloc_integers(max_entries);
	int64 *codes = pending_alloc_integers(nrows);
	int64 collisions_left = (int64) nrows * MAX_COLLISIONS_PER_ROW;
	int nentries = 0;

	for (int i = 0; i < nrows; i++)
	{
		int64 integer = integers[i];

		if (area_of != NULL && i > 0 && integer == integers[i - 1])
		{
			codes[i] = codes[i - 1];
			continue;
		}

		uint64 slot =
			(area_of != NULL ? hash_value(area_of, integer) : hash_integer(integer)) & mask;

		for (; slots[slot] != 0; slot = (slot + 1) & mask)
		{
			int64 entry = entries[slots[slot] - 1];

			if (area_of != NULL ? same_value(area_of, entry, integer) : entry == integer)
				break;
			if (collisions_left-- == 0)
				return false;
		}
		if (slots[slot] == 0)
		{
			if (nentries == max_entries)
				return false;
			entries[nentries++] = integer;
			slots[slot] = nentries;
		}
		codes[i] = slots[slot] - 1;
	}

	*result = (ColumnDictionary){nentries, entries, codes};
	return true;
}
