#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"

#include "scan/copy.h"
#include "scan/tuples.h"

/* Fewer are decoded in the time that it takes to find a copy. */
#define MINIMUM_VALUES 32

/* A chunk is MinimalTuples, each starting on a MAXALIGN boundary. */
StaticAssertDecl(offsetof(Chunk, data) % MAXIMUM_ALIGNOF == 0, "chunks must be aligned");

struct TupleCopy
{
	Pin *copy;
	TupleTableSlot *slot;

	/* To read it. */
	const Chunk *chunk;
	Size offset;

	/* To make it. */
	Entry *original;
	StringInfoData pending;
};

TupleCopy *
tuples_open(const Pin *pin, const int *columns, TupleDesc row, QueryDesc *query)
{
	TupleCopy tuples = {0};
	StringInfoData format;
	EntryKey key;

	if ((query->dest->mydest != DestSPI && query->dest->mydest != DestTuplestore) ||
		pin->entry->rows * row->natts < MINIMUM_VALUES)
		return NULL;
	format = copy_format(COPY_AS_TUPLES, row, columns);
	key = copy_key(pin->entry, &format);
	if ((tuples.copy = copy_find(&key)) != NULL)
		tuples.chunk = tuples.copy->entry->chunks;
	else if ((tuples.copy = copy_begin(&key, pin->entry)) != NULL)
	{
		tuples.original = pin->entry;
		initStringInfo(&tuples.pending);
	}
	else
		return NULL;

	/* A cursor outlasts the subtransaction that first fetches from it. */
	tuples.copy->owner = pin->owner;
	tuples.slot = ExecInitExtraTupleSlot(query->estate, row, &TTSOpsMinimalTuple);
	return memcpy(palloc(sizeof(tuples)), &tuples, sizeof(tuples));
}

void
tuples_close(TupleCopy *tuples)
{
	ExecClearTuple(tuples->slot);
	store_unpin(tuples->copy);
}

bool
tuples_are_stored(const TupleCopy *tuples)
{
	return tuples->original == NULL;
}

TupleTableSlot *
tuples_next(TupleCopy *tuples)
{
	MinimalTuple tuple;

	if (tuples->chunk == NULL)
		return NULL;
	tuple = (MinimalTuple) (tuples->chunk->data + tuples->offset);
	tuples->offset += MAXALIGN(tuple->t_len);
	if (tuples->offset >= tuples->chunk->size)
	{
		tuples->chunk = tuples->chunk->next;
		tuples->offset = 0;
	}
	return ExecStoreMinimalTuple(tuple, tuples->slot, false);
}

static void
flush(TupleCopy *tuples)
{
	copy_append(tuples->copy, tuples->pending.data, tuples->pending.len);
	resetStringInfo(&tuples->pending);
}

TupleTableSlot *
tuples_keep(TupleCopy *tuples, TupleTableSlot *row)
{
	StringInfo pending = &tuples->pending;
	MinimalTuple tuple;

	if (tuples->copy->entry == NULL)
		return row;
	if (row == NULL)
	{
		flush(tuples);
		copy_finish(tuples->copy, tuples->original);
		return NULL;
	}
	tuple = ExecCopySlotMinimalTuple(row);
	if (pending->len + tuple->t_len > COPY_CHUNK_SIZE)
		flush(tuples);
	if (tuple->t_len > COPY_CHUNK_SIZE)
		copy_append(tuples->copy, (char *) tuple, tuple->t_len);
	else
	{
		appendBinaryStringInfoNT(pending, (char *) tuple, (int) tuple->t_len);
		appendStringInfoSpaces(pending, (int) (MAXALIGN(tuple->t_len) - tuple->t_len));
	}
	return ExecStoreMinimalTuple(tuple, tuples->slot, true);
}
