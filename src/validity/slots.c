/*
 * The shared slots.
 *
 * Locking: a slot's lock covers its writers, and changes to its generations. The overflow lock is
 * taken after a slot's, and ProcArrayLock after both. No heavyweight lock is tried under any.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/twophase.h"
#include "access/xlog.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "validity/replay.h"
#include "validity/slots.h"

#define SLOT_WRITERS 11

/* A top-level full xid, shifted left, and whether it changed the catalog. */
typedef uint64 Writer;

#define WRITER_CHANGED_SCHEMA 1

typedef struct Slot
{
	LWLock lock;
	pg_atomic_uint64 data_generation;
	pg_atomic_uint64 schema_generation;
	XLogRecPtr written_to; /* these two as in TableClock */
	XLogRecPtr unflushed_to;
	volatile TimestampTz changed_at;
	int count;
	bool overflowed; /* the overflow set holds writers of this slot too */
	Writer writers[SLOT_WRITERS];
} Slot;

typedef struct WriterSet
{
	LWLock lock;
	int count;
	Writer writers[FLEXIBLE_ARRAY_MEMBER];
} WriterSet;

typedef struct SharedSlots
{
	Slot slots[SLOT_COUNT];
	int tranche;
	bool recovered_known;
} SharedSlots;

static SharedSlots *shared;

/* Writers that found their slot full of unfinished ones. It has room for every transaction. */
static WriterSet *overflow;

/* Transactions prepared before start-up never announced: they are writers of every slot. */
static WriterSet *recovered;

/* Twice over, since a backend's last writer may not have been dropped when it adds the next. */
static int
set_capacity(void)
{
	return 2 * (MaxBackends + max_prepared_xacts);
}

static Size
set_size(void)
{
	return MAXALIGN(offsetof(WriterSet, writers) + set_capacity() * sizeof(Writer));
}

Size
validity_shmem_size(void)
{
	return sizeof(SharedSlots) + 2 * set_size();
}

void
validity_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr validity", validity_shmem_size(), &found);
	overflow = (WriterSet *) (shared + 1);
	recovered = (WriterSet *) ((char *) overflow + set_size());
	if (!found)
	{
		memset(shared, 0, validity_shmem_size());
		shared->tranche = LWLockNewTrancheId();
		for (Slot *slot = shared->slots; slot < shared->slots + SLOT_COUNT; slot++)
		{
			LWLockInitialize(&slot->lock, shared->tranche);
			pg_atomic_init_u64(&slot->data_generation, 0);
			pg_atomic_init_u64(&slot->schema_generation, 0);
		}
		LWLockInitialize(&overflow->lock, shared->tranche);
		LWLockInitialize(&recovered->lock, shared->tranche);
	}
	LWLockRegisterTranche(shared->tranche, "CachemgrValidity");
}

static inline TransactionId
writer_xid(Writer writer)
{
	return (TransactionId) (writer >> 1);
}

static inline bool
writer_is_ancient(Writer writer)
{
	return xid_is_ancient(writer >> 1);
}

void
validity_note_recovered_transactions(void)
{
	static bool known = false;

	if (likely(known) || RecoveryInProgress())
		return;
	replay_finish();
	LWLockAcquire(&recovered->lock, LW_EXCLUSIVE);
	for (int i = 0; !shared->recovered_known && i < max_prepared_xacts; i++)
	{
		TransactionId xid = PreparedXactProcs[i].xid;

		if (TransactionIdIsNormal(xid))
			recovered->writers[recovered->count++] = full_xid_of(xid) << 1 | WRITER_CHANGED_SCHEMA;
	}
	shared->recovered_known = true;
	LWLockRelease(&recovered->lock);
	known = true;
}

/*
 * A transaction sends its invalidation messages after it becomes visible and before it gives up
 * the lock on its xid. Asking the lock manager who conflicts would allocate; trying does not.
 */
static bool
messages_sent(Writer writer)
{
	if (!(writer & WRITER_CHANGED_SCHEMA) || writer_is_ancient(writer))
		return true;
	return writer_xid(writer) != GetTopTransactionIdIfAny() &&
		   ConditionalXactLockTableWait(writer_xid(writer), false);
}

/* Clears the schema mark of writers whose messages are out, so that they can be dropped. */
static void
unmark_finished(LWLock *lock, Writer *writers, const int *count)
{
	for (int i = 0; i < *count; i++)
	{
		Writer writer = writers[i]; /* unlocked: only a hint until it is found again */

		if (!(writer & WRITER_CHANGED_SCHEMA) || !messages_sent(writer))
			continue;
		LWLockAcquire(lock, LW_EXCLUSIVE);
		for (int j = 0; j < *count; j++)
			if (writers[j] == writer)
				writers[j] &= ~(Writer) WRITER_CHANGED_SCHEMA;
		LWLockRelease(lock);
	}
}

/*
 * Only for a caller that adds itself under the same lock: whoever sees the caller then sees the
 * dropped writers too. Also drops the caller's own earlier mention, and passes its mark on.
 */
