/*
 * A shared map from a page to where its last change is in the log. Whoever needs it first reads the
 * log into it, under the lock; it is looked at without. Pages that share a place only look changed.
 */
#include "postgres.h"

#include "access/heapam_xlog.h"
#include "access/parallel.h"
#include "access/xlog.h"
#include "catalog/pg_control.h"
#include "port/pg_bitutils.h"
#include "storage/shmem.h"
#include "utils/rel.h"

#include "common/settings.h"
#include "compat.h"
#include "validity/log.h"
#include "validity/pages.h"
#include "validity/slots.h"

/* A page is seldom stored in less than this. */
#define MEMORY_PER_PLACE 256
#define MIN_PLACES 65536
#define PLACES_PER_SUMMARY 64
#define WATCH_BITS (1024 * 1024)

/* Reading this much of the log takes as long as looking at a page; flushing it, at this many. */
#define LOG_BYTES_PER_PAGE 512
#define PAGES_PER_FLUSH 4096

typedef struct SharedPages
{
	LogCursor cursor; /* it starts when a table is watched */
	int tranche;
	uint64 mask;
	pg_atomic_uint64 known_from;
	pg_atomic_uint32 watched[WATCH_BITS / 32];

	/* The places, and then the greatest of each few. Untouched, they take no memory. */
	volatile XLogRecPtr changes[FLEXIBLE_ARRAY_MEMBER];
} SharedPages;

static void note_changes(XLogReaderState *record);
static void forget_changes(XLogRecPtr before);

static SharedPages *shared;
static LogFollower follower = {.visit = note_changes, .skip = forget_changes};

static Size
place_count(void)
{
	return pg_nextpower2_size_t(
		Max((Size) cachemgr.max_memory_kb * 1024 / MEMORY_PER_PLACE, MIN_PLACES));
}

Size
pages_shmem_size(void)
{
	return offsetof(SharedPages, changes) +
		   (place_count() + place_count() / PLACES_PER_SUMMARY) * sizeof(XLogRecPtr);
}

void
pages_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr changed pages", pages_shmem_size(), &found);
	follower.cursor = &shared->cursor;
	if (!found)
	{
		shared->tranche = LWLockNewTrancheId();
		log_cursor_init(&shared->cursor, shared->tranche);
		shared->mask = place_count() - 1;
		pg_atomic_init_u64(&shared->known_from, 0);
		for (size_t i = 0; i < lengthof(shared->watched); i++)
			pg_atomic_init_u32(&shared->watched[i], 0);
	}
	LWLockRegisterTranche(shared->tranche, "CachemgrPages");
}

static inline uint32
file_hash(RelFileLocator file)
{
	return hash_bytes((const unsigned char *) &file, sizeof(file));
}

static inline pg_atomic_uint32 *
watch_word(uint32 file)
{
	return &shared->watched[file % WATCH_BITS / 32];
}

static inline uint64
place_of(uint32 file, BlockNumber page)
{
	return ((uint64) file + page) & shared->mask;
}

static inline volatile XLogRecPtr *
summary_of(uint64 place)
{
	return &shared->changes[shared->mask + 1 + place / PLACES_PER_SUMMARY];
}

uint64
table_generation(Oid relation, RelFileLocator file)
{
	Dependency rows[] = {{slot_of(file_database(file), relation), .reads_rows = true},
						 {slot_of_file(file), .reads_rows = true}};

	return validity_generation(&(Dependencies){announces_by_file() ? 2 : 1, 2, rows});
}

TableClock
table_clock(Relation table)
{
	Dependency rows = {slot_of(MyDatabaseId, RelationGetRelid(table)), RelationGetRelid(table),
					   true};
	TableClock clock = {.is_logged = RelationIsPermanent(table),
						.file = file_hash(table->rd_locator)};

	slot_add_to_clock(rows.slot, &clock);
	if (announces_by_file())
		slot_add_to_clock(slot_of_file(table->rd_locator), &clock);
	clock.has_own_writes = validity_own_change(&(Dependencies){1, 1, &rows});
	if (clock.has_own_writes)
	{
		/* A parallel worker does not know its leader's place in the log. */
		XLogRecPtr own = IsParallelWorker() ? PG_UINT64_MAX : XactLastRecEnd;

		clock.written_to = Max(clock.written_to, own);
		clock.unflushed_to = Max(clock.unflushed_to, own);
	}
	return clock;
}

