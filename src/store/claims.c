#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/condition_variable.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "store/claims.h"

#define CLAIM_PLACES 4096

typedef struct Claim
{
	pg_atomic_uint64 tag;
	volatile int pid;
	ConditionVariable released;
} Claim;

static Claim *claims;

Size
claims_shmem_size(void)
{
	return CLAIM_PLACES * sizeof(Claim);
}

void
claims_shmem_init(void)
{
	bool found;

	claims = ShmemInitStruct("cachemgr claims", claims_shmem_size(), &found);
	for (int i = 0; !found && i < CLAIM_PLACES; i++)
	{
		pg_atomic_init_u64(&claims[i].tag, 0);
		ConditionVariableInit(&claims[i].released);
	}
}

ClaimResult
claims_take(uint64 tag)
{
	Claim *claim = &claims[tag % CLAIM_PLACES];
	uint64 holder = 0;

	if (!pg_atomic_compare_exchange_u64(&claim->tag, &holder, tag))
		return holder == tag && claim->pid != MyProcPid ? CLAIM_REFUSED : CLAIM_UNRECORDED;
	claim->pid = MyProcPid;
	return CLAIM_TAKEN;
}

void
claims_release(uint64 tag)
{
	Claim *claim = &claims[tag % CLAIM_PLACES];

	claim->pid = 0;
	pg_atomic_exchange_u64(&claim->tag, 0);
	ConditionVariableBroadcast(&claim->released);
}

bool
claims_await(uint64 tag, long milliseconds)
{
	Claim *claim = &claims[tag % CLAIM_PLACES];
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds);

	while (pg_atomic_read_u64(&claim->tag) == tag &&
		   (milliseconds = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline)) > 0)
		ConditionVariableTimedSleep(&claim->released, milliseconds, PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
	return pg_atomic_read_u64(&claim->tag) != tag;
}
