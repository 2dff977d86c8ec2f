#include "postgres.h"

#include "port/pg_bitutils.h"

#include "common/hash.h"
#include "common/simd.h"
#include "vector/buckets.h"
#include "vector/groups.h"

/* Laying the array out again visits every group. */
#define MAX_LAYOUTS 48

/* The array covers `span` values of a key from `base`, and then NULL if there has been one. */
typedef struct KeyRange
{
	int64 min; /* of the keys so far */
	int64 max;
	bool has_null;
	int64 base;
	int64 span;
	int64 width; /* the span, and a place for NULL */
} KeyRange;

struct GroupTable
{
	MemoryContext context;
	int nkeys;
	int count;
	int capacity;
	int64 *keys;   /* group by group; 0 for NULL */
	uint32 *nulls; /* a bit for each key; NULL until there is one */

	int64 max_slots;
	int layouts;
	int64 nslots;
	int32 *slots; /* a group plus 1 */

	Buckets buckets; /* once there is no array */

	KeyRange ranges[FLEXIBLE_ARRAY_MEMBER];
};

void *
groups_grow_array(void *array, Size width, int from, int to, MemoryContext context)
{
	Size room = pg_nextpower2_32(Max(to, 1)) * width;

	if (array == NULL)
		array = in_huge_pages(MemoryContextAllocHuge(context, room), room);
	else if (room > pg_nextpower2_32(from) * width)
		array = in_huge_pages(repalloc_huge(array, room), room);
	memset((char *) array + from * width, 0, (to - from) * width);
	return array;
}

GroupTable *
groups_create(int nkeys, int64 max_slots)
{
	GroupTable *table = palloc0(offsetof(GroupTable, ranges) + nkeys * sizeof(KeyRange));

	table->context = CurrentMemoryContext;
	table->nkeys = nkeys;
	table->max_slots = max_slots;
	for (int key = 0; key < nkeys; key++)
		table->ranges[key] = (KeyRange){PG_INT64_MAX, PG_INT64_MIN};
	return table;
}

int
groups_count(const GroupTable *table)
{
	return table->count;
}

Size
groups_array_size(const GroupTable *table)
{
	return table->slots != NULL ? table->nslots * sizeof(int32) : 0;
}

static inline uint32
nulls_of(const GroupTable *table, int64 group)
{
	return table->nulls != NULL ? table->nulls[group] : 0;
}

static pg_noinline void
grow(GroupTable *table)
{
	int capacity = table->capacity + Min(Max(table->capacity, 64), 4 * WINDOW_ROWS);

	table->keys = groups_grow_array(table->keys, table->nkeys * sizeof(int64), table->capacity,
									capacity, table->context);
	if (table->nulls != NULL)
		table->nulls = groups_grow_array(table->nulls, sizeof(uint32), table->capacity, capacity,
										 table->context);
	table->capacity = capacity;
}

static inline int32
add_group(GroupTable *table, Vector **keys, int row)
{
	int group = table->count++;

	if (unlikely(group == table->capacity))
		grow(table);
	for (int key = 0; key < table->nkeys; key++)
		if (!vector_is_null(keys[key], row))
			table->keys[(Size) group * table->nkeys + key] = keys[key]->values[row];
		else
		{
			if (table->nulls == NULL)
				table->nulls =
					groups_grow_array(NULL, sizeof(uint32), 0, table->capacity, table->context);
			table->nulls[group] |= 1U << key;
		}
	return group;
}

static inline uint64
mix(uint64 hash, uint64 key)
{
	hash = (hash ^ key ^ key >> 32) * GOLDEN_MULTIPLIER;
	return (hash ^ hash >> 29) * GOLDEN_MULTIPLIER;
}

static void
switch_to_hashing(GroupTable *table)
{
	for (int group = 0; group < table->count; group++)
	{
		uint64 hash = 0;

		for (int key = 0; key < table->nkeys; key++)
			hash = mix(hash, table->keys[(Size) group * table->nkeys + key]);
		buckets_put(&table->buckets, bucket_make(hash, group));
	}
	if (table->slots != NULL)
		pfree(table->slots - 1);
	table->slots = NULL;
}

static inline bool
has_keys(const GroupTable *table, int64 group, Vector **keys, int nkeys, int row, bool has_nulls)
{
	uint32 nulls = 0;

	for (int key = 0; key < nkeys; key++)
		if (has_nulls && vector_is_null(keys[key], row))
			nulls |= 1U << key;
		else if (table->keys[group * nkeys + key] != keys[key]->values[row])
			return false;
	return !has_nulls || nulls_of(table, group) == nulls;
}

