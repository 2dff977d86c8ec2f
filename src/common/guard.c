#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "common/conflict.h"
#include "common/guard.h"
#include "compat.h"

#define SHORTEST_LOCK_TIMEOUT_MS 1
#define CONFLICT_POLL_MS 10

static bool forbids_cache;

/* The cancel that is pending or under way is the guard's own. */
static volatile sig_atomic_t out_of_time;

/* Counts the times that the guard's lock_timeout was shown in place of the session's. */
static uint64 timeouts_shown;

static const char *
show_lock_timeout(void)
{
	timeouts_shown++;
	return psprintf("%dms", LockTimeout);
}

bool
guard_forbids_cache(void)
{
	return forbids_cache;
}

/* A rollback ends the progress report of whatever command is running. */
static void
resume_progress(ProgressCommandType command, Oid target)
{
	volatile PgBackendStatus *status = MyBEEntry;

	if (likely(command == PROGRESS_COMMAND_INVALID))
		return;
	PGSTAT_BEGIN_WRITE_ACTIVITY(status);
	status->st_progress_command = command;
	status->st_progress_command_target = target;
	PGSTAT_END_WRITE_ACTIVITY(status);
}

static ErrorData *
run_in_subtransaction(void (*work)(void *), void *argument, int options)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	int lock_timeout = LockTimeout;
	GucShowHook *show_hook = lock_timeout_show_hook();
	GucShowHook outer_show_hook = *show_hook;
	int client_messages = client_min_messages;
	bool forbade_cache = forbids_cache;
	ProgressCommandType command = MyBEEntry->st_progress_command;
	Oid target = MyBEEntry->st_progress_command_target;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	forbids_cache |= (options & GUARD_NO_CACHE) != 0;
	if (!(options & GUARD_LOCKS_NOTHING))
	{
		LockTimeout = SHORTEST_LOCK_TIMEOUT_MS;
		*show_hook = show_lock_timeout;
	}
	if (!(options & GUARD_KEEP_MESSAGES))
		client_min_messages = ERROR;
	PG_TRY();
	{
		TimestampTz last_wait = get_timeout_start_time(LOCK_TIMEOUT);
		uint64 shown = timeouts_shown;
		int nest_level = NewGUCNestLevel();

		work(argument);
		AtEOXact_GUC(false, nest_level);
		/* A timeout that fired just as its lock was granted belongs to the guard. */
		CHECK_FOR_INTERRUPTS();
		/* A function that catches every error may have taken the timeout for an answer. */
		if (get_timeout_start_time(LOCK_TIMEOUT) != last_wait)
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE), errmsg("a lock was not free"));
		if (timeouts_shown != shown)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("it reads lock_timeout"));
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	if (error == NULL && (options & GUARD_KEEP_LOCKS))
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	resume_progress(command, target);
	forbids_cache = forbade_cache;
	LockTimeout = lock_timeout;
	*show_hook = outer_show_hook;
	client_min_messages = client_messages;
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}

typedef struct TimedWork
{
	void (*work)(void *);
	void *argument;
	TimeoutId clock;
	int milliseconds;
} TimedWork;

static void
cancel_work(void)
{
	out_of_time = true;
	QueryCancelPending = InterruptPending = true;
}

void
guard_give_up(void)
{
	cancel_work();
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("the cache gives this work up"));
}

static void
cancel_work_if_signalled(void)
{
	if (conflict_signal_is_pending())
		cancel_work();
}

static void
stop_clock(TimeoutId clock)
{
	disable_timeout(clock, false);
	if (!out_of_time)
		return;
	out_of_time = false;
	QueryCancelPending = false;
	/* That is no fault of the work's, so it may be tried again. */
	if (conflict_is_held_back && conflict_signal_is_pending())
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE), errmsg("replay may need a lock"));
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("the work ran out of time"));
}

static void
run_timed(void *argument)
{
	TimedWork *timed = argument;

	enable_timeout_every(timed->clock,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), timed->milliseconds),
						 timed->milliseconds);
	PG_TRY();
	{
		timed->work(timed->argument);
	}
	PG_FINALLY();
	{
		stop_clock(timed->clock);
	}
	PG_END_TRY();
}

static pg_noinline ErrorData *
run_on_standby(void (*work)(void *), void *argument, int options)
{
	static TimeoutId poll = MAX_TIMEOUTS;
	ErrorData *volatile error;

	if (poll == MAX_TIMEOUTS)
		poll = RegisterTimeout(USER_TIMEOUT, cancel_work_if_signalled);
	conflict_hold_back();
	PG_TRY();
	{
		CHECK_FOR_INTERRUPTS();
		error = run_in_subtransaction(
			run_timed, &(TimedWork){work, argument, poll, CONFLICT_POLL_MS}, options);
	}
	PG_FINALLY();
	{
		conflict_let_through();
	}
	PG_END_TRY();
	CHECK_FOR_INTERRUPTS();
	return error;
}

ErrorData *
guard_run(void (*work)(void *), void *argument, int options)
{
	return unlikely(conflict_would_turn_fatal()) ? run_on_standby(work, argument, options)
												 : run_in_subtransaction(work, argument, options);
}

ErrorData *
guard_run_within(void (*work)(void *), void *argument, int milliseconds)
{
	static TimeoutId deadline = MAX_TIMEOUTS;

	if (deadline == MAX_TIMEOUTS)
		deadline = RegisterTimeout(USER_TIMEOUT, cancel_work);
	/* Work within timed work is on the same clock. */
	if (get_timeout_active(deadline))
		return guard_run(work, argument, GUARD_RELEASE_LOCKS);
	return guard_run(run_timed, &(TimedWork){work, argument, deadline, milliseconds},
					 GUARD_RELEASE_LOCKS);
}
