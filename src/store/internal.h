/*
 * What store.c, room.c and chunks.c share.
 *
 * Locking: the queue lock is held exclusively to publish or remove an entry, and covers the queues
 * and the lists of copies. A bucket's lock is taken after it. A lookup takes only the bucket's, in
 * shared mode. Memory is freed, and the registry told, with neither held.
 */
#ifndef CACHEMGR_STORE_INTERNAL_H
#define CACHEMGR_STORE_INTERNAL_H

#include "storage/lwlock.h"

#include "store/store.h"

#define BUCKET_LOCKS 64
#define LATELY_MICROSECONDS (60 * USECS_PER_SEC)

typedef struct SharedStore
{
	LWLockPadded bucket_locks[BUCKET_LOCKS];
	LWLock queue_lock;
	int tranche;
	pg_atomic_uint64 next_serial;
	dlist_head queues[STANDING_COUNT];
	dlist_head in_use;
	int in_use_count;
	int tables;
	volatile double evicted_worth; /* the greatest so far */
	uint64 bucket_mask;
	Entry *buckets[FLEXIBLE_ARRAY_MEMBER];
} SharedStore;

extern SharedStore *shared_store;

/* With the queue lock held. `removed` takes over the store's references to it and its copies. */
extern void store_unpublish(Entry *entry, dlist_head *removed);
extern void store_unlock_and_release(dlist_head *removed);
extern void store_drop_reference(Entry *entry);

/*
 * With the queue lock held, for a published entry whose file is written. The caller then has its
 * chunks. False if anyone but the caller and the store has a reference.
 */
extern bool store_switch_to_file(Entry *entry, Size bytes);

/* These evict what the entry may, and give up with NULL or false if that is not enough. */
extern void *room_for_header(const Entry *entry);
extern void *room_for_chunk(const Entry *entry, Size size);
extern bool room_on_disk(const Entry *entry, Size bytes);

extern void chunks_free(Chunk *first);
extern void chunks_release(Pin *pin);

/* Returns the size of the file, or 0 if there is none. */
extern Size chunks_write_file(const Entry *entry);

#endif
