/*
 * Groups by keys of any hashable type, within a memory budget. Once that is spent it admits no new
 * group, and the caller sets their rows aside for a later pass.
 */
#ifndef CACHEMGR_VECTOR_GROUPER_H
#define CACHEMGR_VECTOR_GROUPER_H

#include "vector/groups.h"
#include "vector/key.h"

typedef struct Grouper
{
	int nkeys;
	KeyCoder **coders;
	GroupTable *table;	   /* NULL if the only key's coder numbers the groups itself */
	MemoryContext context; /* what is kept here counts against the budget, and lasts one pass */
	Size budget;
	int64 max_slots;
	bool is_full;
} Grouper;

/* `rows` is an estimate of how many there will be to look up. */
extern Grouper *grouper_create(int nkeys, const KeyType *types, Size budget, double rows);

/* Starts another pass, with no groups. */
extern void grouper_restart(Grouper *grouper);

/* With `add`, makes the groups that are new, unless the grouper is full. */
extern void grouper_find(Grouper *grouper, Vector **keys, int count, bool add, Groups *found);

extern int grouper_count(const Grouper *grouper);

/* One key of some groups, if key_is_restorable. */
extern void grouper_restore_key(const Grouper *grouper, int key, const int64 *groups, int count,
								Vector *out);

/* The same for equal keys, within a pass; different for each `depth`. */
extern void grouper_hash(Grouper *grouper, Vector **keys, int count, int depth, uint64 *hashes);

/* The rows that have a group, or those that have none. */
extern const Rows *groups_choose(const Groups *groups, bool found, const Rows *of, Subset *subset);

/* Keeps only the groups of the rows at these indexes. `out` may be `groups`. */
extern void groups_select(Groups *out, const Groups *groups, const uint16 *indexes, int count);

#endif
