/* The launcher: it follows the log, and starts a worker for each database that needs one. */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "validity/pages.h"
#include "validity/replay.h"
#include "worker/worker.h"

#define REPLAY_MILLISECONDS 10
#define IDLE_MILLISECONDS 500
#define RESTART_SECONDS 10

/* After a worker that could not start, or failed. */
#define RETRY_MILLISECONDS 1000
#define WARM_ATTEMPTS 5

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
		bool follows_pages = cachemgr.background && store_has_tables();
		bool is_replaying_much = replay_follow_log(follows_pages);
		Oid requested;
		pid_t pid;

		survey = (Survey){GetCurrentTimestamp(), survey.previous};
		store_survey_in_use(survey_entry, &survey, survey.now);
		store_trim_disk();
		if (follows_pages && !RecoveryInProgress())
			pages_follow_log();
		if (worker != NULL && GetBackgroundWorkerPid(worker, &pid) == BGWH_STOPPED)
		{
			pfree(worker);
			worker = NULL;
		}
		if (worker != NULL)
			worker_stop_if_in_the_way(survey.now);
		if (worker == NULL && cold != NIL &&
			(worker_take_warmed() == linitial_oid(cold) || attempts == WARM_ATTEMPTS))
		{
			cold = list_delete_first(cold);
			launched = attempts = 0;
		}
		if (worker == NULL && cold == NIL && OidIsValid(requested = registry_take_request()))
			cold = list_make1_oid(requested);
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
