/*
 * Which entries somebody is filling, so that those who miss together need not all compute the same.
 * Only a hint: keys that collide are both filled.
 */
#ifndef CACHEMGR_CLAIMS_H
#define CACHEMGR_CLAIMS_H

extern Size claims_shmem_size(void);
extern void claims_shmem_init(void);

typedef enum ClaimResult
{
	CLAIM_TAKEN,
	CLAIM_REFUSED, /* somebody has this one */
	CLAIM_UNRECORDED
} ClaimResult;

/* A tag is any hash but 0. */
extern ClaimResult claims_take(uint64 tag);

/* Allocates nothing, and wakes those who wait. */
extern void claims_release(uint64 tag);

/* Until the claim is released, at most this long. False if it is still held. Can be cancelled. */
extern bool claims_await(uint64 tag, long milliseconds);

#endif
