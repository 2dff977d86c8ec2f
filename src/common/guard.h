/*
 * Work that the cache does on its own account, inside somebody's statement, must not fail that
 * statement, talk to its client or wait for a lock. A guard runs such work in a subtransaction.
 */
#ifndef CACHEMGR_GUARD_H
#define CACHEMGR_GUARD_H

typedef enum GuardLocks
{
	GUARD_RELEASE_LOCKS,
	GUARD_KEEP_LOCKS
} GuardLocks;

/*
 * Runs work(argument) in the current memory context. Returns NULL, or the error that stopped it.
 * A cancel request is passed on. Not for parallel mode.
 */
extern ErrorData *guard_run(void (*work)(void *), void *argument, GuardLocks locks);

static inline bool
guard_was_blocked(const ErrorData *error)
{
	return error != NULL && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
}

#endif
