#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "storage/fd.h"

#include "validity/log.h"

typedef struct LogFile
{
	XLogRecPtr end;
	TimeLineID timeline;
	bool reached_end;
	int descriptor;
	XLogSegNo segment;
} LogFile;

XLogRecPtr
log_readable_end(void)
{
	return GetFlushRecPtr(NULL);
}

static void
close_file(LogFile *file)
{
	if (file->descriptor >= 0)
		CloseTransientFile(file->descriptor);
	file->descriptor = -1;
}

/* A file that has been recycled meanwhile is found out by its pages' addresses. */
static int
read_page(XLogReaderState *reader, XLogRecPtr page, int needed, XLogRecPtr record, char *buffer)
{
	LogFile *file = reader->private_data;
	char path[MAXPGPATH];

	if ((file->reached_end = page + needed > file->end))
		return -1;
	if (file->descriptor < 0 || !XLByteInSeg(page, file->segment, wal_segment_size))
	{
		close_file(file);
		XLByteToSeg(page, file->segment, wal_segment_size);
		XLogFilePath(path, file->timeline, file->segment, wal_segment_size);
		file->descriptor = OpenTransientFile(path, O_RDONLY | PG_BINARY);
	}
	if (file->descriptor < 0 || pread(file->descriptor, buffer, XLOG_BLCKSZ,
									  XLogSegmentOffset(page, wal_segment_size)) != XLOG_BLCKSZ)
		return -1;
	return (int) Min(file->end - page, XLOG_BLCKSZ);
}

XLogRecPtr
log_read(XLogRecPtr start, XLogRecPtr stop, void (*visit)(XLogReaderState *record))
{
	LogFile file = {.descriptor = -1};
	XLogReaderState *reader =
		XLogReaderAllocate(wal_segment_size, NULL, XL_ROUTINE(.page_read = read_page), &file);
	XLogRecPtr next = start;
	char *error;

	if (reader == NULL)
		return InvalidXLogRecPtr;
	file.end = GetFlushRecPtr(&file.timeline);
	XLogBeginRead(reader, start);
	while (next < stop && XLogReadRecord(reader, &error) != NULL)
	{
		visit(reader);
		next = reader->EndRecPtr;
	}
	close_file(&file);
	XLogReaderFree(reader);
	return next >= stop || file.reached_end ? next : InvalidXLogRecPtr;
}
