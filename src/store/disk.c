#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file_utils.h"
#include "port/atomics.h"
#include "port/pg_crc32c.h"
#include "port/pg_iovec.h"
#include "storage/fd.h"
#include "storage/shmem.h"
#include "utils/wait_event.h"

#include "common/settings.h"
#include "store/disk.h"

/* Base backups and pg_rewind leave out what has these names. */
#define PARENT "base/" PG_TEMP_FILES_DIR
#define DIRECTORY PARENT "/" PG_TEMP_FILE_PREFIX "_cachemgr"

typedef struct Header
{
	uint64 size;
	uint64 checksum;
} Header;

static pg_atomic_uint64 *used;

Size
disk_shmem_size(void)
{
	return sizeof(*used);
}

void
disk_shmem_init(void)
{
	bool found;

	used = ShmemInitStruct("cachemgr disk", disk_shmem_size(), &found);
	if (found)
		return;
	pg_atomic_init_u64(used, 0);
	if (access(DIRECTORY, F_OK) == 0)
		rmtree(DIRECTORY, true);
}

Size
disk_used(void)
{
	return pg_atomic_read_u64(used);
}

Size
disk_capacity(void)
{
	return (Size) cachemgr.max_disk_kb * 1024;
}

Size
disk_round(Size size)
{
	return sizeof(Header) + size;
}

bool
disk_reserve(Size bytes)
{
	uint64 before = disk_used();

	while (before + bytes <= disk_capacity())
		if (pg_atomic_compare_exchange_u64(used, &before, before + bytes))
			return true;
	return false;
}

static const char *
path_of(uint64 serial)
{
	static char path[sizeof(DIRECTORY "/18446744073709551615")];

	snprintf(path, sizeof(path), DIRECTORY "/" UINT64_FORMAT, serial);
	return path;
}

void
disk_remove(uint64 serial, Size bytes)
{
	unlink(path_of(serial));
	pg_atomic_fetch_sub_u64(used, (int64) bytes);
}

/* It covers the chunk's place too, so that one from elsewhere does not pass. */
static uint64
checksum(uint64 serial, Size offset, const void *data, Size size)
{
	uint64 place[] = {serial, offset};
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, place, sizeof(place));
	COMP_CRC32C(crc, data, size);
	FIN_CRC32C(crc);
	return crc;
}

bool
disk_write(uint64 serial, Size offset, const void *data, Size size)
{
	Header header = {size, checksum(serial, offset, data, size)};
	struct iovec parts[] = {{&header, sizeof(header)}, {(void *) data, size}};
	bool is_written;
	int file;

	if (offset == 0 && mkdir(DIRECTORY, S_IRWXU) < 0 && errno == ENOENT)
	{
		MakePGDirectory(PARENT);
		mkdir(DIRECTORY, S_IRWXU);
	}
	if ((file = BasicOpenFilePerm(path_of(serial), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR)) < 0)
		return false;
	is_written =
		pwritev(file, parts, lengthof(parts), (off_t) offset) == (ssize_t) disk_round(size);
	return close(file) == 0 && is_written;
}

static bool
make_room(DiskBuffer *buffer, Size size)
{
	if (buffer->data != NULL && size > buffer->capacity)
	{
		pfree(buffer->data);
		buffer->data = NULL;
	}
	if (buffer->data == NULL)
		buffer->data = MemoryContextAllocExtended(buffer->context, buffer->capacity = size,
												  MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM);
	buffer->size = size;
	return buffer->data != NULL;
}

File
disk_open(uint64 serial)
{
	return PathNameOpenFile(path_of(serial), O_RDONLY);
}

static bool
read_exactly(File file, void *data, Size size, Size offset)
{
	return FileRead(file, data, (int) size, (off_t) offset, PG_WAIT_EXTENSION) == (int) size;
}

bool
disk_read(File file, uint64 serial, Size offset, Size end, DiskBuffer *buffer)
{
	Header header;

	return read_exactly(file, &header, sizeof(header), offset) &&
		   header.size <= Min(end - offset - sizeof(header), PG_INT32_MAX) &&
		   make_room(buffer, header.size) &&
		   read_exactly(file, buffer->data, header.size, offset + sizeof(header)) &&
		   header.checksum == checksum(serial, offset, buffer->data, header.size);
}
