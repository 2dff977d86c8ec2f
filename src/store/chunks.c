#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "store/arena.h"
#include "store/chunks.h"
#include "store/internal.h"

static bool
append_in_memory(Entry *entry, const void *data, Size size)
{
	Chunk *chunk = room_for_chunk(entry, offsetof(Chunk, data) + size);

	if (chunk == NULL)
		return false;
	chunk->next = NULL;
	chunk->size = size;
	memcpy(chunk->data, data, size);
	*entry->last_chunk = chunk;
	entry->last_chunk = &chunk->next;
	entry->bytes += arena_round(offsetof(Chunk, data) + size);
	return true;
}

static bool
append_on_disk(Entry *entry, const void *data, Size size)
{
	Size offset = entry->disk_bytes;

	if (!room_on_disk(entry, disk_round(size)))
		return false;
	entry->disk_bytes += disk_round(size);
	return disk_write(entry->serial, offset, data, size);
}

static void
free_first_chunk(Entry *entry)
{
	Chunk *chunk = entry->chunks;

	entry->chunks = chunk->next;
	entry->bytes -= arena_round(offsetof(Chunk, data) + chunk->size);
	arena_free(chunk, offsetof(Chunk, data) + chunk->size);
}

void
chunks_free(Entry *entry)
{
	while (entry->chunks != NULL)
		free_first_chunk(entry);
	if (entry->disk_bytes > 0)
		disk_remove(entry->serial, entry->disk_bytes);
}

bool
store_append(Pin *pin, const void *data, Size size)
{
	Entry *entry = pin->entry;

	if (entry->disk_bytes == 0 && entry->storage != STORAGE_DISK &&
		append_in_memory(entry, data, size))
		return true;
	if (entry->storage == STORAGE_MEMORY)
		return false;
	for (; entry->chunks != NULL; free_first_chunk(entry))
		if (!append_on_disk(entry, entry->chunks->data, entry->chunks->size))
			return false;
	return append_on_disk(entry, data, size);
}

bool
store_verify(Pin *pin)
{
	Entry *entry = pin->entry;
	DiskBuffer buffer;

	if (likely(entry->disk_bytes == 0) || pin->only_chunk != NULL)
		return true;
	buffer = (DiskBuffer){GetMemoryChunkContext(pin)};
	for (Size offset = 0; offset < entry->disk_bytes; offset += disk_round(buffer.size))
	{
		CHECK_FOR_INTERRUPTS();
		if (!disk_read(entry->serial, offset, entry->disk_bytes, &buffer))
		{
			ereport(LOG_SERVER_ONLY, errmsg("cachemgr drops an entry whose file cannot be read"));
			store_withdraw(entry);
			return false;
		}
	}
	if (disk_round(buffer.size) == entry->disk_bytes)
		pin->only_chunk = buffer.data;
	else
		pfree(buffer.data);
	return true;
}

const void *
chunks_next(ChunkReader *reader)
{
	const Chunk *chunk = reader->next;
	const Entry *entry = reader->pin != NULL ? reader->pin->entry : NULL;

	if (chunk != NULL)
	{
		reader->next = chunk->next;
		return chunk->data;
	}
	if (entry == NULL || reader->offset >= entry->disk_bytes)
		return NULL;
	if (reader->pin->only_chunk != NULL)
	{
		reader->offset = entry->disk_bytes;
		return reader->pin->only_chunk;
	}
	if (!disk_read(entry->serial, reader->offset, entry->disk_bytes, &reader->buffer))
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("the file of a cached result was damaged while it was being read"),
				errhint("Run the query again."));
	reader->offset += disk_round(reader->buffer.size);
	return reader->buffer.data;
}
