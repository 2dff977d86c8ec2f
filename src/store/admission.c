#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"

#include "common/hash.h"
#include "store/admission.h"

#define REMEMBERED_MISSES (128 * 1024)

/* Past this many fills without a hit, a definition fills only what is asked for twice. */
#define UNUSED_FILL_LIMIT 128

/* A word holds a key's hash and, in these bits, how many more misses pass without a fill. */
#define SKIP_MASK UINT64CONST(0xFF)

/* Races between backends can only cost or add a fill. */
static pg_atomic_uint64 *misses;

Size
admission_shmem_size(void)
{
	return REMEMBERED_MISSES * sizeof(pg_atomic_uint64);
}

void
admission_shmem_init(void)
{
	bool found;

	misses = ShmemInitStruct("cachemgr admission", admission_shmem_size(), &found);
	for (int i = 0; !found && i < REMEMBERED_MISSES; i++)
		pg_atomic_init_u64(&misses[i], 0);
}

static pg_atomic_uint64 *
word_for(const EntryKey *key, uint64 *tag)
{
	uint64 hash = hash_mix(hash_mix(key->hash, key->definition), MyDatabaseId);

	*tag = hash & ~SKIP_MASK;
	return &misses[hash % REMEMBERED_MISSES];
}

Admission
admission_request(const EntryKey *key)
{
	uint64 tag;
	pg_atomic_uint64 *word = word_for(key, &tag);
	uint64 remembered = pg_atomic_read_u64(word);

	if (remembered == tag)
		return ADMIT_PROVEN;
	if ((remembered & ~SKIP_MASK) == tag)
	{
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

	pg_atomic_write_u64(word, tag | SKIP_MASK);
}

void
admission_let_through(const EntryKey *key)
{
	uint64 tag;
	pg_atomic_uint64 *word = word_for(key, &tag);

	pg_atomic_write_u64(word, tag);
}
