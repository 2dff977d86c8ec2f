/*
 * Numbers the distinct combinations of some integer keys from 0, in the order in which they come.
 * While the keys' ranges are small they index an array; after that they are hashed.
 */
#ifndef CACHEMGR_VECTOR_GROUPS_H
#define CACHEMGR_VECTOR_GROUPS_H

#include "vector/vector.h"

#define MAX_GROUP_KEYS 32
#define NO_GROUP (-1)

typedef struct GroupTable GroupTable;

/* The group of each row of a window. */
typedef struct Groups
{
	int count;
	int missing; /* how many are NO_GROUP */
	int limit;	 /* all are below this */
	bool is_one; /* known to be all the same */
	int32 ids[WINDOW_ROWS];
} Groups;

/* Lives in the current memory context. The array will have at most `max_slots`. */
extern GroupTable *groups_create(int nkeys, int64 max_slots);

/* The keys are flat. NULL is a key like any other. */
extern void groups_find(GroupTable *table, Vector **keys, int count, bool add, Groups *found);

extern int groups_count(const GroupTable *table);

/* The bytes of the array that the keys index, which does not grow with the number of groups. */
extern Size groups_array_size(const GroupTable *table);

/* One key of some groups, into a vector's own storage. */
extern void groups_key(const GroupTable *table, int key, const int64 *groups, int count,
					   Vector *out);

/* An array of one element for each group, or NULL, extended with zeroes. Its room doubles. */
extern void *groups_grow_array(void *array, Size width, int from, int to, MemoryContext context);

#endif
