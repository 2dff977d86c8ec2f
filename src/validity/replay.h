/*
 * Announcing on a hot standby, where no transaction does so itself. The replayed log is read, and
 * each commit is announced in the slots of the files that it wrote and of the messages that it
 * carries. Nothing is added to the log or to replay. docs/design.md has the argument.
 */
#ifndef CACHEMGR_REPLAY_H
#define CACHEMGR_REPLAY_H

#include "utils/snapshot.h"

/* Called for each database that replay drops. */
extern void (*replay_database_dropped)(Oid database);

/*
 * For a background worker: reads all that has been replayed, in the same pass for the changed pages
 * if asked. Returns whether that was much.
 */
extern bool replay_follow_log(bool with_pages);

extern Size replay_shmem_size(void);
extern void replay_shmem_init(void);

/* The rest is for this folder. Once recovery is over, and before anything else is announced: */
extern void replay_finish(void);

/* Whether the snapshot sees the commits that were never read. */
extern bool replay_is_seen(Snapshot snapshot);

/* Whether replay has sent the invalidation messages of every commit that has been announced. */
extern bool replay_has_sent_messages(void);

#endif
