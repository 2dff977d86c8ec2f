#include "postgres.h"

#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "store/counters.h"

/* Backends count on different cache lines. */
#define SHARDS 64

typedef union Shard
{
	pg_atomic_uint64 counts[COUNTER_COUNT];
	char line[PG_CACHE_LINE_SIZE];
} Shard;

typedef struct SharedCounters
{
	Shard shards[SHARDS];
	pg_atomic_uint64 reset_time;
} SharedCounters;

static SharedCounters *shared;

Size
counters_shmem_size(void)
{
	return sizeof(SharedCounters);
}

void
counters_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr counters", counters_shmem_size(), &found);
	if (found)
		return;
	for (int shard = 0; shard < SHARDS; shard++)
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			pg_atomic_init_u64(&shared->shards[shard].counts[counter], 0);
	pg_atomic_init_u64(&shared->reset_time, GetCurrentTimestamp());
}

void
counters_add(Counter counter)
{
	pg_atomic_fetch_add_u64(
		&shared->shards[(MyProc - ProcGlobal->allProcs) % SHARDS].counts[counter], 1);
}

int64
counters_read(Counter counter)
{
	uint64 sum = 0;

	for (int shard = 0; shard < SHARDS; shard++)
		sum += pg_atomic_read_u64(&shared->shards[shard].counts[counter]);
	return (int64) sum;
}

void
counters_reset(void)
{
	for (int shard = 0; shard < SHARDS; shard++)
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			pg_atomic_write_u64(&shared->shards[shard].counts[counter], 0);
	pg_atomic_write_u64(&shared->reset_time, GetCurrentTimestamp());
}

TimestampTz
counters_reset_time(void)
{
	return (TimestampTz) pg_atomic_read_u64(&shared->reset_time);
}
