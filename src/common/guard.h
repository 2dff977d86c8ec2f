/*
 * Work that the cache does on its own account, inside somebody's statement, must not fail that
 * statement, talk to its client or wait for a lock. A guard runs such work in a subtransaction.
 */
#ifndef CACHEMGR_GUARD_H
#define CACHEMGR_GUARD_H

#define GUARD_RELEASE_LOCKS 0x0
#define GUARD_KEEP_LOCKS 0x1
#define GUARD_KEEP_MESSAGES 0x2 /* the statement would have run the same code itself */
#define GUARD_LOCKS_NOTHING 0x4 /* so lock_timeout can stay as it is */
#define GUARD_NO_CACHE 0x8		/* SQL that the work runs must not start more such work */

/*
 * Runs work(argument) in the current memory context. Returns NULL, or the error that stopped it.
 * A cancel request is passed on, and changes of settings are undone. Not for parallel mode.
 */
extern ErrorData *guard_run(void (*work)(void *), void *argument, int options);

/* The same, releasing locks, with an error if the work takes longer than this. */
extern ErrorData *guard_run_within(void (*work)(void *), void *argument, int milliseconds);

/* Ends timed work, or any on a standby, by an error that user code cannot take for an answer. */
extern void guard_give_up(void);

/* Whether a guard with GUARD_NO_CACHE is running. */
extern bool guard_forbids_cache(void);

static inline bool
guard_was_blocked(const ErrorData *error)
{
	return error != NULL && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
}

#endif
