/*
 * Locking: dshash's. A record is locked before a bucket, and no other lock is taken under either.
 * Counters are atomics, so a hit locks its record in shared mode.
 */
#include "postgres.h"

#include "lib/dshash.h"
#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "common/hash.h"
#include "common/settings.h"
#include "compat.h"
#include "store/area.h"
#include "store/registry.h"

#define GATE_COUNT (128 * 1024)

/* Enough for a few thousand definitions; the area grows in dynamic shared memory past that. */
#define INITIAL_AREA_SIZE (4 * 1024 * 1024)

typedef enum Table
{
	RECORDS,
	BUCKETS,
	DATABASES,
	TABLE_COUNT
} Table;

typedef struct Key
{
	uint64 database;
	uint64 value; /* a definition's id, or a probe */
} Key;

typedef struct Record
{
	Key key;
	char name[NAMEDATALEN];
	TransactionId creator;
	TimestampTz blocked_at;
	Filing filing;		/* its pointers are those of whoever filed it: see unpack() */
	dsa_pointer packed; /* probes, gates, dependencies and the reason, end to end */
	Estimates estimates;
	double missed_cost;
	uint64 floor;
	pg_atomic_uint64 counters[COUNTER_COUNT];
	pg_atomic_uint64 last_hit;
	pg_atomic_uint64 last_fill;
	pg_atomic_uint64 saved_microseconds;
	pg_atomic_uint32 last_miss;
	pg_atomic_uint32 unused_fills;
} Record;

typedef struct Bucket
{
	Key key;
	int count;
	int capacity;
	dsa_pointer ids;
} Bucket;

typedef struct SharedRegistry
{
	int tranche;
	dshash_table_handle handles[TABLE_COUNT];
	pg_atomic_uint32 requested;
	pg_atomic_uint32 gates[GATE_COUNT]; /* a counting Bloom filter with one hash */
	char area[INITIAL_AREA_SIZE] pg_attribute_aligned(MAXIMUM_ALIGNOF);
} SharedRegistry;

static SharedRegistry *shared;
static dsa_area *area;
static dshash_table *tables[TABLE_COUNT];

static dshash_hash
hash_key(const void *key, size_t size, void *argument)
{
	return (dshash_hash) hash_mix(((const Key *) key)->database, ((const Key *) key)->value);
}

static dshash_parameters
layout_of(Table table)
{
	if (table == DATABASES)
		return (dshash_parameters){sizeof(Oid), sizeof(DatabaseIndex), dshash_memcmp,
								   dshash_memhash, DSHASH_COPY_FUNCTION shared->tranche};
	return (dshash_parameters){sizeof(Key), table == RECORDS ? sizeof(Record) : sizeof(Bucket),
							   dshash_memcmp, hash_key, DSHASH_COPY_FUNCTION shared->tranche};
}

Size
registry_shmem_size(void)
{
	return sizeof(SharedRegistry);
}

void
registry_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr registry", registry_shmem_size(), &found);
	if (!found)
	{
		dsa_area *created;

		shared->tranche = LWLockNewTrancheId();
		pg_atomic_init_u32(&shared->requested, InvalidOid);
		for (int gate = 0; gate < GATE_COUNT; gate++)
			pg_atomic_init_u32(&shared->gates[gate], 0);
		created = area_create(shared->area, sizeof(shared->area), shared->tranche);
		for (Table table = 0; table < TABLE_COUNT; table++)
		{
			dshash_parameters layout = layout_of(table);
			dshash_table *hash = dshash_create(created, &layout, NULL);

			shared->handles[table] = dshash_get_hash_table_handle(hash);
			dshash_detach(hash);
		}
		dsa_set_size_limit(created, SIZE_MAX);
		dsa_detach(created);
	}
	LWLockRegisterTranche(shared->tranche, "CachemgrRegistry");
}

void
registry_ask_for_worker(void)
{
	pg_atomic_write_u32(&shared->requested, MyDatabaseId);
}

