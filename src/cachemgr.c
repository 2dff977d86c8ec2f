/*
 * cachemgr: a transparent, always exact cache of query results and tables in shared memory.
 *
 * The life of a query
 *   planner_hook   planner/plan.c      A glance turns most statements away (canon/outline.c).
 *                                      The rest are put in canonical form (canon/) and matched
 *                                      with definitions (definition/, planner/match.c).
 *   ExecutorStart  planner/execution.c The inputs are evaluated, the entry is looked up (store/)
 *                                      and checked against the snapshot (validity/).
 *   ExecutorRun    scan/               A hit reads or sends batches (columnar/). A miss runs the
 *                                      ordinary plan and fills an entry on the way.
 *
 * The life of a scan of a cached table
 *   path hooks     planner/paths.c     It is offered as a costed path, and so are an aggregate, a
 *                                      join and a sorted limit over it (vector/).
 *   ExecutorRun    scan/table_scan.c   Unchanged pages come from batches (validity/pages.c), and
 *                                      the others from the heap.
 *
 * The life of a commit
 *   PRE_COMMIT     validity/announce.c The transaction announces what it may have changed. It
 *                                      touches no entry and no definition.
 *   on a standby   validity/replay.c   Whoever reads its record in the log announces for it.
 *
 * Each folder includes only from those after it: api, worker, planner, scan, definition,
 * vector, store, then canon, columnar and validity, which know nothing of each other, then common.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "optimizer/planner.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "tcop/utility.h"

#include "common/settings.h"
#include "definition/analysis.h"
#include "definition/ddl.h"
#include "planner/execution.h"
#include "planner/paths.h"
#include "planner/plan.h"
#include "planner/stub.h"
#include "store/admission.h"
#include "store/arena.h"
#include "store/automatic.h"
#include "store/claims.h"
#include "store/disk.h"
#include "store/progress.h"
#include "validity/pages.h"
#include "validity/replay.h"
#include "validity/uncommitted.h"
#include "worker/worker.h"

PG_MODULE_MAGIC;

void _PG_init(void);

static const struct
{
	Size (*size)(void);
	void (*init)(void);
} shared_parts[] = {
	{validity_shmem_size, validity_shmem_init}, {counters_shmem_size, counters_shmem_init},
	{registry_shmem_size, registry_shmem_init}, {arena_shmem_size, arena_shmem_init},
	{store_shmem_size, store_shmem_init},		{admission_shmem_size, admission_shmem_init},
	{pages_shmem_size, pages_shmem_init},		{claims_shmem_size, claims_shmem_init},
	{disk_shmem_size, disk_shmem_init},			{automatic_shmem_size, automatic_shmem_init},
	{progress_shmem_size, progress_shmem_init}, {worker_shmem_size, worker_shmem_init},
	{replay_shmem_size, replay_shmem_init},		{uncommitted_shmem_size, uncommitted_shmem_init},
};

static shmem_request_hook_type next_shmem_request;
static shmem_startup_hook_type next_shmem_startup;
static ProcessUtility_hook_type next_process_utility;
static object_access_hook_type next_object_access;

static void
shmem_request(void)
{
	if (next_shmem_request != NULL)
		next_shmem_request();
	for (size_t i = 0; i < lengthof(shared_parts); i++)
		RequestAddinShmemSpace(CACHELINEALIGN(shared_parts[i].size()));
}

static void
shmem_startup(void)
{
	if (next_shmem_startup != NULL)
		next_shmem_startup();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (size_t i = 0; i < lengthof(shared_parts); i++)
		shared_parts[i].init();
	LWLockRelease(AddinShmemInitLock);
}

static void
process_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *dest, QueryCompletion *completion)
{
	PendingDdl *pending = ddl_before(statement->utilityStmt);

	validity_note_recovered_transactions();
	validity_note_statement();
	execution_note_activity();
	worker_make_way(statement->utilityStmt);
	next_process_utility(statement, text, read_only_tree, context, parameters, environment, dest,
						 completion);
	if (pending != NULL)
		ddl_after(pending);
}

static void
object_access(ObjectAccessType access, Oid class, Oid object, int column, void *argument)
{
	if (next_object_access != NULL)
		next_object_access(access, class, object, column, argument);
	if (access == OAT_FUNCTION_EXECUTE)
		analysis_check_call(object);
	else if (access == OAT_DROP && class == RelationRelationId && column == 0)
		ddl_relation_dropped(object);
}

void
_PG_init(void)
{
	/* CREATE EXTENSION and a restore must work all the same; the SQL functions complain. */
	if (!process_shared_preload_libraries_in_progress)
		return;
	cachemgr.preloaded = true;
	settings_init();
	validity_init();
	replay_database_dropped = store_forget_database;
	paths_init();
	stub_init();
	execution_init();
	launcher_register();

	next_shmem_request = shmem_request_hook;
	shmem_request_hook = shmem_request;
	next_shmem_startup = shmem_startup_hook;
	shmem_startup_hook = shmem_startup;
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
	next_object_access = object_access_hook;
	object_access_hook = object_access;

	planner_hook = plan_statement;
	ExecutorStart_hook = execution_start;
	ExecutorRun_hook = execution_run;
	ExecutorEnd_hook = execution_end;
	RegisterXactCallback(validity_at_transaction_event, NULL);
	RegisterResourceReleaseCallback(store_at_resource_release, NULL);
}
