#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/condition_variable.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "store/claims.h"

#define CLAIM_PLACES 4096

/* How long a holder may be seen waiting for its client, or for a lock that a waiter may have. */
#define POLL_MILLISECONDS 10
#define CLIENT_PATIENCE_MILLISECONDS 50
#define LOCK_PATIENCE_MILLISECONDS 500

typedef struct Claim
{
	pg_atomic_uint64 tag;
	pg_atomic_uint32 holder; /* a process number plus 1 */
	ConditionVariable released;
} Claim;

static Claim *claims;
static int claims_held;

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
		pg_atomic_init_u32(&claims[i].holder, 0);
		ConditionVariableInit(&claims[i].released);
	}
}

static inline uint32
own_number(void)
{
	return (uint32) (MyProc - ProcGlobal->allProcs) + 1;
}

static bool
is_stalled(uint32 holder, int *stalled_milliseconds)
{
	uint32 event =
		holder != 0 ? ((volatile PGPROC *) &ProcGlobal->allProcs[holder - 1])->wait_event_info : 0;
	uint32 class = event & 0xFF000000;

	*stalled_milliseconds = class == PG_WAIT_CLIENT || class == PG_WAIT_LOCK
								? *stalled_milliseconds + POLL_MILLISECONDS
								: 0;
	/* It is idle with a portal open, and may be for ever. */
	return event == WAIT_EVENT_CLIENT_READ ||
		   *stalled_milliseconds >
			   (class == PG_WAIT_LOCK ? LOCK_PATIENCE_MILLISECONDS : CLIENT_PATIENCE_MILLISECONDS);
}

static ClaimResult
await_release(Claim *claim, uint64 tag, TimestampTz deadline)
{
	uint32 watched = 0;
	int stalled_milliseconds = 0;

	while (pg_atomic_read_u64(&claim->tag) == tag)
	{
		uint32 holder = pg_atomic_read_u32(&claim->holder);

		if (holder == own_number())
			return CLAIM_UNRECORDED;
		stalled_milliseconds *= holder == watched;
		watched = holder;
		if (is_stalled(holder, &stalled_milliseconds) &&
			pg_atomic_compare_exchange_u32(&claim->holder, &holder, own_number()))
			return CLAIM_TAKEN;
		if (claims_held > 0 || GetCurrentTimestamp() >= deadline)
			return CLAIM_REFUSED;
		ConditionVariableTimedSleep(&claim->released, POLL_MILLISECONDS, PG_WAIT_EXTENSION);
	}
	return CLAIM_RELEASED;
}

ClaimResult
claims_take(uint64 tag, TimestampTz deadline)
{
	Claim *claim = &claims[tag % CLAIM_PLACES];
	ClaimResult result = CLAIM_TAKEN;
	uint64 found = 0;

	if (pg_atomic_compare_exchange_u64(&claim->tag, &found, tag))
		pg_atomic_write_u32(&claim->holder, own_number());
	else if (found != tag)
		result = CLAIM_UNRECORDED;
	else
	{
		result = await_release(claim, tag, deadline);
		ConditionVariableCancelSleep();
	}
	claims_held += result == CLAIM_TAKEN;
	return result;
}

void
claims_release(uint64 tag)
{
	Claim *claim = &claims[tag % CLAIM_PLACES];
	uint32 self = own_number();

	claims_held--;
	if (pg_atomic_read_u64(&claim->tag) != tag ||
		!pg_atomic_compare_exchange_u32(&claim->holder, &self, 0))
		return;
	pg_atomic_exchange_u64(&claim->tag, 0);
	ConditionVariableBroadcast(&claim->released);
}