Oid
registry_take_request(void)
{
	return pg_atomic_exchange_u32(&shared->requested, InvalidOid);
}

static dshash_table *
table(Table which)
{
	if (unlikely(tables[which] == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
		dshash_parameters layout = layout_of(which);

		if (area == NULL)
			area = area_attach(shared->area);
		tables[which] = dshash_attach(area, &layout, shared->handles[which], NULL);
		MemoryContextSwitchTo(caller);
	}
	return tables[which];
}

/* Never removed, so that backends can keep the pointer. */
static DatabaseIndex *
database_index(Oid database)
{
	bool found;
	DatabaseIndex *index = dshash_find_or_insert(table(DATABASES), &database, &found);

	if (!found)
	{
		pg_atomic_init_u64(&index->scanned, 0);
		pg_atomic_init_u64(&index->retry_at, 0);
		pg_atomic_init_u64(&index->version, 0);
	}
	dshash_release_lock(table(DATABASES), index);
	return index;
}

DatabaseIndex *
registry_database(void)
{
	static DatabaseIndex *mine;

	if (unlikely(mine == NULL))
		mine = database_index(MyDatabaseId);
	return mine;
}

static inline pg_atomic_uint32 *
gate_counter(uint64 database, uint64 gate)
{
	return &shared->gates[(gate + database) % GATE_COUNT];
}

bool
registry_gate_open(uint64 gate)
{
	return pg_atomic_read_u32(gate_counter(MyDatabaseId, gate)) != 0;
}

int
registry_find(uint64 probe, int limit, Hashes *found)
{
	Bucket *bucket = dshash_find(table(BUCKETS), &(Key){MyDatabaseId, probe}, false);
	int count;

	if (bucket == NULL)
		return 0;
	count = bucket->count;
	for (int i = count - 1; i >= Max(count - limit, 0); i--)
		hashes_add(found, ((uint64 *) dsa_get_address(area, bucket->ids))[i]);
	dshash_release_lock(table(BUCKETS), bucket);
	return count;
}

static void
bucket_add(Key key, DefinitionId id)
{
	bool found;
	Bucket *bucket = dshash_find_or_insert(table(BUCKETS), &key, &found);

	if (!found)
		*bucket = (Bucket){.key = key};
	if (bucket->count == bucket->capacity)
	{
		int capacity = Max(1, 2 * bucket->capacity);
		dsa_pointer grown = dsa_allocate(area, capacity * sizeof(DefinitionId));

		if (bucket->capacity > 0)
		{
			memcpy(dsa_get_address(area, grown), dsa_get_address(area, bucket->ids),
				   bucket->count * sizeof(DefinitionId));
			dsa_free(area, bucket->ids);
		}
		bucket->ids = grown;
		bucket->capacity = capacity;
	}
	((DefinitionId *) dsa_get_address(area, bucket->ids))[bucket->count++] = id;
	dshash_release_lock(table(BUCKETS), bucket);
}

static void
bucket_remove(Key key, DefinitionId id)
{
	Bucket *bucket = dshash_find(table(BUCKETS), &key, true);
	DefinitionId *ids;

	if (bucket == NULL)
		return;
	ids = dsa_get_address(area, bucket->ids);
	for (int i = 0; i < bucket->count; i++)
		if (ids[i] == id)
		{
			ids[i] = ids[--bucket->count];
			break;
		}
	if (bucket->count > 0)
	{
		dshash_release_lock(table(BUCKETS), bucket);
		return;
	}
	if (bucket->capacity > 0)
		dsa_free(area, bucket->ids);
	dshash_delete_entry(table(BUCKETS), bucket);
}

/* Points the filing's arrays into a block; returns the bytes they take, the reason aside. */
static Size
lay_out(Filing *filing, char *block)
{
	Size gates = filing->probes.count * sizeof(uint64);
	Size dependencies = gates + filing->gates.count * sizeof(uint64);
	Size end = dependencies + filing->dependencies.count * sizeof(Dependency);

	if (block != NULL)
	{
		filing->probes.items = (uint64 *) block;
		filing->gates.items = (uint64 *) (block + gates);
		filing->dependencies.items = (Dependency *) (block + dependencies);
		if (filing->broken != NULL)
			filing->broken = block + end;
	}
	return end;
}

static Size
packed_size(Filing filing)
{
	return lay_out(&filing, NULL) + (filing.broken ? strlen(filing.broken) : 0) + 1;
}

static Filing
pack(const Filing *filing, char *block)
{
	Filing copy = *filing;
	Size end = lay_out(&copy, block);

	for (int i = 0; i < copy.probes.count; i++)
		copy.probes.items[i] = filing->probes.items[i];
	for (int i = 0; i < copy.gates.count; i++)
		copy.gates.items[i] = filing->gates.items[i];
	for (int i = 0; i < copy.dependencies.count; i++)
		copy.dependencies.items[i] = filing->dependencies.items[i];
	if (filing->broken != NULL)
		memcpy(block + end, filing->broken, strlen(filing->broken) + 1);
	return copy;
}

static Filing
unpack(const Record *record)
{
	Filing filing = record->filing;

	lay_out(&filing, dsa_get_address(area, record->packed));
	return filing;
}

/* It stays in the buckets of the `kept` probes. */
static void
unfile(Record *record, const Hashes *kept)
{
	Filing filing = unpack(record);

	for (int i = 0; i < filing.gates.count; i++)
		pg_atomic_fetch_sub_u32(gate_counter(record->key.database, filing.gates.items[i]), 1);
	for (int i = 0; i < filing.probes.count; i++)
		if (!hashes_contain(kept, filing.probes.items[i]))
			bucket_remove((Key){record->key.database, filing.probes.items[i]},
						  (DefinitionId) record->key.value);
	if (DsaPointerIsValid(record->packed))
		dsa_free(area, record->packed);
}

static void
zero_counters(Record *record)
{
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		pg_atomic_init_u64(&record->counters[counter], 0);
	pg_atomic_init_u64(&record->last_hit, 0);
	pg_atomic_init_u64(&record->last_fill, 0);
	pg_atomic_init_u64(&record->saved_microseconds, 0);
}

static Record *
lock_or_create(DefinitionId id, const char *name)
{
	Key key = {MyDatabaseId, id};
	bool found;
	Record *record = dshash_find_or_insert(table(RECORDS), &key, &found);

	if (!found)
	{
		*record = (Record){.key = key, .estimates.rows = -1};
		zero_counters(record);
		pg_atomic_init_u32(&record->last_miss, 0);
		pg_atomic_init_u32(&record->unused_fills, 0);
	}
	strlcpy(record->name, name, sizeof(record->name));
	return record;
}

static inline Record *
lock_record(Oid database, DefinitionId id, bool exclusive)
{
	return dshash_find(table(RECORDS), &(Key){database, id}, exclusive);
}

static inline void
unlock(Record *record)
{
	dshash_release_lock(tables[RECORDS], record);
}

void
registry_file(DefinitionId id, const char *name, const Filing *filing, TransactionId creator)
{
	DatabaseIndex *index = registry_database();
	Record *record = lock_or_create(id, name);
	Filing before = unpack(record);
	Hashes kept = {0};
	dsa_pointer packed;

	/* Leaving a bucket takes a search, and a relation's has all of its definitions. */
	for (int i = 0; before.settled && i < before.probes.count; i++)
		if (hashes_contain(&filing->probes, before.probes.items[i]))
			hashes_add(&kept, before.probes.items[i]);
	packed = dsa_allocate(area, packed_size(*filing));
	unfile(record, &kept);
	record->packed = packed;
	record->filing = pack(filing, dsa_get_address(area, packed));
	record->blocked_at = 0;
	if (TransactionIdIsValid(creator))
		record->creator = creator;
	for (int i = 0; i < filing->gates.count; i++)
		pg_atomic_fetch_add_u32(gate_counter(MyDatabaseId, filing->gates.items[i]), 1);

	/* If memory runs out half way, the next pass starts over. */
	record->filing.settled = false;
	for (int i = 0; i < filing->probes.count; i++)
		if (!hashes_contain(&kept, filing->probes.items[i]))
			bucket_add((Key){MyDatabaseId, filing->probes.items[i]}, id);
	record->filing.settled = filing->settled;
	unlock(record);
	pg_atomic_fetch_add_u64(&index->version, 1);
}

void
registry_add_unfiled(DefinitionId id, const char *name)
{
	unlock(lock_or_create(id, name));
}

void
registry_note_blocked(DefinitionId id, const char *name)
{
	Record *record = lock_or_create(id, name);

	record->blocked_at = GetCurrentStatementStartTimestamp();
	unlock(record);
}

void
registry_forget(Oid database, DefinitionId id)
{
	Record *record = lock_record(database, id, true);

	if (record == NULL)
		return;
	unfile(record, &(Hashes){0});
	dshash_delete_entry(table(RECORDS), record);
	if (!is_automatic(id))
		pg_atomic_fetch_add_u64(&database_index(database)->version, 1);
}

void
registry_forget_database(Oid database)
{
	int count;
	DefinitionAge *ages = registry_ages(database, &count);

	for (int i = 0; i < count; i++)
		registry_forget(database, ages[i].id);
	pg_atomic_write_u64(&database_index(database)->scanned, 0);
}

DefinitionAge *
registry_ages(Oid database, int *count)
{
	StringInfoData ages;
	dshash_seq_status scan;
	Record *record;

	initStringInfo(&ages);
	dshash_seq_init(&scan, table(RECORDS), false);
	while ((record = dshash_seq_next(&scan)) != NULL)
	{
		Filing filing;
		DefinitionAge age = {(DefinitionId) record->key.value, record->creator, record->blocked_at};

		if (record->key.database != database || is_automatic(age.id))
			continue;
		filing = unpack(record);
		age.outdated = !filing.settled || validity_changed(&filing.dependencies);
		appendBinaryStringInfoNT(&ages, (char *) &age, sizeof(age));
	}
	dshash_seq_term(&scan);
	*count = (int) (ages.len / sizeof(DefinitionAge));
	return (DefinitionAge *) ages.data;
}

bool
registry_status(DefinitionId id, DefinitionStatus *status)
{
	Record *record = lock_record(MyDatabaseId, id, false);
	Filing filing;

	*status = (DefinitionStatus){.id = id};
	if (record == NULL)
		return false;
	filing = unpack(record);
	status->filing = pack(&filing, palloc(packed_size(filing)));
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		status->counters[counter] = (int64) pg_atomic_read_u64(&record->counters[counter]);
	status->last_hit = (TimestampTz) pg_atomic_read_u64(&record->last_hit);
	status->last_fill = (TimestampTz) pg_atomic_read_u64(&record->last_fill);
	status->saved_microseconds = (int64) pg_atomic_read_u64(&record->saved_microseconds);
	status->last_miss = (int) pg_atomic_read_u32(&record->last_miss);
	unlock(record);
	return true;
}

Storage
registry_storage(DefinitionId id)
{
	Record *record = lock_record(MyDatabaseId, id, false);
	Storage storage = record != NULL ? record->filing.storage : STORAGE_MEMORY;

	if (record != NULL)
		unlock(record);
	return storage;
}

bool
registry_has_hits(Oid database, DefinitionId id)
{
	Record *record = lock_record(database, id, false);
	bool has_hits = record != NULL && pg_atomic_read_u64(&record->last_hit) != 0;

	if (record != NULL)
		unlock(record);
	return has_hits;
}

Estimates
registry_estimates(DefinitionId id)
{
	Record *record = lock_record(MyDatabaseId, id, false);
	Estimates estimates = {.rows = -1};

	if (record != NULL)
	{
		estimates = record->estimates;
		unlock(record);
	}
	return estimates;
}

void
registry_set_estimates(DefinitionId id, Estimates estimates)
{
	Record *record = lock_record(MyDatabaseId, id, true);

	if (record == NULL)
		return;
	record->estimates = estimates;
	record->missed_cost = 0;
	unlock(record);
}

double
registry_add_missed_cost(DefinitionId id, double cost)
{
	Record *record = lock_record(MyDatabaseId, id, true);

	if (record == NULL)
		return 0;
	cost = record->missed_cost += cost;
	unlock(record);
	return cost;
}

void
registry_set_floor(DefinitionId id, uint64 serial)
{
	Record *record = lock_record(MyDatabaseId, id, true);

	if (record == NULL)
		return;
	record->floor = Max(record->floor, serial);
	unlock(record);
}

uint64
registry_floor(DefinitionId id)
{
	Record *record = lock_record(MyDatabaseId, id, false);
	uint64 floor = record != NULL ? record->floor : 0;

	if (record != NULL)
		unlock(record);
	return floor;
}

int
registry_unused_fills(DefinitionId id)
{
	Record *record = lock_record(MyDatabaseId, id, false);
	uint32 fills;

	if (record == NULL)
		return -1;
	fills = pg_atomic_read_u32(&record->unused_fills);
	unlock(record);
	return (int) Min(fills, PG_INT32_MAX);
}

static void
count_and_unlock(Record *record, Counter counter, const char *why)
{
	static const char *const events[COUNTER_COUNT] = {"hit",  "miss",		  "bypass",
													  "fill", "invalidation", "eviction"};
	char name[NAMEDATALEN];
	bool logged = message_level_is_interesting(cachemgr.log_level);

	pg_atomic_fetch_add_u64(&record->counters[counter], 1);
	if (logged)
		strlcpy(name, record->key.database == MyDatabaseId ? record->name : "(another database)",
				sizeof(name));
	unlock(record);
	if (logged)
		ereport(cachemgr.log_level,
				errmsg("cachemgr %s: \"%s\"%s%s", events[counter], name, why ? ": " : "",
					   why ? why : ""),
				errhidestmt(true));
}

void
registry_count_hit(DefinitionId id, int64 saved_microseconds)
{
	Record *record = lock_record(MyDatabaseId, id, false);

	if (record == NULL)
		return;
	pg_atomic_write_u64(&record->last_hit, GetCurrentStatementStartTimestamp());
	pg_atomic_fetch_add_u64(&record->saved_microseconds, saved_microseconds);
	pg_atomic_write_u32(&record->unused_fills, 0);
	count_and_unlock(record, COUNTER_HITS, NULL);
}

void
registry_count_miss(DefinitionId id, Counter counter, int reason, const char *why)
{
	Record *record = lock_record(MyDatabaseId, id, false);

	if (record == NULL)
		return;
	pg_atomic_write_u32(&record->last_miss, reason);
	count_and_unlock(record, counter, why);
}

void
registry_note_miss(DefinitionId id, int reason)
{
	Record *record = lock_record(MyDatabaseId, id, false);

	if (record == NULL)
		return;
	pg_atomic_write_u32(&record->last_miss, reason);
	unlock(record);
}

void
registry_count(Oid database, DefinitionId id, Counter counter)
{
	Record *record = lock_record(database, id, false);

	if (record == NULL)
		return;
	if (counter == COUNTER_FILLS)
	{
		pg_atomic_write_u64(&record->last_fill, GetCurrentTimestamp());
		pg_atomic_fetch_add_u32(&record->unused_fills, 1);
	}
	count_and_unlock(record, counter, NULL);
}

void
registry_reset_counters(void)
{
	dshash_seq_status scan;
	Record *record;

	dshash_seq_init(&scan, table(RECORDS), true);
	while ((record = dshash_seq_next(&scan)) != NULL)
		zero_counters(record);
	dshash_seq_term(&scan);
}
