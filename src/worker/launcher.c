#include "postgres.h"

#include <signal.h>

#include "access/xlog.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"
#include "validity/replay.h"

#include "common/settings.h"
#include "compat.h"
#include "validity/pages.h"
#include "worker/worker.h"

#define REPLAY_MILLISECONDS 10
#define TICK_MILLISECONDS 50
#define IDLE_MILLISECONDS 500
#define RESTART_SECONDS 10

/* PostgreSQL waits five seconds for other sessions to leave a database. */
#define HOLD_OFF_MILLISECONDS 6000

/* After a worker that could not start, or failed. */
#define RETRY_MILLISECONDS 1000
#define WARM_ATTEMPTS 5

typedef struct SharedWorker
{
	pg_atomic_uint32 pid;
	pg_atomic_uint64 held_off_until;
	volatile Oid last_warmed;
} SharedWorker;

static SharedWorker *shared;

Size
worker_shmem_size(void)
{
	return sizeof(SharedWorker);
}

void
worker_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr worker", worker_shmem_size(), &found);
	if (found)
		return;
	pg_atomic_init_u32(&shared->pid, 0);
	pg_atomic_init_u64(&shared->held_off_until, 0);
	shared->last_warmed = InvalidOid;
}

static BackgroundWorker
describe(const char *name, const char *function)
{
	BackgroundWorker worker = {.bgw_flags =
								   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = "cachemgr"};

	strlcpy(worker.bgw_name, name, sizeof(worker.bgw_name));
	strlcpy(worker.bgw_type, name, sizeof(worker.bgw_type));
	strlcpy(worker.bgw_function_name, function, sizeof(worker.bgw_function_name));
	return worker;
}

void
launcher_register(void)
{
	BackgroundWorker launcher = describe("cachemgr launcher", "cachemgr_launcher_main");

	launcher.bgw_restart_time = RESTART_SECONDS;
	if (cachemgr.max_memory_kb > 0 && !IsBinaryUpgrade && max_worker_processes > 0)
		RegisterBackgroundWorker(&launcher);
}

bool
worker_is_held_off(void)
{
	return !cachemgr.background ||
		   GetCurrentTimestamp() < (TimestampTz) pg_atomic_read_u64(&shared->held_off_until);
}

bool
worker_announce(int pid)
{
	pg_atomic_exchange_u32(&shared->pid, pid);
	return !worker_is_held_off();
}

void
worker_note_warm(void)
{
	shared->last_warmed = MyDatabaseId;
}

static void
stop_worker(void)
{
	int pid = (int) pg_atomic_read_u32(&shared->pid);

	if (pid != 0)
		kill(pid, SIGTERM);
}

void
worker_make_way(Node *statement)
{
	if (!IsA(statement, DropdbStmt) && !IsA(statement, CreatedbStmt) &&
		!IsA(statement, AlterDatabaseStmt) &&
		!(IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_DATABASE))
		return;
	pg_atomic_exchange_u64(
		&shared->held_off_until,
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), HOLD_OFF_MILLISECONDS));
	stop_worker();
}

static bool
worker_blocks(int pid)
{
	ArrayType *blockers =
		DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(pid)));

	for (int i = 0; i < ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers)); i++)
		if (((uint32 *) ARR_DATA_PTR(blockers))[i] == pg_atomic_read_u32(&shared->pid))
			return true;
	return false;
}

/* Whoever it waits for, a standby's own readers come before the worker. */
static bool
replay_is_blocked(void)
{
	for (int i = 0; RecoveryInProgress() && i < NUM_AUXILIARY_PROCS; i++)
	{
		uint32 event = ProcGlobal->allProcs[MaxBackends + i].wait_event_info;

		if (event == (PG_WAIT_LOCK | LOCKTAG_RELATION) || event == PG_WAIT_BUFFERPIN ||
			event == WAIT_EVENT_RECOVERY_CONFLICT_SNAPSHOT)
			return true;
	}
	return false;
}

