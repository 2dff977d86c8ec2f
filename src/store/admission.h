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
	REJECT_HELD_BACK
} Admission;

extern Size admission_shmem_size(void);
extern void admission_shmem_init(void);

extern Admission admission_request(const EntryKey *key);

/* For a result that did not fit: the next 3 misses do not try again, then 15, 63 and 255. */
extern void admission_hold_back(const EntryKey *key);

/* For one that could not be computed: 255 at once. */
extern void admission_hold_back_long(const EntryKey *key);
extern void admission_let_through(const EntryKey *key);

/*
 * Whether the key's results go stale before they are used. `generation` changes with what they
 * read, and `reused_serial` is that of the last one if it had a hit, or 0.
 */
extern bool admission_is_futile(const EntryKey *key, uint64 generation, uint64 reused_serial);

#endif
