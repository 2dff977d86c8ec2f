/*
 * Following the write-ahead log's files, record by record, on a primary or a standby. Whoever needs
 * a follower to be further on does the reading, under its lock. A missing file raises no error.
 */
#ifndef CACHEMGR_LOG_H
#define CACHEMGR_LOG_H

#include "access/xlogreader.h"
#include "port/atomics.h"
#include "storage/lwlock.h"

/* In shared memory. */
typedef struct LogCursor
{
	LWLock lock;
	pg_atomic_uint64 position; /* all before it has been visited or skipped; 0 until it starts */
	pg_atomic_uint64 followed_at;
} LogCursor;

/* Both functions are called with the lock held. */
typedef struct LogFollower
{
	LogCursor *cursor;
	void (*visit)(XLogReaderState *record);
	void (*skip)(XLogRecPtr to); /* the records before there will never be visited */
} LogFollower;

extern void log_cursor_init(LogCursor *cursor, int tranche);

/* Every change before here is in the buffers. */
extern XLogRecPtr log_present(void);

/* How far the files have such changes. */
extern XLogRecPtr log_readable_end(void);

static inline XLogRecPtr
log_position(const LogFollower *follower)
{
	return pg_atomic_read_u64(&follower->cursor->position);
}

/* At the present, unless it has started. */
extern void log_start(const LogFollower *follower);

/*
 * `target` must be in the files, but may lie inside a record. Skips if the log is gone. A `rider`
 * that is at the same place is taken along, which saves reading the log twice.
 */
extern void log_follow(const LogFollower *follower, const LogFollower *rider, XLogRecPtr target);

/* Skips to the present if nobody has followed for some seconds. */
extern void log_skip_if_abandoned(const LogFollower *follower);

#endif