static void
forget_changes(XLogRecPtr before)
{
	pg_atomic_write_u64(&shared->known_from, before);
}

XLogRecPtr
pages_watch(const TableClock *clock)
{
	if (!clock->is_logged)
		return InvalidXLogRecPtr;
	pg_atomic_fetch_or_u32(watch_word(clock->file), 1U << clock->file % 32);
	log_start(&follower);
	return log_present();
}

/* Pruning, freezing, locks and hints change no row that any snapshot can see. */
static bool
may_change_rows(XLogReaderState *record)
{
	uint8 info = XLogRecGetInfo(record) & ~XLR_INFO_MASK;

	switch (XLogRecGetRmid(record))
	{
		case RM_HEAP_ID:
			return (info & XLOG_HEAP_OPMASK) != XLOG_HEAP_LOCK;
		case RM_HEAP2_ID:
			return (info & XLOG_HEAP_OPMASK) == XLOG_HEAP2_MULTI_INSERT;
		case RM_XLOG_ID:
			return info != XLOG_FPI_FOR_HINT;
		default:
			return XLogRecGetRmid(record) != RM_BTREE_ID;
	}
}

static void
note_changes(XLogReaderState *record)
{
	for (int id = 0; id <= XLogRecMaxBlockId(record) && may_change_rows(record); id++)
	{
		RelFileLocator file;
		ForkNumber fork;
		BlockNumber page;
		uint32 hash;

		if (!XLogRecGetBlockTagExtended(record, id, &file, &fork, &page, NULL) ||
			fork != MAIN_FORKNUM)
			continue;
		hash = file_hash(file);
		if (pg_atomic_read_u32(watch_word(hash)) >> hash % 32 & 1)
			*summary_of(place_of(hash, page)) = shared->changes[place_of(hash, page)] =
				record->EndRecPtr;
	}
}

const LogFollower *
pages_follower(void)
{
	return log_position(&follower) != 0 ? &follower : NULL;
}

void
pages_follow_log(void)
{
	if (log_position(&follower) != 0)
		log_follow(&follower, NULL, log_readable_end());
}

bool
pages_catch_up(const TableClock *clock, BlockNumber pages)
{
	XLogRecPtr followed = log_position(&follower);
	XLogRecPtr flushed = log_readable_end();
	/* Of those that wait for their commit to be flushed, no snapshot sees one that is not. */
	XLogRecPtr target = Max(Min(clock->written_to, flushed), clock->unflushed_to);

	if (!clock->is_logged || followed == 0 || target == PG_UINT64_MAX ||
		(target > Max(followed, flushed) && pages < PAGES_PER_FLUSH))
		return false;
	if (target > followed && target - followed > (uint64) pages * LOG_BYTES_PER_PAGE)
	{
		if (pages >= PAGES_PER_FLUSH)
			log_skip_if_abandoned(&follower);
		return false;
	}
	if (target > Max(followed, flushed))
		XLogFlush(target);
	log_follow(&follower, NULL, target);
	return true;
}

bool
pages_known_since(XLogRecPtr since)
{
	return since >= pg_atomic_read_u64(&shared->known_from);
}

bool
pages_changed_since(const TableClock *clock, BlockNumber first, int count, XLogRecPtr since)
{
	for (int i = 0; i < count; i++)
	{
		uint64 place = place_of(clock->file, first + i);

		if (*summary_of(place) <= since)
			i += PLACES_PER_SUMMARY - 1 - (int) (place % PLACES_PER_SUMMARY);
		else if (shared->changes[place] > since)
			return true;
	}
	return false;
}
