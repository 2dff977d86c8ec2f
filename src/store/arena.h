/*
 * The memory that entries live in: cachemgr.max_memory bytes of the main shared segment, which
 * every process maps at the same address, so plain pointers can be shared.
 */
#ifndef CACHEMGR_ARENA_H
#define CACHEMGR_ARENA_H

extern Size arena_shmem_size(void);
extern void arena_shmem_init(void);

/* Lets arena_free run where nothing may be allocated, such as during an abort. */
extern void arena_attach(void);

/* The bytes that a request takes. */
extern Size arena_round(Size size);

/* NULL when there is no room. */
extern void *arena_allocate(Size size);
extern void arena_free(void *block, Size size);

extern Size arena_used(void);
extern Size arena_capacity(void);

#endif
