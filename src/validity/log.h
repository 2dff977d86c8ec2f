/* Reading the write-ahead log's files, record by record, without ever raising or waiting. */
#ifndef CACHEMGR_LOG_H
#define CACHEMGR_LOG_H

#include "access/xlogreader.h"

/* How far the log's files can be read. */
extern XLogRecPtr log_readable_end(void);

/*
 * Visits the records from `start`, where one begins, until one ends at or after `stop` or there is
 * no other whole one. Returns where the next begins, or InvalidXLogRecPtr if the log is gone.
 */
extern XLogRecPtr log_read(XLogRecPtr start, XLogRecPtr stop,
						   void (*visit)(XLogReaderState *record));

#endif