static pg_attribute_always_inline void
probe(GroupTable *table, Vector **keys, int nkeys, bool has_nulls, const uint64 *hashes, bool add,
	  Groups *found, int count)
{
	Buckets buckets = table->buckets;
	int missing = 0;

	for (int i = 0; i < count; i++)
	{
		uint64 *bucket = bucket_seek(&buckets, bucket_first(&buckets, hashes[i]), hashes[i]);

		while (*bucket != 0 && !has_keys(table, bucket_number(*bucket), keys, nkeys, i, has_nulls))
			bucket = bucket_seek_next(&buckets, bucket, hashes[i]);
		if (*bucket == 0 && add)
			*bucket = bucket_make(hashes[i], add_group(table, keys, i));
		missing += *bucket == 0;
		found->ids[i] = bucket_number(*bucket);
	}
	found->missing = missing;
}

VECTORIZED static void
find_hashed(GroupTable *table, Vector **keys, int count, bool add, Groups *found)
{
	uint64 hashes[WINDOW_ROWS];
	bool has_nulls = table->nulls != NULL;
	bool is_switching = table->buckets.items == NULL;

	buckets_reserve(&table->buckets, table->count + (add ? count : 1), table->context);
	if (is_switching)
		switch_to_hashing(table);
	memset(hashes, 0, count * sizeof(uint64));
	for (int key = 0; key < table->nkeys; key++)
	{
		const int64 *values = keys[key]->values;
		const uint8 *nulls = null_bytes(keys[key]);

		has_nulls |= nulls != NULL;
		for (int i = 0; i < count; i++)
			hashes[i] =
				mix(hashes[i], nulls != NULL ? values[i] & ((int64) nulls[i] - 1) : values[i]);
	}

	/* Loads that do not wait for each other, for a table that is larger than the cache. */
	for (int i = 0; table->count > CACHED_ENTRIES && i < count; i++)
		__builtin_prefetch(bucket_first(&table->buckets, hashes[i]));
	for (int i = 0; table->count > CACHED_ENTRIES && i < count; i++)
		__builtin_prefetch(
			&table->keys[(int64) bucket_number(*bucket_first(&table->buckets, hashes[i])) *
						 table->nkeys]);

	if (table->nkeys == 1 && !has_nulls)
		probe(table, keys, 1, false, hashes, add, found, count);
	else if (table->nkeys == 2 && !has_nulls)
		probe(table, keys, 2, false, hashes, add, found, count);
	else
		probe(table, keys, table->nkeys, true, hashes, add, found, count);
}

static bool
covers(const KeyRange *range, const Vector *keys)
{
	return keys->min >= range->base &&
		   (uint64) keys->max - (uint64) range->base < (uint64) range->span &&
		   (keys->nulls == NULL || range->width > range->span);
}

/* Gives each key its range and `spare` quarters more. Returns the slots that this needs, or 0. */
static int64
plan_slots(GroupTable *table, int spare)
{
	int64 slots = 1;

	for (KeyRange *range = table->ranges; range < table->ranges + table->nkeys; range++)
	{
		uint64 span = (uint64) range->max - (uint64) range->min;
		int64 room;

		if (span >= (uint64) table->max_slots || range->min < PG_INT64_MIN / 2)
			return 0;
		room = (int64) span * spare / 4;
		range->base = range->min - room / 4;
		range->span = (int64) span + 1 + room;
		range->width = range->span + range->has_null;
		if ((slots *= range->width) > table->max_slots)
			return 0;
	}
	return slots;
}

static bool
lay_out(GroupTable *table)
{
	int64 slots = 0;

	for (int spare = table->layouts < 2 ? 1 : 4; slots == 0 && spare >= 0; spare -= 1 + spare / 2)
		slots = plan_slots(table, spare);
	if (slots == 0 || table->layouts++ == MAX_LAYOUTS)
		return false;
	if (table->slots != NULL)
		pfree(table->slots - 1);
	table->slots = (int32 *) allocate_zeroed(table->context, (slots + 1) * sizeof(int32)) + 1;
	table->nslots = slots;
	for (int group = 0; group < table->count; group++)
	{
		int64 slot = 0;

		for (int key = 0; key < table->nkeys; key++)
		{
			const KeyRange *range = &table->ranges[key];

			slot = slot * range->width +
				   (nulls_of(table, group) >> key & 1
						? range->span
						: table->keys[(Size) group * table->nkeys + key] - range->base);
		}
		table->slots[slot] = group + 1;
	}
	return true;
}