static int
drop_finished(Writer *writers, int count, Writer *self)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		Writer writer = writers[i];

		if (writer >> 1 == *self >> 1)
			*self |= writer;
		else if ((writer & WRITER_CHANGED_SCHEMA) ||
				 (!writer_is_ancient(writer) && TransactionIdIsInProgress(writer_xid(writer))))
			writers[kept++] = writer;
	}
	return kept;
}

/* Called with the slot locked, when it is full or has overflowed before. Adds `self` if full. */
static void
use_overflow(Slot *slot, Writer self)
{
	bool full = slot->count == SLOT_WRITERS;

	LWLockAcquire(&overflow->lock, LW_EXCLUSIVE);
	if (full)
	{
		overflow->count = drop_finished(overflow->writers, overflow->count, &self);
		if (overflow->count == set_capacity())
			elog(ERROR, "cachemgr cannot track any more concurrent writers");
		overflow->writers[overflow->count++] = self;
		slot->overflowed = true;
	}
	else
	{
		/* Other slots still need the set's writers, so they are only looked at. */
		slot->overflowed = false;
		for (int i = 0; i < overflow->count && !slot->overflowed; i++)
		{
			Writer writer = overflow->writers[i];

			slot->overflowed = drop_finished(&writer, 1, &self) > 0;
		}
	}
	LWLockRelease(&overflow->lock);
}

static inline void
advance(Slot *slot, Change change)
{
	pg_atomic_uint64 *generation =
		change == CHANGE_SCHEMA ? &slot->schema_generation : &slot->data_generation;

	pg_atomic_write_u64(generation, pg_atomic_read_u64(generation) + 1);
}

void
slot_announce(uint32 number, Change change)
{
	Slot *slot = &shared->slots[number];
	Writer self = U64FromFullTransactionId(GetTopFullTransactionIdIfAny()) << 1 |
				  (change == CHANGE_SCHEMA ? WRITER_CHANGED_SCHEMA : 0);

	unmark_finished(&slot->lock, slot->writers, &slot->count);
	if (unlikely(slot->overflowed || slot->count == SLOT_WRITERS))
		unmark_finished(&overflow->lock, overflow->writers, &overflow->count);

	LWLockAcquire(&slot->lock, LW_EXCLUSIVE);
	slot->count = drop_finished(slot->writers, slot->count, &self);
	if (unlikely(slot->overflowed || slot->count == SLOT_WRITERS))
		use_overflow(slot, self);
	if (slot->count < SLOT_WRITERS)
		slot->writers[slot->count++] = self;
	advance(slot, change);
	slot->changed_at = GetCurrentStatementStartTimestamp();
	slot->written_to = Max(slot->written_to, XactLastRecEnd);
	if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF)
		slot->unflushed_to = Max(slot->unflushed_to, XactLastRecEnd);
	LWLockRelease(&slot->lock);
}

/* Replay commits one at a time, so whoever sees this writer sees all before it. */
void
slot_announce_replayed(uint32 number, Change change, const Replayed *commit)
{
	Slot *slot = &shared->slots[number];

	LWLockAcquire(&slot->lock, LW_EXCLUSIVE);
	slot->writers[0] = commit->full_xid << 1;
	slot->count = 1;
	advance(slot, change);
	slot->changed_at = commit->read_at;
	slot->written_to = commit->position;
	LWLockRelease(&slot->lock);
}

void
slots_change_all_schemas(void)
{
	for (Slot *slot = shared->slots; slot < shared->slots + SLOT_COUNT; slot++)
	{
		LWLockAcquire(&slot->lock, LW_EXCLUSIVE);
		advance(slot, CHANGE_SCHEMA);
		LWLockRelease(&slot->lock);
	}
}

void
slot_add_to_clock(uint32 number, TableClock *clock)
{
	Slot *slot = &shared->slots[number];

	LWLockAcquire(&slot->lock, LW_SHARED);
	clock->generation += pg_atomic_read_u64(&slot->data_generation);
	clock->written_to = Max(clock->written_to, slot->written_to);
	clock->unflushed_to = Max(clock->unflushed_to, slot->unflushed_to);
	LWLockRelease(&slot->lock);
}

/* What a reader demands of a slot's writers. */
typedef struct Demand
{
	Snapshot visible_to; /* or NULL */
	bool messages_sent;
} Demand;

static bool
writers_meet(const Writer *writers, int count, Demand demand)
{
	for (int i = 0; i < count; i++)
	{
		if (writer_is_ancient(writers[i]))
			continue;
		if (demand.visible_to && XidInMVCCSnapshot(writer_xid(writers[i]), demand.visible_to))
			return false;
		if (demand.messages_sent && !messages_sent(writers[i]))
			return false;
	}
	return true;
}

static bool
overflow_meets(Demand demand)
{
	Writer *writers = palloc(set_capacity() * sizeof(Writer));
	int count;
	bool met;

	LWLockAcquire(&overflow->lock, LW_SHARED);
	count = overflow->count;
	memcpy(writers, overflow->writers, count * sizeof(Writer));
	LWLockRelease(&overflow->lock);
	met = writers_meet(writers, count, demand);
	pfree(writers);
	return met;
}

