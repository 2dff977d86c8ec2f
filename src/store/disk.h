/*
 * The files of entries that are not kept in memory: one for each, named by its serial, in which
 * every chunk has a checksum. Nothing here raises an error over a file.
 */
#ifndef CACHEMGR_DISK_H
#define CACHEMGR_DISK_H

#include "storage/fd.h"

extern Size disk_shmem_size(void);

/* Also removes what an earlier run has left. */
extern void disk_shmem_init(void);

extern Size disk_used(void);
extern Size disk_capacity(void);

/* The bytes that a chunk takes in a file. */
extern Size disk_round(Size size);

/* False if that would pass cachemgr.max_disk. */
extern bool disk_reserve(Size bytes);

/* Removes the file, and gives back what was reserved for it. Allocates nothing. */
extern void disk_remove(uint64 serial, Size bytes);

extern bool disk_write(uint64 serial, Size offset, const void *data, Size size);

typedef struct DiskBuffer
{
	MemoryContext context;
	char *data;
	Size size;
	Size capacity;
} DiskBuffer;

/* Negative if it cannot be opened. */
extern File disk_open(uint64 serial);

/* Reads the chunk at `offset` of a file that should end at `end`. False unless it is intact. */
extern bool disk_read(File file, uint64 serial, Size offset, Size end, DiskBuffer *buffer);

#endif
