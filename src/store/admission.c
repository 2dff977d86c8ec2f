#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"

#include "common/hash.h"
#include "store/admission.h"

#define REMEMBERED_MISSES (128 * 1024)

/* Past this many fills without a hit, a definition fills only what is asked for twice. */
#define UNUSED_FILL_LIMIT 128

/* A word holds a key's hash, how many more misses pass without a fill, and how many did last time.
 */
#define SKIP_BITS 8
#define SKIP_MASK UINT64CONST(0xFF)
#define TAG_MASK (~UINT64CONST(0xFFFF))

/* Races between backends can only cost or add a fill. */
static pg_atomic_uint64 *misses;

/* For each so many fills that went stale unused, a result must be asked for once more in a lull. */
#define VAIN_FILL_LIMIT 4
#define MAX_REPEATS_ASKED 2

/* What the same number of words after those say about a key. */
typedef union History
{
	uint64 word;
	struct
	{
		uint16 tag;
		uint16 reused;	   /* the last entry that was known to have had a hit */
		uint16 generation; /* of its last miss */
		uint8 vain_fills;
		uint8 repeats; /* misses at that generation, after the first */
	};
} History;

Size
admission_shmem_size(void)
{
	return 2 * REMEMBERED_MISSES * sizeof(pg_atomic_uint64);
}

void
admission_shmem_init(void)
{
	bool found;

	misses = ShmemInitStruct("cachemgr admission", admission_shmem_size(), &found);
	for (int i = 0; !found && i < 2 * REMEMBERED_MISSES; i++)
		pg_atomic_init_u64(&misses[i], 0);
}

static pg_atomic_uint64 *
word_for(const EntryKey *key, uint64 *tag)
{
	uint64 hash = hash_mix(hash_mix(key->hash, key->definition), MyDatabaseId);

	*tag = hash & TAG_MASK;
	return &misses[hash % REMEMBERED_MISSES];
}

Admission
admission_request(const EntryKey *key)
{
	uint64 tag;
	pg_atomic_uint64 *word = word_for(key, &tag);
	uint64 remembered = pg_atomic_read_u64(word);

	if ((remembered & TAG_MASK) == tag)
	{
		if ((remembered & SKIP_MASK) == 0)
			return ADMIT_PROVEN;
		pg_atomic_write_u64(word, remembered - 1);
		return REJECT_HELD_BACK;
	}
	pg_atomic_write_u64(word, tag);
	return registry_unused_fills(key->definition) < UNUSED_FILL_LIMIT ? ADMIT_UNPROVEN
																	  : REJECT_NEVER_REUSED;
}

void
admission_hold_back(const EntryKey *key)
{
	uint64 tag;
	pg_atomic_uint64 *word = word_for(key, &tag);
	uint64 remembered = pg_atomic_read_u64(word);
	uint64 last = (remembered & TAG_MASK) == tag ? remembered >> SKIP_BITS & SKIP_MASK : 0;
	uint64 skips = Min(last * 4 + 3, SKIP_MASK);

	pg_atomic_write_u64(word, tag | skips << SKIP_BITS | skips);
}

void
admission_hold_back_long(const EntryKey *key)
{
	uint64 tag;
	pg_atomic_uint64 *word = word_for(key, &tag);

	pg_atomic_write_u64(word, tag | ~TAG_MASK);
}

void
admission_let_through(const EntryKey *key)
{
	uint64 tag;
	pg_atomic_uint64 *word = word_for(key, &tag);

	pg_atomic_write_u64(word, tag);
}

bool
admission_is_futile(const EntryKey *key, uint64 generation, uint64 reused_serial)
{
	uint64 tag;
	pg_atomic_uint64 *word = word_for(key, &tag) + REMEMBERED_MISSES;
	History history = {pg_atomic_read_u64(word)};
	bool has_changed = history.generation != (uint16) generation;
	bool is_futile;

	if (history.tag != tag >> 48 ||
		(reused_serial != 0 && history.reused != (uint16) reused_serial))
		history = (History){.tag = tag >> 48, .reused = (uint16) reused_serial};
	history.generation = (uint16) generation;
	history.repeats = has_changed ? 0 : Min(history.repeats + 1, MAX_REPEATS_ASKED);
	is_futile = history.repeats < history.vain_fills / VAIN_FILL_LIMIT;
	if (!is_futile && (has_changed || history.vain_fills >= VAIN_FILL_LIMIT))
		history.vain_fills = Min(history.vain_fills + 1, VAIN_FILL_LIMIT * MAX_REPEATS_ASKED);
	pg_atomic_write_u64(word, history.word);
	return is_futile;
}
