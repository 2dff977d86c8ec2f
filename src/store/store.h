/*
 * Entries in shared memory: lookup, pins and eviction.
 *
 * An entry is written by one backend, then published, and its rows never change after that. A pin
 * keeps it in place, whatever removes or evicts it meanwhile, and holds no lock. The store does not
 * judge whether an entry is valid; it only prefers to evict those that are not.
 */
#ifndef CACHEMGR_STORE_H
#define CACHEMGR_STORE_H

#include "lib/ilist.h"
#include "utils/resowner.h"

#include "store/disk.h"
#include "store/registry.h"
#include "validity/pages.h"

typedef struct Bytes
{
	const char *data;
	int length;
} Bytes;

static inline bool
bytes_equal(Bytes a, Bytes b)
{
	return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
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
	STANDING_ENCODED, /* a copy of another entry's rows; evicts nothing */
	STANDING_AUTOMATIC,
	STANDING_UNPROVEN, /* nobody has asked for it twice */
	STANDING_PROVEN,
	STANDING_ON_DISK, /* once it is published */
	STANDING_COUNT
} Standing;

typedef enum EntryKind
{
	ENTRY_RESULT,
	ENTRY_COPY, /* of a result */
	ENTRY_TABLE,
	ENTRY_RANGE /* of a table */
} EntryKind;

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

/* The background processes' notes on an entry. Races only make them work sooner or later. */
typedef struct Upkeep
{
	uint64 generation; /* the latest that was seen, and since when */
	TimestampTz changed_at;
	uint64 done_for; /* one more than the generation that it has been seen to for */
	TimestampTz not_before;
	uint32 next_range;
	uint64 pass_began_for;
} Upkeep;

typedef struct Entry
{
	Oid database;
	EntryKind kind;
	EntryKey key;
	uint64 serial; /* larger for entries that were started later */
	Dependencies dependencies;
	Bytes parameters;  /* the definition's $n that it was computed for, serialized */
	Oid private_to;	   /* the filler, if other roles may have other rows */
	bool is_requested; /* a user asked for the fill, so it may evict other tables that are in use */
	void *extra;	   /* what its kind keeps; aligned, and zeroed unless the model has one */
	Size extra_size;
	/* Under max_staleness. Its `extra` is then the Horizon of its filler's snapshot. */
	TimestampTz filled_at;
	TimestampTz expires_at;
	bool is_untracked; /* it reads more than its dependencies */
	bool is_inexact;   /* it may be out of date even if its dependencies are not */

	int ncolumns;
	StoredColumn *columns; /* of a result */
	int64 rows;
	TimestampTz begun_at;
	int64 fill_microseconds;
	Chunk *chunks;
	Size bytes;
	Size disk_bytes;
	Storage storage; /* a range's model has its table's */

	/* The rest is the store's. */
	Size header_size;
	Chunk **last_chunk;
	pg_atomic_uint32 references;
	pg_atomic_flag reported_stale;
	volatile int uses;
	volatile double base_worth;

	volatile TimestampTz used_at; /* roughly */
	int64 use_interval;			  /* between its last two uses */
	bool is_in_use;
	dlist_node in_use;
	Upkeep upkeep;
	bool published;
	bool is_moving; /* to disk */
	Standing standing;
	struct Entry *next_in_bucket;
	dlist_node in_queue;
	struct Entry *next_doomed;
	struct Entry *original; /* safe to follow only while that is pinned too */
	dlist_head copies;
	dlist_node in_original;
} Entry;

/* For a range, its table. */
static inline const Entry *
whole_of(const Entry *entry)
{
	return entry->kind == ENTRY_RANGE ? entry->original : entry;
}

/* Released by its resource owner or with its memory context, whichever goes first. */
typedef struct Pin
{
	Entry *entry;
	uint64 claim;
	List *verified; /* the chunks of an entry on disk, if they are small enough to keep */
	File file;		/* or else its file, or 0 */
	ResourceOwner owner;
	SubTransactionId taken_in;
	dlist_node node;
	MemoryContextCallback callback;
} Pin;

extern Size store_shmem_size(void);
extern void store_shmem_init(void);
extern void store_at_resource_release(ResourceReleasePhase phase, bool commit, bool top, void *arg);

extern Pin *store_find(const EntryKey *key);
extern void store_unpin(Pin *pin);

extern void store_note_use(Entry *entry);

/* For a result or a table that a statement reads: the background worker then looks after it. */
extern void store_note_hit(Entry *entry);

/* Whether no reader could use it any more. */
extern bool store_is_stale(const Entry *entry);

/*
 * These cover a bounded number of the entries that have been hit lately, in any database or this.
 */
extern void store_survey_in_use(void (*look)(Entry *, void *), void *argument, TimestampTz now);
extern List *store_pin_in_use(void);
extern bool store_has_tables(void);

/* Whether this backend is computing such an entry, and so may be running its functions. */
extern bool store_is_filling_untracked(void);

/*
 * A pin on the right to fill the key's entry. NULL if another backend had that: it has then been
 * waited for, until the deadline at most, as claims_take has it.
 */
extern Pin *store_claim(const EntryKey *key, TimestampTz deadline);

/* Pins every entry of this database, or of one definition if `only` is given. */
extern List *store_pin_all(const DefinitionId *only);

/* An unpublished entry like `model`, as far as its ncolumns. NULL if there is no room. */
extern Pin *store_begin(const Entry *model, Standing standing);

/* Replaces any entry with the same key. A copy or a range goes when its original does. */
extern void store_publish(Pin *pin, Entry *original);

/* Removes a pinned entry, unless that has happened. */
extern void store_withdraw(Entry *entry);

/* After publishing a result or a table. */
extern void store_count_fill(const Entry *entry);

/* Counts the invalidation, the first time that anyone notices it. */
extern void store_report_stale(Entry *entry);

extern uint64 store_next_serial(void);

/* Evicts until cachemgr.max_disk holds. */
extern void store_trim_disk(void);

/* Removes the entries started before a serial, of some definitions (sorted) or of all (NULL). */
extern void store_remove(Oid database, const Hashes *definitions, uint64 before_serial);
extern void store_remove_definition(DefinitionId definition, uint64 before_serial);

/* Its entries, and all that is known of its definitions. */
extern void store_forget_database(Oid database);

#endif
