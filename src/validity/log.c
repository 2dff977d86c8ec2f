#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogrecovery.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "validity/log.h"

#define BYTES_PER_LOCK (1024 * 1024)
#define ABANDONED_MILLISECONDS 5000

typedef struct LogFile
{
	XLogRecPtr end;
	TimeLineID timeline;
	bool reached_end;
	int descriptor;
	XLogSegNo segment;
} LogFile;

void
log_cursor_init(LogCursor *cursor, int tranche)
{
	LWLockInitialize(&cursor->lock, tranche);
	pg_atomic_init_u64(&cursor->position, 0);
	pg_atomic_init_u64(&cursor->followed_at, 0);
}

XLogRecPtr
log_present(void)
{
	return RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetXLogInsertRecPtr();
}

XLogRecPtr
log_readable_end(void)
{
	return RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetFlushRecPtr(NULL);
}

static void
close_file(LogFile *file)
{
	if (file->descriptor >= 0)
		CloseTransientFile(file->descriptor);
	file->descriptor = -1;
}

/* A file that has been recycled meanwhile is found out by its pages' addresses. */
static int
read_page(XLogReaderState *reader, XLogRecPtr page, int needed, XLogRecPtr record, char *buffer)
{
	LogFile *file = reader->private_data;
	char path[MAXPGPATH];

	if ((file->reached_end = page + needed > file->end))
		return -1;
	if (file->descriptor < 0 || !XLByteInSeg(page, file->segment, wal_segment_size))
	{
		close_file(file);
		XLByteToSeg(page, file->segment, wal_segment_size);
		XLogFilePath(path, file->timeline, file->segment, wal_segment_size);
		file->descriptor = OpenTransientFile(path, O_RDONLY | PG_BINARY);
	}
	if (file->descriptor < 0 || pread(file->descriptor, buffer, XLOG_BLCKSZ,
									  XLogSegmentOffset(page, wal_segment_size)) != XLOG_BLCKSZ)
		return -1;
	return (int) Min(file->end - page, XLOG_BLCKSZ);
}

static inline void
move_to(LogCursor *cursor, XLogRecPtr position)
{
	pg_write_barrier();
	pg_atomic_write_u64(&cursor->position, position);
}

/* A record can end where a page does, and PostgreSQL 15 must not be started there. */
static XLogRecPtr
past_page_header(XLogRecPtr position)
{
	if (XLogSegmentOffset(position, wal_segment_size) == 0)
		return position + SizeOfXLogLongPHD;
	return position % XLOG_BLCKSZ == 0 ? position + SizeOfXLogShortPHD : position;
}

/* Until a record ends at or after `stop`, or there is no other whole one. False if it is gone. */
static bool
read_to(const LogFollower *follower, const LogFollower *rider, XLogRecPtr stop)
{
	LogFile file = {.descriptor = -1};
	XLogReaderState *reader =
		XLogReaderAllocate(wal_segment_size, NULL, XL_ROUTINE(.page_read = read_page), &file);
	char *error;

	if (reader == NULL)
		return false;
	file.end = RecoveryInProgress() ? GetCurrentReplayRecPtr(&file.timeline)
									: GetFlushRecPtr(&file.timeline);
	XLogBeginRead(reader, past_page_header(log_position(follower)));
	while (log_position(follower) < stop && XLogReadRecord(reader, &error) != NULL)
	{
		follower->visit(reader);
		move_to(follower->cursor, reader->EndRecPtr);
		if (rider == NULL)
			continue;
		rider->visit(reader);
		move_to(rider->cursor, reader->EndRecPtr);
	}
	close_file(&file);
	XLogReaderFree(reader);
	return log_position(follower) >= stop || file.reached_end;
}

static void
note_followed(const LogFollower *follower)
{
	pg_atomic_write_u64(&follower->cursor->followed_at, GetCurrentTimestamp());
}

static void
skip_to_present(const LogFollower *follower)
{
	XLogRecPtr present = log_present();

	if (present <= log_position(follower))
		return;
	follower->skip(present);
	move_to(follower->cursor, present);
	note_followed(follower);
}

void
log_start(const LogFollower *follower)
{
	if (log_position(follower) != 0)
		return;
	LWLockAcquire(&follower->cursor->lock, LW_EXCLUSIVE);
	if (log_position(follower) == 0)
		skip_to_present(follower);
	LWLockRelease(&follower->cursor->lock);
}

/* Locks the rider, if that needs no wait and it is where the follower is. */
static bool
can_ride(const LogFollower *rider, const LogFollower *follower)
{
	if (rider == NULL || !LWLockConditionalAcquire(&rider->cursor->lock, LW_EXCLUSIVE))
		return false;
	if (log_position(rider) == log_position(follower))
		return true;
	LWLockRelease(&rider->cursor->lock);
	return false;
}

void
log_follow(const LogFollower *follower, const LogFollower *rider, XLogRecPtr target)
{
	bool has_more = true;

	note_followed(follower);
	while (has_more && log_position(follower) < target)
	{
		CHECK_FOR_INTERRUPTS();
		LWLockAcquire(&follower->cursor->lock, LW_EXCLUSIVE);
		if (log_position(follower) < target)
		{
			XLogRecPtr stop = Min(target, log_position(follower) + BYTES_PER_LOCK);
			bool rides = can_ride(rider, follower);

			if (!read_to(follower, rides ? rider : NULL, stop))
				skip_to_present(follower);
			if (rides)
				LWLockRelease(&rider->cursor->lock);
			has_more = log_position(follower) >= stop;
		}
		LWLockRelease(&follower->cursor->lock);
		note_followed(follower);
	}
	pg_read_barrier();
}

void
log_skip_if_abandoned(const LogFollower *follower)
{
	LogCursor *cursor = follower->cursor;

	if (!TimestampDifferenceExceeds((TimestampTz) pg_atomic_read_u64(&cursor->followed_at),
									GetCurrentTimestamp(), ABANDONED_MILLISECONDS) ||
		!LWLockConditionalAcquire(&cursor->lock, LW_EXCLUSIVE))
		return;
	skip_to_present(follower);
	LWLockRelease(&cursor->lock);
}
