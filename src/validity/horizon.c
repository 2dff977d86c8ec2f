/* Whether two snapshots see the same rows on a page. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "utils/snapmgr.h"

#include "validity/slots.h"

static inline bool
writer_is_settled(TransactionId xid, Snapshot snapshot, TransactionId *newest)
{
	if (xid == *newest || !TransactionIdIsNormal(xid))
		return true;
	if (XidInMVCCSnapshot(xid, snapshot) || TransactionIdIsCurrentTransactionId(xid))
		return false;
	if (!TransactionIdIsValid(*newest) || TransactionIdFollows(xid, *newest))
		*newest = xid;
	return true;
}

bool
tuple_is_settled(HeapTupleHeader tuple, Snapshot snapshot, TransactionId *newest)
{
	if (HeapTupleHeaderXminInvalid(tuple))
		return true;
	return writer_is_settled(HeapTupleHeaderGetXmin(tuple), snapshot, newest) &&
		   ((tuple->t_infomask & HEAP_XMAX_INVALID) ||
			HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask) ||
			writer_is_settled(HeapTupleHeaderGetUpdateXid(tuple), snapshot, newest));
}

/* A snapshot that was taken during recovery keeps them all with the subtransactions. */
static const TransactionId *
running_in(Snapshot snapshot, int *count)
{
	*count = snapshot->takenDuringRecovery ? snapshot->subxcnt : (int) snapshot->xcnt;
	return snapshot->takenDuringRecovery ? snapshot->subxip : snapshot->xip;
}

/* Keeps the oldest, which are likeliest to stay. */
static void
note_running(Horizon *horizon, TransactionId xid)
{
	int place = Min(horizon->nrunning, HORIZON_RUNNING - 1);

	if (!TransactionIdIsValid(xid) ||
		TransactionIdFollows(xid, XidFromFullTransactionId(horizon->newest)) ||
		(horizon->nrunning == HORIZON_RUNNING &&
		 TransactionIdFollows(xid, horizon->running[place])))
		return;
	horizon->nrunning = place + 1;
	for (; place > 0 && TransactionIdFollows(horizon->running[place - 1], xid); place--)
		horizon->running[place] = horizon->running[place - 1];
	horizon->running[place] = xid;
}

Horizon
horizon_make(TransactionId newest, Snapshot snapshot)
{
	Horizon horizon = {0};
	int count;
	const TransactionId *running = running_in(snapshot, &count);

	if (!TransactionIdIsValid(newest))
		return horizon;
	horizon.newest = FullTransactionIdFromU64(full_xid_of(newest));
	for (int i = 0; i < count; i++)
		note_running(&horizon, running[i]);
	note_running(&horizon, GetTopTransactionIdIfAny());
	return horizon;
}

bool
horizon_is_seen(const Horizon *horizon, Snapshot snapshot)
{
	TransactionId newest = XidFromFullTransactionId(horizon->newest);
	int count;
	const TransactionId *running = running_in(snapshot, &count);

	if (!FullTransactionIdIsValid(horizon->newest) ||
		TransactionIdPrecedes(newest, snapshot->xmin) ||
		xid_is_ancient(U64FromFullTransactionId(horizon->newest)))
		return true;
	if (TransactionIdFollowsOrEquals(newest, snapshot->xmax))
		return false;
	for (int i = 0; i < count; i++)
	{
		bool is_agreed = TransactionIdFollows(running[i], newest);

		for (int j = 0; !is_agreed && j < horizon->nrunning; j++)
			is_agreed = horizon->running[j] == running[i];
		/* If it has not committed by now, it had not for the copier. */
		if (!is_agreed && TransactionIdDidCommit(running[i]))
			return false;
	}
	return true;
}
