/*
 * Entries in shared memory: lookup, pins and eviction.
 *
 * An entry is written by one backend, then published, and never changes after that. A pin keeps
 * its memory in place, whatever removes it meanwhile, and holds no lock. The store does not judge
 * whether an entry is valid; it only prefers to evict those that are not.
 */
#ifndef CACHEMGR_STORE_H
#define CACHEMGR_STORE_H

#include "lib/ilist.h"
#include "utils/resowner.h"

#include "store/registry.h"

typedef struct Bytes
{
	const char *data;
	int length;
} Bytes;

static inline bool
bytes_equal(Bytes a, Bytes b)
{
	return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

/* Two keys are equal when every byte is. */
typedef struct EntryKey
{
	DefinitionId definition;
	uint64 hash;  /* of `form` and `inputs` */
	Bytes form;	  /* what is computed */
	Bytes inputs; /* from which values and settings */
} EntryKey;

/* In the order of eviction. An entry may only evict those of its own standing or lower. */
typedef enum Standing
{
	STANDING_ENCODED,  /* a copy of another entry's rows; evicts nothing */
	STANDING_UNPROVEN, /* nobody has asked for it twice */
	STANDING_PROVEN,
	STANDING_COUNT
} Standing;

typedef struct Chunk
{
	struct Chunk *next;
	Size size;
	char data[FLEXIBLE_ARRAY_MEMBER];
} Chunk;

typedef struct StoredColumn
{
	double distinct;
	Size raw_bytes;
} StoredColumn;

typedef struct Entry
{
	Oid database;
	EntryKey key;
	uint64 serial; /* larger for entries that were started later */
	Dependencies dependencies;
	Bytes parameters; /* the definition's $n that it was computed for, serialized */
	Oid private_to;	  /* the filler, if other roles may have other rows */
	int ncolumns;
	StoredColumn *columns;
	int64 rows;
	int64 fill_microseconds;
	Chunk *chunks;
	Size bytes;

	/* The rest is the store's. */
	Size header_size;
	Chunk **last_chunk;
	pg_atomic_uint32 references;
	pg_atomic_flag reported_stale;
	volatile bool used; /* since eviction last looked at it */
	bool published;
	Standing standing;
	struct Entry *next_in_bucket;
	dlist_node in_queue;
	dlist_head copies;
	dlist_node in_original;
} Entry;

/* Released by its resource owner or with its memory context, whichever goes first. */
typedef struct Pin
{
	Entry *entry;
	ResourceOwner owner;
	dlist_node node;
	MemoryContextCallback callback;
} Pin;

extern Size store_shmem_size(void);
extern void store_shmem_init(void);
extern void store_at_resource_release(ResourceReleasePhase phase, bool commit, bool top, void *arg);

extern Pin *store_find(const EntryKey *key);
extern void store_unpin(Pin *pin);

/* Writes only the first time, so that readers on other cores keep their copy of the line. */
static inline void
store_note_use(Entry *entry)
{
	if (!entry->used)
		entry->used = true;
}

/* Pins every entry of this database, or of one definition if `only` is given. */
extern List *store_pin_all(const DefinitionId *only);

/* An unpublished entry with the key, dependencies, parameters, privacy and ncolumns of `model`. */
extern Pin *store_begin(const Entry *model, Standing standing);

/* This and store_begin give up, with false or NULL, when they may not evict enough. */
extern bool store_append(Pin *pin, const void *data, Size size);

/* Replaces any entry with the same key. An encoded copy goes when its original does. */
extern void store_publish(Pin *pin, Entry *original);

/* Counts the invalidation, the first time that anyone notices it. */
extern void store_report_stale(Entry *entry);

extern uint64 store_next_serial(void);

/* Removes the entries started before a serial, of some definitions (sorted) or of all (NULL). */
extern void store_remove(Oid database, const Hashes *definitions, uint64 before_serial);
extern void store_remove_definition(DefinitionId definition, uint64 before_serial);

#endif
