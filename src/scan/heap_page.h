/* Reading the rows that a snapshot sees on any page of a table, as a sequential scan would. */
#ifndef CACHEMGR_HEAP_PAGE_H
#define CACHEMGR_HEAP_PAGE_H

#include "access/htup_details.h"
#include "executor/tuptable.h"
#include "storage/bufmgr.h"

typedef struct PageReader
{
	Relation table;
	Snapshot snapshot;
	int last_column; /* how many are taken apart */
	TupleTableSlot *row;

	/* The rest is private. */
	BufferAccessStrategy bulk;
	Buffer buffer;
	HeapTupleData tuple;
	int count;
	int next;
	OffsetNumber visible[MaxHeapTuplesPerPage];
} PageReader;

/* `pages` is the table's size. Lives in the current memory context. */
extern PageReader *page_reader_create(Relation table, Snapshot snapshot, BlockNumber pages,
									  int last_column);

/*
 * Given `newest`, returns whether the page is settled, as validity/pages.h has it, and adds its
 * writers. A page that is one of many in a row does not displace others from the buffers.
 */
extern bool page_open(PageReader *reader, BlockNumber number, bool is_bulk, TransactionId *newest);

/* Puts the page's next row in `row`. */
extern bool page_next(PageReader *reader);
extern void page_close(PageReader *reader);

/* Where the page's last change is in the log; 0 if it has had none. */
extern XLogRecPtr page_last_change(PageReader *reader, BlockNumber page);

#endif
