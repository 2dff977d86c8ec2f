/*
 * Background work, so that readers seldom pay for a change. A launcher follows the log and looks
 * at the entries that are in use. Where one needs attention it starts a worker for that database,
 * one at a time. Nothing depends on either: without them, readers do the same work.
 */
#ifndef CACHEMGR_WORKER_H
#define CACHEMGR_WORKER_H

#include "nodes/nodes.h"

#include "store/store.h"

extern Size worker_shmem_size(void);
extern void worker_shmem_init(void);

/* For _PG_init. */
extern void launcher_register(void);

/* Before a utility statement: one that needs a database to itself makes the worker leave. */
extern void worker_make_way(Node *statement);

/* The rest is for this folder. */
#define TICK_MILLISECONDS 50

extern PGDLLEXPORT void cachemgr_launcher_main(Datum argument);
extern PGDLLEXPORT void cachemgr_worker_main(Datum database);

/* Whether the worker has anything to do for an entry that is in use. Remembers what it sees. */
extern bool entry_is_due(Entry *entry, TimestampTz now);

/* In a transaction. A table is done a slice at a time. */
extern void maintain_table(Entry *entry);
extern void maintain_result(Entry *entry);

/* Those that may have definitions. Runs a transaction. */
extern List *warm_databases(void);

/* False if it had to stop early. */
extern bool warm_database(void);
extern void worker_note_warm(void);

/* The database that has been warmed since the last call, or InvalidOid. */
extern Oid worker_take_warmed(void);

/* Runs the work in a read-only transaction, and in the current memory context. Never raises. */
extern void worker_transaction(void (*work)(void *), void *argument);

/* Records the worker, or with 0 that there is none. False if it has to leave at once. */
extern bool worker_announce(int pid);
extern bool worker_is_held_off(void);
extern bool replay_is_blocked(void);
extern void worker_stop_if_in_the_way(TimestampTz now);

/* Sleeps, and then handles signals. */
extern void worker_sleep(long milliseconds);

#endif
