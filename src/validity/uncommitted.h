/*
 * On a standby: the slots in which each transaction or subtransaction has written, from its first
 * record until its last. The lock of the replay's follower covers all of it.
 */
#ifndef CACHEMGR_UNCOMMITTED_H
#define CACHEMGR_UNCOMMITTED_H

#include "validity/slots.h"

/* In place of a slot: it wrote rows that no result reads. */
#define NO_SLOT SLOT_COUNT

/* False if there is no room. */
extern bool uncommitted_add(TransactionId xid, uint32 slot);

/* Forgets it, and announces its writes if there is a commit. Returns whether it had any. */
extern bool uncommitted_end(TransactionId xid, const Replayed *commit);

/* Forgets all. Returns the newest of them, or InvalidTransactionId. */
extern TransactionId uncommitted_clear(void);

extern Size uncommitted_shmem_size(void);
extern void uncommitted_shmem_init(void);

#endif
