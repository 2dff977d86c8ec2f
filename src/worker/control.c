/* Which process the worker is, and when it has to make way. */
#include "postgres.h"

#include <signal.h>

#include "access/htup_details.h"
#include "access/xlog.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/shmem.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "common/settings.h"
#include "compat.h"
#include "worker/worker.h"

/* PostgreSQL waits five seconds for other sessions to leave a database. */
#define HOLD_OFF_MILLISECONDS 6000

typedef struct SharedWorker
{
	pg_atomic_uint32 pid;
	pg_atomic_uint64 held_off_until;
	pg_atomic_uint32 warmed;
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
	pg_atomic_init_u32(&shared->warmed, InvalidOid);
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
	pg_atomic_write_u32(&shared->warmed, MyDatabaseId);
}

Oid
worker_take_warmed(void)
{
	return pg_atomic_exchange_u32(&shared->warmed, InvalidOid);
}

static void
stop_worker(void)
{
	int pid = (int) pg_atomic_read_u32(&shared->pid);

	if (pid != 0)
		kill(pid, SIGTERM);
}

static bool
may_create_databases(void)
{
	HeapTuple role = SearchSysCache1(AUTHOID, ObjectIdGetDatum(GetUserId()));
	bool may = role != NULL && ((Form_pg_authid) GETSTRUCT(role))->rolcreatedb;

	if (role != NULL)
		ReleaseSysCache(role);
	return may;
}

/* The database that the statement needs to itself, or NULL. */
static const char *
database_needed_by(Node *statement)
{
	ListCell *cell;

	if (IsA(statement, DropdbStmt))
		return ((DropdbStmt *) statement)->dbname;
	if (IsA(statement, AlterDatabaseStmt))
		return ((AlterDatabaseStmt *) statement)->dbname;
	if (IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_DATABASE)
		return ((RenameStmt *) statement)->subname;
	if (!IsA(statement, CreatedbStmt))
		return NULL;
	foreach(cell, ((CreatedbStmt *) statement)->options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, "template") == 0 &&
			lfirst_node(DefElem, cell)->arg != NULL)
			return defGetString(lfirst(cell));
	return "template1";
}

void
worker_make_way(Node *statement)
{
	const char *name = database_needed_by(statement);
	Oid database = name != NULL ? get_database_oid(name, true) : InvalidOid;

	/* Not for a role whose statement is about to be refused. */
	if (!OidIsValid(database) || !(owns_database(database, GetUserId()) ||
								   (IsA(statement, CreatedbStmt) && may_create_databases())))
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
bool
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
void
worker_stop_if_in_the_way(TimestampTz now)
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
