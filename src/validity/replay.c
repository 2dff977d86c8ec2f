/* Locking: the cursor's lock is taken before any other. Its holder is the only one who writes here.
 */
#include "postgres.h"

#include "access/heapam_xlog.h"
#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_statistic_ext_data.h"
#include "commands/dbcommands_xlog.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "validity/log.h"
#include "validity/replay.h"
#include "validity/uncommitted.h"

/* The most that a statement reads. Switching to a new file skips up to 16 MB. */
#define MAX_LAG_BYTES (20 * 1024 * 1024)
#define MUCH_BYTES (128 * 1024)

#define STATISTIC_TOAST_FILE 2840
#define STATISTIC_EXT_TOAST_FILE 3430

typedef struct SharedReplay
{
	LogCursor cursor;
	int tranche;
	volatile bool has_started;
	volatile bool has_finished;
	Oid highest_dropped;
	uint64 unknown_to;				  /* full xids up to here may have written unnoticed */
	pg_atomic_uint64 skipped_to;	  /* and up to here, committed unnoticed */
	pg_atomic_uint64 messages_out_at; /* the end of the last commit that changed a schema */
} SharedReplay;

void (*replay_database_dropped)(Oid database);

static void visit_record(XLogReaderState *record);
static void skip_records(XLogRecPtr to);

static SharedReplay *shared;
static LogFollower follower = {.visit = visit_record, .skip = skip_records};

Size
replay_shmem_size(void)
{
	return sizeof(SharedReplay);
}

void
replay_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr replay", replay_shmem_size(), &found);
	follower.cursor = &shared->cursor;
	if (!found)
	{
		*shared = (SharedReplay){.tranche = LWLockNewTrancheId()};
		log_cursor_init(&shared->cursor, shared->tranche);
		pg_atomic_init_u64(&shared->skipped_to, 0);
		pg_atomic_init_u64(&shared->messages_out_at, 0);
	}
	LWLockRegisterTranche(shared->tranche, "CachemgrReplay");
}

static void
skip_records(XLogRecPtr to)
{
	shared->has_started = true;
	uncommitted_clear();
	shared->unknown_to = U64FromFullTransactionId(ReadNextFullTransactionId()) - 1;
	pg_atomic_write_u64(&shared->skipped_to,
						U64FromFullTransactionId(TransamVariables->latestCompletedXid));
	slots_change_all_schemas();
}

static bool
writes_rows(XLogReaderState *record)
{
	uint8 operation = XLogRecGetInfo(record) & XLOG_HEAP_OPMASK;

	if (XLogRecGetRmid(record) == RM_HEAP2_ID)
		return operation == XLOG_HEAP2_MULTI_INSERT;
	return operation != XLOG_HEAP_LOCK && operation != XLOG_HEAP_INPLACE;
}

/* Once one of them has been rewritten it is not recognised, and ANALYZE costs entries. */
static bool
holds_statistics(Oid file)
{
	return file == StatisticRelationId || file == STATISTIC_TOAST_FILE ||
		   file == StatisticExtDataRelationId || file == STATISTIC_EXT_TOAST_FILE;
}

static void
note_write(XLogReaderState *record)
{
	RelFileLocator file;

	if (!writes_rows(record) || !XLogRecGetBlockTagExtended(record, 0, &file, NULL, NULL, NULL) ||
		holds_statistics(file_number(file)))
		return;
	/* This also gets rid of transactions that a crash of the primary ended without a record. */
	while (!uncommitted_add(XLogRecGetXid(record),
							file_number(file) < FirstNormalObjectId ? NO_SLOT : slot_of_file(file)))
	{
		uint64 forgotten = full_xid_of(uncommitted_clear());

		shared->unknown_to = Max(shared->unknown_to, forgotten);
	}
}

static bool
end_writes(TransactionId xid, const TransactionId *children, int count, const Replayed *commit)
{
	bool has_written = uncommitted_end(xid, commit);

	for (int i = 0; i < count; i++)
		has_written |= uncommitted_end(children[i], commit);
	return has_written;
}

static void
note_commit(XLogReaderState *record)
{
	xl_xact_parsed_commit parsed;
	TransactionId xid;
	Replayed commit;
	bool has_written;
	Bitmapset *schemas;

	ParseCommitRecord(XLogRecGetInfo(record), (xl_xact_commit *) XLogRecGetData(record), &parsed);
	xid = TransactionIdIsValid(parsed.twophase_xid) ? parsed.twophase_xid : XLogRecGetXid(record);
	commit = (Replayed){full_xid_of(xid), record->ReadRecPtr, GetCurrentTimestamp()};
	has_written = end_writes(xid, parsed.subxacts, parsed.nsubxacts, &commit);
	if (commit.full_xid <= shared->unknown_to)
	{
		has_written = true;
		for (uint32 slot = 0; slot < SLOT_COUNT; slot++)
			slot_announce_replayed(slot, CHANGE_DATA, &commit);
	}

	schemas = slots_of_messages(parsed.dbId, parsed.msgs, parsed.nmsgs, !has_written);
	if (schemas != NULL)
		pg_atomic_write_u64(&shared->messages_out_at, record->EndRecPtr);
	for (int slot = -1; (slot = bms_next_member(schemas, slot)) >= 0;)
		slot_announce_replayed(slot, CHANGE_SCHEMA, &commit);
	bms_free(schemas);
}

