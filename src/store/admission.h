/*
 * Whether a miss is worth filling. The hashes of recent misses are remembered, so that a result
 * can prove that it is wanted again without taking any room.
 */
#ifndef CACHEMGR_ADMISSION_H
#define CACHEMGR_ADMISSION_H

#include "store/store.h"

typedef enum Admission
{
	ADMIT_UNPROVEN,
	ADMIT_PROVEN,
	REJECT_NEVER_REUSED,
	REJECT_NO_ROOM
} Admission;

extern Size admission_shmem_size(void);
extern void admission_shmem_init(void);

extern Admission admission_request(const EntryKey *key);

/* The result did not fit even after evicting: do not evict for it again for a while. */
extern void admission_note_no_room(const EntryKey *key);

#endif
