/*
 * Which entries somebody is filling, so that those who miss together need not all compute the same.
 * Only a hint: keys that collide are both filled.
 */
#ifndef CACHEMGR_CLAIMS_H
#define CACHEMGR_CLAIMS_H

#include "datatype/timestamp.h"

extern Size claims_shmem_size(void);
extern void claims_shmem_init(void);

typedef enum ClaimResult
{
	CLAIM_TAKEN,
	CLAIM_UNRECORDED, /* there is nothing to release, and nobody to wait for */
	CLAIM_RELEASED,	  /* somebody had it, and has finished or failed */
	CLAIM_REFUSED	  /* somebody still has it */
} ClaimResult;

/*
 * A tag is any hash but 0. Waits for its holder until the deadline, and takes the claim over from
 * one who is itself kept waiting. One who holds a claim does not wait at all, so there is no cycle.
 */
extern ClaimResult claims_take(uint64 tag, TimestampTz deadline);

/* Allocates nothing, and wakes those who wait. */
extern void claims_release(uint64 tag);

#endif
