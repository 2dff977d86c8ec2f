/*
 * A backend's least-recently-used cache of objects that each fill a memory context. An object
 * lives while it is on the shelf or some other memory context holds it, so nobody releases one.
 */
#ifndef CACHEMGR_SHELF_H
#define CACHEMGR_SHELF_H

#include "lib/ilist.h"
#include "utils/hsearch.h"

typedef struct Shelf
{
	const char *name;
	HTAB *items;
	dlist_head by_recency;
} Shelf;

/* The first member of a shelved object. */
typedef struct ShelfItem
{
	MemoryContext context;
	int holders;
	uint64 key;
	dlist_node recency;
} ShelfItem;

/* A zeroed object in a new context of its own, held by the current one. */
extern void *shelf_item_create(Size size);

/* Keeps the object alive for as long as the current memory context is. */
extern void shelf_item_hold(ShelfItem *item);

/* The object under the key, not yet held, or NULL. Keys are hashes: check what comes back. */
extern void *shelf_find(Shelf *shelf, uint64 key);

extern void shelf_put(Shelf *shelf, uint64 key, ShelfItem *item, int capacity);

#endif
