#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "store/automatic.h"
#include "store/store.h"

#define REMEMBERED_STATEMENTS (32 * 1024)
#define REPUTATION_MASK UINT64CONST(3)

/* A definition has one of the few places of its set. */
#define SETS 128
#define PLACES_PER_SET 8

typedef struct SharedAutomatic
{
	LWLock lock; /* of the definitions; the registry's are taken under it */
	int tranche;
	Automatic definitions[SETS][PLACES_PER_SET];
	uint8 next_place[SETS];
	pg_atomic_uint64 reputations[REMEMBERED_STATEMENTS];
} SharedAutomatic;

static SharedAutomatic *shared;

Size
automatic_shmem_size(void)
{
	return sizeof(SharedAutomatic);
}

void
automatic_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr automatic", automatic_shmem_size(), &found);
	if (!found)
	{
		memset(shared, 0, sizeof(*shared));
		shared->tranche = LWLockNewTrancheId();
		LWLockInitialize(&shared->lock, shared->tranche);
		for (int i = 0; i < REMEMBERED_STATEMENTS; i++)
			pg_atomic_init_u64(&shared->reputations[i], 0);
	}
	LWLockRegisterTranche(shared->tranche, "CachemgrAutomatic");
}

Reputation
automatic_reputation(uint64 statement)
{
	uint64 word = pg_atomic_read_u64(&shared->reputations[statement % REMEMBERED_STATEMENTS]);

	return (word ^ statement) <= REPUTATION_MASK ? word & REPUTATION_MASK : REPUTATION_NONE;
}

void
automatic_set_reputation(uint64 statement, Reputation reputation)
{
	pg_atomic_write_u64(&shared->reputations[statement % REMEMBERED_STATEMENTS],
						(statement & ~REPUTATION_MASK) | reputation);
}

char *
automatic_name(DefinitionId id)
{
	return psprintf("auto_%016llx", (unsigned long long) id);
}

static void
forget(Automatic *definition)
{
	uint64 id = definition->id;

	if (id == 0)
		return;
	registry_forget(definition->database, definition->id);
	store_remove(definition->database, &(Hashes){1, &id}, PG_UINT64_MAX);
	definition->id = 0;
}

/* A free one, or else the next in turn whose entries have had no hit, or else the next. */
static Automatic *
place_in(uint64 set)
{
	Automatic *places = shared->definitions[set];

	for (int i = 0; i < PLACES_PER_SET; i++)
		if (places[i].id == 0)
			return &places[i];
	for (int i = 0; i < PLACES_PER_SET; i++)
	{
		Automatic *place = &places[shared->next_place[set]++ % PLACES_PER_SET];

		if (!registry_has_hits(place->database, place->id))
			return place;
	}
	return &places[shared->next_place[set]++ % PLACES_PER_SET];
}

void
automatic_register(DefinitionId id, const char *text, int length)
{
	if (registry_unused_fills(id) >= 0)
		return;
	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	if (registry_unused_fills(id) < 0)
	{
		Automatic *place = place_in((uint64) id % SETS);

		forget(place);
		*place = (Automatic){id, MyDatabaseId, GetUserId()};
		memcpy(place->text, text, pg_mbcliplen(text, length, AUTOMATIC_TEXT_SIZE - 1));
		registry_add_unfiled(id, automatic_name(id));
	}
	LWLockRelease(&shared->lock);
}

List *
automatic_all(void)
{
	List *all = NIL;

	LWLockAcquire(&shared->lock, LW_SHARED);
	for (int i = 0; i < SETS * PLACES_PER_SET; i++)
	{
		const Automatic *place = &shared->definitions[i % SETS][i / SETS];

		if (place->id != 0 && place->database == MyDatabaseId)
			all = lappend(all, memcpy(palloc(sizeof(*place)), place, sizeof(*place)));
	}
	LWLockRelease(&shared->lock);
	return all;
}

void
automatic_forget_database(Oid database)
{
	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	for (int i = 0; i < SETS * PLACES_PER_SET; i++)
		if (shared->definitions[i % SETS][i / SETS].database == database)
			forget(&shared->definitions[i % SETS][i / SETS]);
	LWLockRelease(&shared->lock);
}