/* False if the keys no longer fit an array. */
static bool
cover_keys(GroupTable *table, Vector **keys)
{
	bool is_covered = table->slots != NULL;

	for (int key = 0; key < table->nkeys; key++)
	{
		KeyRange *range = &table->ranges[key];

		if (!covers(range, keys[key]) &&
			(uint64) keys[key]->max - (uint64) keys[key]->min >= (uint64) table->max_slots / 4)
			vector_tighten(keys[key]);
		is_covered = is_covered && covers(range, keys[key]);
		range->min = Min(range->min, keys[key]->min);
		range->max = Max(range->max, keys[key]->max);
		range->has_null |= keys[key]->nulls != NULL;
	}
	return is_covered || lay_out(table);
}

/* Keys that the array does not cover get slot -1. */
VECTORIZED static void
locate_slots(const GroupTable *table, Vector **keys, int count, int32 *pg_restrict slots)
{
	memset(slots, 0, count * sizeof(int32));
	for (int key = 0; key < table->nkeys; key++)
	{
		const KeyRange *range = &table->ranges[key];
		const int64 *values = keys[key]->values;
		const uint8 *nulls = null_bytes(keys[key]);
		uint64 base = range->base;
		uint64 span = range->span;
		uint64 width = range->width;

		if (nulls == NULL && key == 0 && covers(range, keys[key]))
		{
			for (int i = 0; i < count; i++)
				slots[i] = (int32) (values[i] - base);
			continue;
		}
		for (int i = 0; i < count; i++)
		{
			uint64 is_null = nulls != NULL ? nulls[i] : 0;
			uint64 offset = ((values[i] - base) & (is_null - 1)) | (span & -is_null);
			int32 outside = -(int32) (offset >= span + (is_null & (width > span))) | slots[i] >> 31;

			slots[i] = (int32) ((uint32) slots[i] * (uint32) width + (uint32) offset) | outside;
		}
	}
}

VECTORIZED static void
find_in_array(GroupTable *table, Vector **keys, int count, bool add, Groups *found)
{
	int32 *pg_restrict ids = found->ids;
	int32 *pg_restrict slots = table->slots;
	int missing = 0;

	locate_slots(table, keys, count, ids);
	for (int i = 0; table->count > CACHED_ENTRIES && i < count; i++)
		__builtin_prefetch(&slots[ids[i]]);
	if (add)
#pragma GCC unroll 4
		for (int i = 0; i < count; i++)
		{
			if (unlikely(slots[ids[i]] == 0))
				slots[ids[i]] = add_group(table, keys, i) + 1;
			ids[i] = slots[ids[i]] - 1;
		}
	else
	{
		/* Slot -1 is always empty. */
#pragma GCC unroll 8
		for (int i = 0; i < count; i++)
			ids[i] = slots[ids[i]];
		for (int i = 0; i < count; i++)
			missing += --ids[i] < 0;
	}
	found->missing = missing;
}

VECTORIZED void
groups_find(GroupTable *table, Vector **keys, int count, bool add, Groups *found)
{
	int looked_up;

	found->count = count;
	found->missing = 0;
	found->is_one = true;
	for (int key = 0; key < table->nkeys && found->is_one; key++)
	{
		const int64 *values = keys[key]->values;

		if (values[0] == values[count / 2] && values[0] == values[count - 1])
			vector_tighten(keys[key]);
		found->is_one = keys[key]->min == keys[key]->max && keys[key]->nulls == NULL;
	}
	looked_up = found->is_one ? 1 : count;

	if (table->buckets.items == NULL && (add ? cover_keys(table, keys) : table->slots != NULL))
		find_in_array(table, keys, looked_up, add, found);
	else
		find_hashed(table, keys, looked_up, add, found);

	found->limit = table->count;
	if (!found->is_one)
		return;
	for (int32 i = 1, id = found->ids[0]; i < count; i++)
		found->ids[i] = id;
	found->missing *= count;
}

void
groups_key(const GroupTable *table, int key, const int64 *groups, int count, Vector *out)
{
	vector_reset_for_put(out, count);
	for (int i = 0; i < count; i++)
		vector_put(out, i, table->keys[groups[i] * table->nkeys + key],
				   nulls_of(table, groups[i]) >> key & 1);
}
