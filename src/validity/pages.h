/*
 * Which heap pages have changed, so that a copy of the others can go on being used.
 *
 * A copy of a page is what a snapshot would find there if every transaction that had touched the
 * page had finished for the copier, the snapshot sees all that the copier did, and nothing has
 * changed the page since. docs/design.md has the argument.
 */
#ifndef CACHEMGR_PAGES_H
#define CACHEMGR_PAGES_H

#include "access/htup.h"
#include "access/transam.h"
#include "access/xlogdefs.h"
#include "storage/block.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "compat.h"

#define HORIZON_RUNNING 8

/* What a snapshot must see in order to agree with a copier's. */
typedef struct Horizon
{
	FullTransactionId newest; /* that had touched the pages; invalid if all see them alike */
	int nrunning;
	TransactionId running[HORIZON_RUNNING]; /* older ones that the copier did not see either */
} Horizon;

/* Adds the tuple's writers to `*newest`. False if the snapshot does not see them as finished. */
extern bool tuple_is_settled(HeapTupleHeader tuple, Snapshot snapshot, TransactionId *newest);
extern Horizon horizon_make(TransactionId newest, Snapshot snapshot);
extern bool horizon_is_seen(const Horizon *horizon, Snapshot snapshot);

/* How far a table's changes had got when a snapshot had just been taken. */
typedef struct TableClock
{
	uint64 generation;
	bool has_own_writes;
	bool is_logged;
	uint32 file;			 /* a hash of the table's file */
	XLogRecPtr written_to;	 /* the log has every change that the snapshot sees by here */
	XLogRecPtr unflushed_to; /* those by here may not have reached its files */
} TableClock;

extern TableClock table_clock(Relation table);

/* A number that changes with the table's rows or schema. Takes no lock, and needs no database. */
extern uint64 table_generation(Oid relation, RelFileLocator file);

/* Starts to follow the table's changes. Pages that are read next have all up to the result. */
extern XLogRecPtr pages_watch(const TableClock *clock);

/* Reads the log as far as the clock needs, unless looking at this many pages would be quicker. */
extern bool pages_catch_up(const TableClock *clock, BlockNumber pages);

/* For a background worker: reads all that has been flushed. */
extern void pages_follow_log(void);

/*
 * After catching up: whether the log is known from here on, and what it says. May err on "changed".
 */
extern bool pages_known_since(XLogRecPtr since);
extern bool pages_changed_since(const TableClock *clock, BlockNumber first, int count,
								XLogRecPtr since);

extern Size pages_shmem_size(void);
extern void pages_shmem_init(void);

#endif
