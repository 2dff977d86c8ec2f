/* The worker of one database: it takes the entries that are due, with rests in between. */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "common/guard.h"
#include "worker/worker.h"

#define LINGER_MILLISECONDS 2000

/* Then other databases get their turn. */
#define SHIFT_MILLISECONDS 10000

/* It rests as long as it has worked, or this many times as long while no processor is free. */
#define BUSY_REST 9
#define LONGEST_REST_MILLISECONDS 10000

static bool
server_is_busy(void)
{
	long running = 0;

	for (int i = 0; i < MaxBackends; i++)
	{
		volatile PGPROC *process = &ProcGlobal->allProcs[i];

		running += process != MyProc && process->pid != 0 && process->wait_event_info == 0 &&
				   TransactionIdIsValid(process->xmin);
	}
	return running >= sysconf(_SC_NPROCESSORS_ONLN);
}

static void
rest_after(TimestampTz started)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz until = now + Min((now - started) * (server_is_busy() ? BUSY_REST : 1),
								  LONGEST_REST_MILLISECONDS * INT64CONST(1000));

	while (until - GetCurrentTimestamp() > 1000 && !worker_is_held_off())
		worker_sleep(Min(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), until), 1000));
}

static void
maintain(void *entry)
{
	MemoryContextSwitchTo(CurTransactionContext);
	(((Entry *) entry)->kind == ENTRY_TABLE ? maintain_table : maintain_result)(entry);
}

/* A definition that fails here would fail for a reader too, who can be told. */
void
worker_transaction(void (*work)(void *), void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	ErrorData *error;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	XactReadOnly = true;
	PushActiveSnapshot(GetTransactionSnapshot());
	MemoryContextSwitchTo(caller);
	pgstat_report_activity(STATE_RUNNING, "cachemgr: refilling");
	if ((error = guard_run(work, argument, GUARD_RELEASE_LOCKS)) != NULL)
		ereport(DEBUG1, errmsg("cachemgr could not refill an entry: %s", error->message));
	PopActiveSnapshot();
	CommitTransactionCommand();
	pgstat_report_stat(false);
	pgstat_report_activity(STATE_IDLE, NULL);
	MemoryContextSwitchTo(caller);
}

/* Returns whether anything was due. */
static bool
make_round(void)
{
	bool has_worked = false;
	ListCell *cell;

	foreach(cell, store_pin_in_use())
	{
		Entry *entry = ((Pin *) lfirst(cell))->entry;
		TimestampTz started = GetCurrentTimestamp();
		bool is_due = entry->published && !worker_is_held_off() && entry_is_due(entry, started);

		if (is_due)
			worker_transaction(maintain, entry);
		store_unpin(lfirst(cell));
		if (is_due)
			rest_after(started);
		has_worked |= is_due;
	}
	return has_worked;
}

static void
leave(int code, Datum round)
{
	worker_announce(0);
	MemoryContextReset((MemoryContext) round);
}

void
cachemgr_worker_main(Datum database)
{
	MemoryContext round =
		AllocSetContextCreate(TopMemoryContext, "cachemgr worker", ALLOCSET_DEFAULT_SIZES);
	TimestampTz started = GetCurrentTimestamp();
	TimestampTz worked = started;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	before_shmem_exit(leave, PointerGetDatum(round));
	if (!worker_announce(MyProcPid))
		return;
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("max_parallel_workers_per_gather", "0", PGC_SUSET, PGC_S_OVERRIDE);

	if (MyBgworkerEntry->bgw_extra[0])
	{
		MemoryContextSwitchTo(round);
		if (warm_database())
			worker_note_warm();
		return;
	}
	while (!TimestampDifferenceExceeds(worked, GetCurrentTimestamp(), LINGER_MILLISECONDS) &&
		   !TimestampDifferenceExceeds(started, GetCurrentTimestamp(), SHIFT_MILLISECONDS))
	{
		MemoryContextSwitchTo(round);
		if (make_round())
			worked = GetCurrentTimestamp();
		else
			worker_sleep(TICK_MILLISECONDS);
		MemoryContextReset(round);
	}
}
