#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "common/guard.h"

#define SHORTEST_LOCK_TIMEOUT_MS 1

ErrorData *
guard_run(void (*work)(void *), void *argument, GuardLocks locks)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	int lock_timeout = LockTimeout;
	int client_messages = client_min_messages;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	LockTimeout = SHORTEST_LOCK_TIMEOUT_MS;
	client_min_messages = ERROR;
	PG_TRY();
	{
		work(argument);
		/* A timeout that fired just as its lock was granted belongs to the guard. */
		CHECK_FOR_INTERRUPTS();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	if (error == NULL && locks == GUARD_KEEP_LOCKS)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	LockTimeout = lock_timeout;
	client_min_messages = client_messages;
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}