/* A query cannot let go of its locks halfway, so the worker has to go. */
static void
stop_worker_if_in_the_way(TimestampTz now)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr launcher", ALLOCSET_SMALL_SIZES));

	for (PGPROC *process = ProcGlobal->allProcs; process < ProcGlobal->allProcs + MaxBackends;
		 process++)
	{
		TimestampTz since = (TimestampTz) pg_atomic_read_u64(&process->waitStart);

		if (since != 0 && process->wait_event_info == (PG_WAIT_LOCK | LOCKTAG_RELATION) &&
			TimestampDifferenceExceeds(since, now, TICK_MILLISECONDS) &&
			worker_blocks(process->pid))
			stop_worker();
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	if (replay_is_blocked())
		stop_worker();
}

void
worker_sleep(long milliseconds)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
}

typedef struct Survey
{
	TimestampTz now;
	Oid previous; /* the database that last had a worker */
	Oid chosen;
	bool has_any;
} Survey;

/* Databases take turns, in the order of their OIDs. */
static void
survey_entry(Entry *entry, void *argument)
{
	Survey *survey = argument;
	Oid after = survey->previous + 1;

	survey->has_any = true;
	if (entry_is_due(entry, survey->now) &&
		(!OidIsValid(survey->chosen) || entry->database - after < survey->chosen - after))
		survey->chosen = entry->database;
}

static BackgroundWorkerHandle *
launch(Oid database, bool to_warm)
{
	BackgroundWorker worker = describe("cachemgr worker", "cachemgr_worker_main");
	BackgroundWorkerHandle *handle;

	worker.bgw_main_arg = ObjectIdGetDatum(database);
	worker.bgw_extra[0] = to_warm;
	worker.bgw_notify_pid = MyProcPid;
	return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : NULL;
}

void
cachemgr_launcher_main(Datum argument)
{
	BackgroundWorkerHandle *worker = NULL;
	Survey survey = {0};
	TimestampTz launched = 0;
	List *cold;
	int attempts = 0;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	cold = cachemgr.background ? warm_databases() : NIL;
	while (!ShutdownRequestPending)
	{
		bool is_replaying_much = replay_follow_log();
		Oid requested;
		pid_t pid;

		survey = (Survey){GetCurrentTimestamp(), survey.previous};
		store_survey_in_use(survey_entry, &survey, survey.now);
		store_trim_disk();
		if (cachemgr.background && store_has_tables())
			pages_follow_log();
		if (worker != NULL && GetBackgroundWorkerPid(worker, &pid) == BGWH_STOPPED)
		{
			pfree(worker);
			worker = NULL;
		}
		if (worker != NULL)
			stop_worker_if_in_the_way(survey.now);
		if (worker == NULL && cold != NIL &&
			(shared->last_warmed == linitial_oid(cold) || attempts == WARM_ATTEMPTS))
		{
			cold = list_delete_first(cold);
			launched = attempts = 0;
		}
		if (worker == NULL && cold == NIL && OidIsValid(requested = registry_take_request()))
		{
			cold = list_make1_oid(requested);
			shared->last_warmed = InvalidOid;
		}
		if (worker == NULL && (cold != NIL || OidIsValid(survey.chosen)) && !worker_is_held_off() &&
			!replay_is_blocked() &&
			TimestampDifferenceExceeds(launched, survey.now, RETRY_MILLISECONDS))
		{
			worker = cold != NIL ? launch(linitial_oid(cold), true)
								 : launch(survey.previous = survey.chosen, false);
			attempts += cold != NIL;
			launched = survey.now;
		}
		if (is_replaying_much)
			worker_sleep(REPLAY_MILLISECONDS);
		else if (worker != NULL || survey.has_any || store_has_tables() || RecoveryInProgress())
			worker_sleep(TICK_MILLISECONDS);
		else
			worker_sleep(IDLE_MILLISECONDS);
	}
	/* Any other code would keep the postmaster from starting it again. */
	proc_exit(1);
}
