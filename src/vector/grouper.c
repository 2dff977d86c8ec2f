#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "common/simd.h"
#include "vector/grouper.h"

#define MIN_SLOTS 4096
#define MAX_SLOTS (64 * 1024 * 1024)
#define SLOTS_PER_ROW 8

/* Groups are numbered with 32 bits, and arrays double. */
#define MAX_GROUPS (256 * 1024 * 1024)

Grouper *
grouper_create(int nkeys, const KeyType *types, Size budget, double rows)
{
	Grouper *grouper = palloc(sizeof(Grouper));
	double slots = Min(rows * SLOTS_PER_ROW, (double) budget / 3 / sizeof(int32));

	*grouper = (Grouper){nkeys, palloc(nkeys * sizeof(KeyCoder *)), .budget = budget,
						 .max_slots = (int64) Max(Min(slots, MAX_SLOTS), MIN_SLOTS)};
	/* Small blocks, or the last would overshoot the budget. */
	grouper->context =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr groups", 0, ALLOCSET_DEFAULT_INITSIZE,
							  Max(Min(pg_prevpower2_size_t(budget / 16), ALLOCSET_DEFAULT_MAXSIZE),
								  ALLOCSET_DEFAULT_INITSIZE));
	for (int key = 0; key < nkeys; key++)
		grouper->coders[key] = key_coder_create(types[key]);
	grouper_restart(grouper);
	return grouper;
}

void
grouper_restart(Grouper *grouper)
{
	MemoryContext caller = MemoryContextSwitchTo(grouper->context);

	MemoryContextReset(grouper->context);
	for (int key = 0; key < grouper->nkeys; key++)
		key_coder_restart(grouper->coders[key], grouper->context);
	grouper->table = grouper->nkeys == 1 && key_is_numbered(grouper->coders[0])
						 ? NULL
						 : groups_create(grouper->nkeys, grouper->max_slots);
	grouper->is_full = false;
	MemoryContextSwitchTo(caller);
}

int
grouper_count(const Grouper *grouper)
{
	return grouper->table != NULL ? groups_count(grouper->table)
								  : key_count_numbered(grouper->coders[0]);
}

void
grouper_restore_key(const Grouper *grouper, int key, const int64 *groups, int count, Vector *out)
{
	if (grouper->table != NULL)
		groups_key(grouper->table, key, groups, count, out);
	else
	{
		vector_reset(out, count);
		out->values = groups;
	}
	key_restore(grouper->coders[key], out);
}

VECTORIZED static void
take_numbers_as_groups(const Grouper *grouper, const Vector *numbers, int count, Groups *found)
{
	const int64 *values = numbers->values;
	int missing = 0;

	for (int i = 0; i < count; i++)
		missing += (found->ids[i] = (int32) values[i]) < 0;
	found->count = count;
	found->missing = missing;
	found->limit = grouper_count(grouper);
	found->is_one = numbers->min == numbers->max;
}

/* Every pass takes its first window, so that each makes progress. */
static bool
has_room(Grouper *grouper, int more)
{
	uint32 groups = grouper_count(grouper);
	bool may_double = groups + more > pg_nextpower2_32(Max(groups, WINDOW_ROWS));
	Size used = MemoryContextMemAllocated(grouper->context, true);

	if (may_double)
		used += used - (grouper->table != NULL ? groups_array_size(grouper->table) : 0);
	return groups == 0 || (groups < MAX_GROUPS && used <= grouper->budget);
}

void
grouper_find(Grouper *grouper, Vector **keys, int count, bool add, Groups *found)
{
	Vector *integers[MAX_GROUP_KEYS];

	if (add && !grouper->is_full)
		grouper->is_full = !has_room(grouper, count);
	add = add && !grouper->is_full;
	for (int key = 0; key < grouper->nkeys; key++)
		integers[key] = key_integers(grouper->coders[key], keys[key], count, add);
	if (grouper->table != NULL)
		groups_find(grouper->table, integers, count, add, found);
	else
		take_numbers_as_groups(grouper, integers[0], count, found);
}

void
grouper_hash(Grouper *grouper, Vector **keys, int count, int depth, uint64 *hashes)
{
	for (int i = 0; i < count; i++)
		hashes[i] = depth;
	for (int key = 0; key < grouper->nkeys; key++)
		key_hash(grouper->coders[key], keys[key], count, hashes);
}

VECTORIZED const Rows *
groups_choose(const Groups *groups, bool found, const Rows *of, Subset *subset)
{
	uint64 bits[WINDOW_WORDS];
	int count = groups->count;

	SET_BITS(bits, count, ((uint32) groups->ids[i] >> 31) ^ found);
	return subset_choose_bits(subset, of, bits);
}

void
groups_select(Groups *out, const Groups *groups, const uint16 *indexes, int count)
{
	for (int i = 0; i < count; i++)
		out->ids[i] = groups->ids[indexes[i]];
	out->count = count;
	out->missing = 0;
	out->limit = groups->limit;
	out->is_one = groups->is_one;
}