/* Copies the slot's generations into `seen`, and tests the writers that they account for. */
static bool
read_slot(Dependency *seen, Demand demand)
{
	Slot *slot = &shared->slots[seen->slot];
	Writer writers[SLOT_WRITERS];
	int count;
	bool overflowed;

	LWLockAcquire(&slot->lock, LW_SHARED);
	seen->data_generation = pg_atomic_read_u64(&slot->data_generation);
	seen->schema_generation = pg_atomic_read_u64(&slot->schema_generation);
	count = slot->count;
	overflowed = slot->overflowed;
	memcpy(writers, slot->writers, sizeof(writers));
	LWLockRelease(&slot->lock);

	return writers_meet(writers, count, demand) && (!overflowed || overflow_meets(demand));
}

/* For the writers that no slot has. It comes after the slots are read. */
static bool
others_meet(Demand demand)
{
	if (unlikely(announces_by_file()) &&
		((demand.visible_to && !replay_is_seen(demand.visible_to)) ||
		 (demand.messages_sent && !replay_has_sent_messages())))
		return false;
	return writers_meet(recovered->writers, recovered->count, demand);
}

static inline bool
differs(const Dependency *recorded, uint64 data_generation, uint64 schema_generation)
{
	return recorded->schema_generation != schema_generation ||
		   (recorded->reads_rows && recorded->data_generation != data_generation);
}

Validity
validity_record(Dependencies *dependencies, Snapshot snapshot, LocalTick planned)
{
	Demand demand = {.visible_to = snapshot, .messages_sent = true};
	bool met = true;

	if (validity_own_change(dependencies))
		return VALIDITY_OWN_CHANGE;
	for (int i = 0; met && i < dependencies->count; i++)
		met = read_slot(&dependencies->items[i], demand);
	if (!met || !others_meet(demand))
		return VALIDITY_UNSEEN_WRITER;

	/* The generations just read must not vouch for catalog contents older than they are. */
	AcceptInvalidationMessages();
	return validity_invalidated_since(dependencies, planned) ? VALIDITY_CHANGED : VALIDITY_OK;
}

Validity
validity_check(const Dependencies *dependencies, Snapshot snapshot)
{
	Demand demand = {.visible_to = snapshot};
	bool met = true;

	if (validity_own_change(dependencies))
		return VALIDITY_OWN_CHANGE;
	for (int i = 0; i < dependencies->count; i++)
	{
		Dependency seen = dependencies->items[i];

		met &= read_slot(&seen, demand);
		if (differs(&dependencies->items[i], seen.data_generation, seen.schema_generation))
			return VALIDITY_CHANGED;
	}
	return met && others_meet(demand) ? VALIDITY_OK : VALIDITY_UNSEEN_WRITER;
}

bool
validity_changed(const Dependencies *dependencies)
{
	for (int i = 0; i < dependencies->count; i++)
	{
		Slot *slot = &shared->slots[dependencies->items[i].slot];

		if (differs(&dependencies->items[i], pg_atomic_read_u64(&slot->data_generation),
					pg_atomic_read_u64(&slot->schema_generation)))
			return true;
	}
	return false;
}

bool
validity_schema_changed(const Dependencies *dependencies)
{
	for (int i = 0; i < dependencies->count; i++)
		if (dependencies->items[i].schema_generation !=
			pg_atomic_read_u64(&shared->slots[dependencies->items[i].slot].schema_generation))
			return true;
	return false;
}

uint64
validity_catalog_generation(void)
{
	static LocalTick caught_up_at;

	/* On a standby, only a message can tell that the log has anything new for this. */
	if (unlikely(caught_up_at != validity_now()) && validity_catch_up())
		caught_up_at = validity_now();
	return pg_atomic_read_u64(&shared->slots[slot_of_class(CATALOG_ANY)].schema_generation) +
		   pg_atomic_read_u64(&shared->slots[slot_of_class(CATALOG_ROLES)].schema_generation);
}

bool
validity_catalog_settled(void)
{
	Demand demand = {.messages_sent = true};
	Dependency any = {.slot = slot_of_class(CATALOG_ANY)};
	Dependency roles = {.slot = slot_of_class(CATALOG_ROLES)};

	return read_slot(&any, demand) && read_slot(&roles, demand) && others_meet(demand);
}

uint64
validity_generation(const Dependencies *dependencies)
{
	uint64 sum = 0;

	for (int i = 0; i < dependencies->count; i++)
	{
		Slot *slot = &shared->slots[dependencies->items[i].slot];

		sum += pg_atomic_read_u64(&slot->schema_generation) +
			   (dependencies->items[i].reads_rows ? pg_atomic_read_u64(&slot->data_generation) : 0);
	}
	return sum;
}

TimestampTz
validity_last_change(const Dependencies *dependencies)
{
	TimestampTz last = 0;

	for (int i = 0; i < dependencies->count; i++)
		if (dependencies->items[i].reads_rows)
			last = Max(last, shared->slots[dependencies->items[i].slot].changed_at);
	return last;
}