static void
note_abort(XLogReaderState *record)
{
	xl_xact_parsed_abort parsed;

	ParseAbortRecord(XLogRecGetInfo(record), (xl_xact_abort *) XLogRecGetData(record), &parsed);
	end_writes(TransactionIdIsValid(parsed.twophase_xid) ? parsed.twophase_xid
														 : XLogRecGetXid(record),
			   parsed.subxacts, parsed.nsubxacts, NULL);
}

static void
note_database(XLogReaderState *record)
{
	/* Each kind of record starts with it. */
	Oid database = ((xl_dbase_drop_rec *) XLogRecGetData(record))->db_id;

	if ((XLogRecGetInfo(record) & ~XLR_INFO_MASK) == XLOG_DBASE_DROP)
	{
		shared->highest_dropped = Max(shared->highest_dropped, database);
		replay_database_dropped(database);
	}
	/* The OID may be used again, and its last backends may have stored something as they went. */
	else if (database <= shared->highest_dropped)
		slots_change_all_schemas();
}

static void
visit_record(XLogReaderState *record)
{
	RmgrId manager = XLogRecGetRmid(record);
	uint8 operation = XLogRecGetInfo(record) & XLOG_XACT_OPMASK;

	if (manager == RM_HEAP_ID || manager == RM_HEAP2_ID)
		note_write(record);
	else if (manager == RM_DBASE_ID)
		note_database(record);
	else if (manager != RM_XACT_ID)
		return;
	else if (operation == XLOG_XACT_COMMIT || operation == XLOG_XACT_COMMIT_PREPARED)
		note_commit(record);
	else if (operation == XLOG_XACT_ABORT || operation == XLOG_XACT_ABORT_PREPARED)
		note_abort(record);
}

bool
replay_follow_log(bool with_pages)
{
	const LogFollower *pages = with_pages ? pages_follower() : NULL;
	XLogRecPtr from;

	if (!RecoveryInProgress())
	{
		validity_note_recovered_transactions();
		return false;
	}
	log_start(&follower);
	from = log_position(&follower);
	/* The pages must not get ahead of what is in the buffers. */
	if (pages != NULL)
		log_follow(pages, NULL, Min(from, log_readable_end()));
	log_follow(&follower, pages, log_readable_end());
	return log_position(&follower) - from > MUCH_BYTES;
}

static pg_noinline bool
catch_up(void)
{
	/* A commit is visible before the replay of its record is over. */
	XLogRecPtr target = GetCurrentReplayRecPtr(NULL);

	log_start(&follower);
	if (log_position(&follower) < target - Min(target, MAX_LAG_BYTES))
		log_skip_if_abandoned(&follower);
	if (log_position(&follower) < target && target - log_position(&follower) <= MAX_LAG_BYTES)
		log_follow(&follower, NULL, target);
	if (log_position(&follower) < target)
		return false;
	pg_read_barrier();
	return true;
}

bool
validity_catch_up(void)
{
	if (unlikely(RecoveryInProgress()))
		return catch_up();
	validity_note_recovered_transactions();
	return true;
}

/* The last of the log may be unread, so every entry goes. */
void
replay_finish(void)
{
	LWLockAcquire(&shared->cursor.lock, LW_EXCLUSIVE);
	if (!shared->has_finished)
	{
		shared->has_finished = true;
		if (shared->has_started)
			slots_change_all_schemas();
		pg_write_barrier();
		pg_atomic_write_u64(&shared->cursor.position, PG_UINT64_MAX);
	}
	LWLockRelease(&shared->cursor.lock);
}

bool
announces_by_file(void)
{
	if (unlikely(RecoveryInProgress()))
		return true;
	validity_note_recovered_transactions();
	return shared->has_started;
}

bool
replay_is_seen(Snapshot snapshot)
{
	Horizon skipped = {FullTransactionIdFromU64(pg_atomic_read_u64(&shared->skipped_to))};

	return !snapshot->takenDuringRecovery ||
		   (!shared->has_finished && horizon_is_seen(&skipped, snapshot));
}

bool
replay_has_sent_messages(void)
{
	return GetXLogReplayRecPtr(NULL) >= pg_atomic_read_u64(&shared->messages_out_at);
}
