/* A transaction's writes form a list, which starts at the one for NO_SLOT. */
#include "postgres.h"

#include "storage/shmem.h"
#include "utils/hsearch.h"

#include "validity/uncommitted.h"

#define CAPACITY 16384

typedef struct WriteKey
{
	TransactionId xid;
	uint32 slot;
} WriteKey;

typedef struct Write
{
	WriteKey key;
	uint32 next_slot;
} Write;

static HTAB *writes;

Size
uncommitted_shmem_size(void)
{
	return hash_estimate_size(CAPACITY, sizeof(Write));
}

static uint32
hash_write(const void *key, Size size)
{
	return murmurhash32(((const WriteKey *) key)->xid) + ((const WriteKey *) key)->slot;
}

void
uncommitted_shmem_init(void)
{
	HASHCTL layout = {.keysize = sizeof(WriteKey), .entrysize = sizeof(Write), .hash = hash_write};

	writes = ShmemInitHash("cachemgr uncommitted writes", CAPACITY, CAPACITY, &layout,
						   HASH_ELEM | HASH_FUNCTION | HASH_FIXED_SIZE);
}

bool
uncommitted_add(TransactionId xid, uint32 slot)
{
	bool found;
	Write *write = hash_search(writes, &(WriteKey){xid, slot}, HASH_ENTER_NULL, &found);
	Write *first;

	if (write == NULL || found)
		return found;
	write->next_slot = NO_SLOT;
	if ((first = hash_search(writes, &(WriteKey){xid, NO_SLOT}, HASH_ENTER_NULL, &found)) == NULL)
		return false;
	if (found)
		write->next_slot = first->next_slot;
	first->next_slot = slot;
	return true;
}

bool
uncommitted_end(TransactionId xid, const Replayed *commit)
{
	Write *write = hash_search(writes, &(WriteKey){xid, NO_SLOT}, HASH_REMOVE, NULL);

	if (write == NULL)
		return false;
	while (write->next_slot != NO_SLOT)
	{
		if (commit != NULL)
			slot_announce_replayed(write->next_slot, CHANGE_DATA, commit);
		write = hash_search(writes, &(WriteKey){xid, write->next_slot}, HASH_REMOVE, NULL);
	}
	return true;
}

TransactionId
uncommitted_clear(void)
{
	TransactionId newest = InvalidTransactionId;
	HASH_SEQ_STATUS scan;
	Write *write;

	hash_seq_init(&scan, writes);
	while ((write = hash_seq_search(&scan)) != NULL)
	{
		if (TransactionIdFollows(write->key.xid, newest))
			newest = write->key.xid;
		hash_search(writes, &write->key, HASH_REMOVE, NULL);
	}
	return newest;
}
