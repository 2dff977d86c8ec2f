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

void
chunks_free(Chunk *first)
{
	for (Chunk *next; first != NULL; first = next)
	{
		next = first->next;
		arena_free(first, offsetof(Chunk, data) + first->size);
	}
}

Size
chunks_write_file(const Entry *entry)
{
	Size bytes = 0;
	Size offset = 0;

	for (const Chunk *chunk = entry->chunks; chunk != NULL; chunk = chunk->next)
		bytes += disk_round(chunk->size);
	if (bytes == 0 || !room_on_disk(entry, bytes))
		return 0;
	for (const Chunk *chunk = entry->chunks; chunk != NULL; chunk = chunk->next)
	{
		if (!disk_write(entry->serial, offset, chunk->data, chunk->size))
		{
			disk_remove(entry->serial, bytes);
			return 0;
		}
		offset += disk_round(chunk->size);
	}
	return bytes;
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
	if (entry->chunks != NULL)
	{
		if ((entry->disk_bytes = chunks_write_file(entry)) == 0)
			return false;
		chunks_free(entry->chunks);
		entry->chunks = NULL;
		entry->bytes = arena_round(entry->header_size);
	}
	return append_on_disk(entry, data, size);
}

void
chunks_release(Pin *pin)
{
	list_free_deep(pin->verified);
	pin->verified = NIL;
	if (pin->file > 0)
		FileClose(pin->file);
	pin->file = 0;
}

static bool
read_whole_file(Pin *pin)
{
	const Entry *entry = pin->entry;
	DiskBuffer buffer = {CurrentMemoryContext};

	if ((pin->file = disk_open(entry->serial)) < 0)
		return false;
	for (Size offset = 0; offset < entry->disk_bytes; offset += disk_round(buffer.size))
	{
		CHECK_FOR_INTERRUPTS();
		if (!disk_read(pin->file, entry->serial, offset, entry->disk_bytes, &buffer))
			return false;
		if (entry->disk_bytes <= Max((Size) work_mem * 1024, disk_round(buffer.size)))
		{
			pin->verified = lappend(pin->verified, buffer.data);
			buffer.data = NULL;
		}
	}
	if (buffer.data != NULL)
		pfree(buffer.data);
	else
	{
		FileClose(pin->file);
		pin->file = 0;
	}
	return true;
}

bool
store_verify(Pin *pin)
{
	MemoryContext caller;
	bool is_intact;

	if (likely(pin->entry->disk_bytes == 0) || pin->verified != NIL || pin->file > 0)
		return true;
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(pin));
	is_intact = read_whole_file(pin);
	MemoryContextSwitchTo(caller);
	if (!is_intact)
	{
		ereport(LOG_SERVER_ONLY, errmsg("cachemgr drops an entry whose file cannot be read"));
		chunks_release(pin);
		store_withdraw(pin->entry);
	}
	return is_intact;
}

const void *
chunks_next(ChunkReader *reader)
{
	const Chunk *chunk = reader->next;
	const Entry *entry = reader->pin != NULL ? reader->pin->entry : NULL;

	CHECK_FOR_INTERRUPTS();
	if (chunk != NULL)
	{
		reader->next = chunk->next;
		return chunk->data;
	}
	if (entry != NULL && reader->offset < list_length(reader->pin->verified))
		return list_nth(reader->pin->verified, (int) reader->offset++);
	if (entry == NULL || reader->pin->verified != NIL || reader->offset >= entry->disk_bytes)
		return NULL;
	if (!disk_read(reader->pin->file, entry->serial, reader->offset, entry->disk_bytes,
				   &reader->buffer))
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("the file of a cached result was damaged while it was being read"),
				errhint("Run the query again."));
	reader->offset += disk_round(reader->buffer.size);
	return reader->buffer.data;
}
