#include "postgres.h"

#include "access/heapam.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/rel.h"

#include "compat.h"
#include "scan/heap_page.h"
#include "validity/pages.h"

PageReader *
page_reader_create(Relation table, Snapshot snapshot, BlockNumber pages, int last_column)
{
	PageReader *reader = palloc(sizeof(PageReader));

	reader->table = table;
	reader->snapshot = snapshot;
	reader->last_column = last_column;
	/* A copy, which needs no reference count and so no release. */
	reader->row = MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(table)),
										   &TTSOpsHeapTuple);
	reader->bulk = pages > (BlockNumber) NBuffers / 4 ? GetAccessStrategy(BAS_BULKREAD) : NULL;
	reader->buffer = InvalidBuffer;
	reader->tuple.t_tableOid = RelationGetRelid(table);
	reader->count = reader->next = 0;
	return reader;
}

void
page_close(PageReader *reader)
{
	if (BufferIsValid(reader->buffer))
		ReleaseBuffer(reader->buffer);
	reader->buffer = InvalidBuffer;
	reader->count = reader->next = 0;
}

static inline void
point_at(PageReader *reader, Page page, OffsetNumber offset)
{
	ItemId item = PageGetItemId(page, offset);

	reader->tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
	reader->tuple.t_len = ItemIdGetLength(item);
	ItemPointerSetOffsetNumber(&reader->tuple.t_self, offset);
}

bool
page_open(PageReader *reader, BlockNumber number, bool is_bulk, TransactionId *newest)
{
	Snapshot snapshot = reader->snapshot;
	bool is_serializable = CheckForSerializableConflictOutNeeded(reader->table, snapshot);
	bool is_settled = newest != NULL;
	bool all_visible;
	Page page;

	page_close(reader);
	CHECK_FOR_INTERRUPTS();
	reader->buffer = ReadBufferExtended(reader->table, MAIN_FORKNUM, number, RBM_NORMAL,
										is_bulk ? reader->bulk : NULL);
	heap_page_prune_opt(reader->table, reader->buffer);
	LockBuffer(reader->buffer, BUFFER_LOCK_SHARE);
	page = BufferGetPage(reader->buffer);
	TestForOldSnapshot(snapshot, reader->table, page);
	all_visible = PageIsAllVisible(page) && !snapshot->takenDuringRecovery;
	ItemPointerSetBlockNumber(&reader->tuple.t_self, number);

	for (OffsetNumber offset = FirstOffsetNumber, last = PageGetMaxOffsetNumber(page);
		 offset <= last; offset++)
	{
		bool is_visible = true;

		if (!ItemIdIsNormal(PageGetItemId(page, offset)))
			continue;
		if (!all_visible || is_serializable)
		{
			point_at(reader, page, offset);
			is_visible = all_visible ||
						 HeapTupleSatisfiesVisibility(&reader->tuple, snapshot, reader->buffer);
			is_settled = is_settled && tuple_is_settled(reader->tuple.t_data, snapshot, newest);
			if (is_serializable)
				HeapCheckForSerializableConflictOut(is_visible, reader->table, &reader->tuple,
													reader->buffer, snapshot);
		}
		if (is_visible)
			reader->visible[reader->count++] = offset;
	}
	LockBuffer(reader->buffer, BUFFER_LOCK_UNLOCK);
	return is_settled;
}

bool
page_next(PageReader *reader)
{
	if (reader->next == reader->count)
		return false;
	point_at(reader, BufferGetPage(reader->buffer), reader->visible[reader->next++]);
	ExecStoreHeapTuple(&reader->tuple, reader->row, false);
	if (reader->last_column > 0)
		slot_getsomeattrs_int(reader->row, reader->last_column);
	pgstat_count_heap_getnext(reader->table);
	return true;
}

XLogRecPtr
page_last_change(PageReader *reader, BlockNumber page)
{
	Buffer buffer = ReadBufferExtended(reader->table, MAIN_FORKNUM, page, RBM_NORMAL, reader->bulk);
	XLogRecPtr position;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	position = BufferGetLSNAtomic(buffer);
	UnlockReleaseBuffer(buffer);
	return position;
}
