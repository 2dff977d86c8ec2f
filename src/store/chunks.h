/* Writing and reading an entry's chunks, which are all in memory or all in its file. */
#ifndef CACHEMGR_CHUNKS_H
#define CACHEMGR_CHUNKS_H

#include "store/store.h"

/* False if there is no room, or the file cannot be written. The entry is then of no use. */
extern bool store_append(Pin *pin, const void *data, Size size);

/* Before the first row is read. False if its file is damaged; the entry is then removed. */
extern bool store_verify(Pin *pin);

typedef struct ChunkReader
{
	const Pin *pin;
	const Chunk *next;
	Size offset; /* in the file, or among the verified chunks */
	DiskBuffer buffer;
} ChunkReader;

/* It allocates in the current memory context. */
static inline ChunkReader
chunks_create(void)
{
	return (ChunkReader){.buffer.context = CurrentMemoryContext};
}

static inline void
chunks_rewind(ChunkReader *reader, const Pin *pin)
{
	reader->pin = pin;
	reader->next = pin->entry->chunks;
	reader->offset = 0;
}

/*
 * Valid until the next call; NULL at the end. Raises if a file larger than work_mem has been
 * overwritten since it was verified.
 */
extern const void *chunks_next(ChunkReader *reader);

#endif
