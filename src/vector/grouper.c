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
	grouper->table = groups_create(grouper->nkeys, grouper->max_slots);
	grouper->is_full = false;
	MemoryContextSwitchTo(caller);
}

/* Every pass takes its first window, so that each makes progress. */
static bool
has_room(Grouper *grouper, int more)
{
	uint32 groups = groups_count(grouper->table);
	bool may_double = groups + more > pg_nextpower2_32(Max(groups, WINDOW_ROWS));

	return groups == 0 ||
		   (groups < MAX_GROUPS &&
			MemoryContextMemAllocated(grouper->context, true) * (may_double ? 2 : 1) <=
				grouper->budget);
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
	groups_find(grouper->table, integers, count, add, found);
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
	out->is_one = groups->is_one;
}
