#include "postgres.h"

#include "utils/memutils.h"

#include "common/shelf.h"

typedef struct ShelfSlot
{
	uint64 key;
	ShelfItem *item;
} ShelfSlot;

static void
release(void *argument)
{
	ShelfItem *item = argument;

	if (--item->holders == 0)
		MemoryContextDelete(item->context);
}

void
shelf_item_hold(ShelfItem *item)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	callback->func = release;
	callback->arg = item;
	item->holders++;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
}

void *
shelf_item_create(Size size)
{
	MemoryContext context =
		AllocSetContextCreate(CacheMemoryContext, "cachemgr shelf item", 0,
							  ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_INITSIZE * 8);
	ShelfItem *item = MemoryContextAllocZero(context, size);

	item->context = context;
	shelf_item_hold(item);
	return item;
}

void *
shelf_find(Shelf *shelf, uint64 key)
{
	ShelfSlot *slot = shelf->items ? hash_search(shelf->items, &key, HASH_FIND, NULL) : NULL;

	if (slot == NULL)
		return NULL;
	dlist_move_head(&shelf->by_recency, &slot->item->recency);
	return slot->item;
}

static void
take_off(Shelf *shelf, ShelfItem *item)
{
	hash_search(shelf->items, &item->key, HASH_REMOVE, NULL);
	dlist_delete(&item->recency);
	release(item);
}

void
shelf_put(Shelf *shelf, uint64 key, ShelfItem *item, int capacity)
{
	ShelfItem *previous = shelf_find(shelf, key);
	ShelfSlot *slot;

	if (shelf->items == NULL)
	{
		HASHCTL layout = {.keysize = sizeof(uint64), .entrysize = sizeof(ShelfSlot)};

		shelf->items = hash_create(shelf->name, 64, &layout, HASH_ELEM | HASH_BLOBS);
		dlist_init(&shelf->by_recency);
	}
	if (previous != NULL)
		take_off(shelf, previous);

	slot = hash_search(shelf->items, &key, HASH_ENTER, NULL);
	slot->item = item;
	item->key = key;
	item->holders++;
	dlist_push_head(&shelf->by_recency, &item->recency);

	while (hash_get_num_entries(shelf->items) > capacity)
		take_off(shelf, dlist_tail_element(ShelfItem, recency, &shelf->by_recency));
}
