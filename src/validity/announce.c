/*
 * What a committing transaction may have changed. No command is listed here: every write holds a
 * write lock or counts tuples, and every catalog change sends an invalidation message.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_statistic_ext_data.h"
#include "storage/sinval.h"
#include "utils/lsyscache.h"
#include "utils/pgstat_internal.h"
#include "utils/syscache.h"

#include "compat.h"
#include "validity/slots.h"

/* Exactly these: the modes in between are those of ANALYZE and CREATE INDEX. */
#define WRITE_LOCKS \
	(LOCKBIT_ON(RowExclusiveLock) | LOCKBIT_ON(ExclusiveLock) | LOCKBIT_ON(AccessExclusiveLock))

/* A parent and two partitions. */
#define FEWEST_PARTITIONED_LOCKS 3

/* Whether the server has counted this transaction's writes from its start. */
static bool has_counted_all = true;

static inline void
announce_rows(Oid relation)
{
	/* No cached result reads a system catalog. */
	if (relation >= FirstNormalObjectId)
		slot_announce(slot_of(MyDatabaseId, relation), CHANGE_DATA);
}

static List *
locked_in_partition(int partition, List *relations)
{
	LWLockAcquire(LockHashPartitionLockByIndex(partition), LW_SHARED);
	for (PROCLOCK *lock = next_own_lock(partition, NULL); lock != NULL;
		 lock = next_own_lock(partition, lock))
	{
		const LOCKTAG *tag = &lock->tag.myLock->tag;

		if (tag->locktag_type == LOCKTAG_RELATION && (lock->holdMask & WRITE_LOCKS))
			relations = lappend_oid(relations, tag->locktag_field2);
	}
	LWLockRelease(LockHashPartitionLockByIndex(partition));
	return relations;
}

/* Must come after a look at the fast path: another backend may move a lock out of there. */
static List *
locked_in_main_table(void)
{
	List *relations = NIL;

	for (int partition = 0; partition < NUM_LOCK_PARTITIONS; partition++)
		if (next_own_lock(partition, NULL) != NULL)
			relations = locked_in_partition(partition, relations);
	return relations;
}

List *
validity_written_relations(void)
{
	int count;
	const Oid *fast = fast_path_written_relations(&count);
	List *relations = locked_in_main_table();

	for (int i = 0; i < count; i++)
		relations = lappend_oid(relations, fast[i]);
	return relations;
}

void
validity_note_statement(void)
{
	has_counted_all &= pgstat_track_counts;
}

static inline bool
counts_are_complete(void)
{
	return has_counted_all && pgstat_track_counts;
}

/* A statement that cannot prune locks every partition, and changes the rows of a few. */
static bool
is_untouched_partition(Oid relation)
{
	return counts_are_complete() && !counted_as_written(relation) &&
		   get_rel_relispartition(relation) && !locked_exclusively(relation);
}

static void
announce_data(void)
{
	int fast_count;
	const Oid *fast = fast_path_written_relations(&fast_count);
	List *others = locked_in_main_table();
	bool may_have_partitions = fast_count + list_length(others) >= FEWEST_PARTITIONED_LOCKS;
	ListCell *cell;

	/* C code may write a table and unlock it early. */
	for (PgStat_TableXactStatus *table = pgstat_get_xact_stack_level(1)->first; table != NULL;
		 table = table->next)
	{
		bool locked = false;

		for (int i = 0; i < fast_count; i++)
			locked |= fast[i] == counted_relation(table);
		if (!locked)
			announce_rows(counted_relation(table));
	}

	for (int i = 0; i < fast_count; i++)
		if (!may_have_partitions || !is_untouched_partition(fast[i]))
			announce_rows(fast[i]);
	foreach(cell, others)
		if (!may_have_partitions || !is_untouched_partition(lfirst_oid(cell)))
			announce_rows(lfirst_oid(cell));
}

/* ANALYZE invalidates a table's cached description, but changes nothing that a result shows. */
static bool
wrote_only_statistics(void)
{
	bool statistics = false;

	for (PgStat_TableXactStatus *table = pgstat_get_xact_stack_level(1)->first; table != NULL;
		 table = table->next)
	{
		Oid relation = counted_relation(table);

		if (relation == StatisticRelationId || relation == StatisticExtDataRelationId)
			statistics = true;
		else if (relation < FirstNormalObjectId && get_rel_relkind(relation) != RELKIND_TOASTVALUE)
			return false;
	}
	return statistics && counts_are_complete();
}

Bitmapset *
slots_of_messages(Oid database, const SharedInvalidationMessage *messages, int count,
				  bool only_statistics)
{
	Bitmapset *slots = NULL;
	uint32 classes = 0;

	for (const SharedInvalidationMessage *message = messages; message < messages + count; message++)
	{
		if (message->id == TYPEOID)
			slots = bms_add_member(slots, slot_of(database, message->cc.hashValue));
		else if (message->id >= 0)
			classes |= classes_of_cache(message->id);
		else if (message->id == SHAREDINVALRELCACHE_ID && OidIsValid(message->rc.relId) &&
				 !only_statistics)
			slots = bms_add_member(slots, slot_of(database, message->rc.relId));
		else if (message->id == SHAREDINVALCATALOG_ID)
			classes |= classes_signalled_by(message->cat.catId);
	}
	if (slots != NULL || classes != 0)
		classes |= 1 << CATALOG_ANY;
	for (int kind = 0; kind < CATALOG_CLASS_COUNT; kind++)
		if (classes & (1 << kind))
			slots = bms_add_member(slots, slot_of_class_in(database, kind));
	return slots;
}

static void
announce_schema(void)
{
	SharedInvalidationMessage *messages;
	bool init_file;
	int count = xactGetCommittedInvalidationMessages(&messages, &init_file);
	Bitmapset *slots;

	if (count == 0)
		return;
	slots = slots_of_messages(MyDatabaseId, messages, count, wrote_only_statistics());
	for (int slot = -1; (slot = bms_next_member(slots, slot)) >= 0;)
		slot_announce(slot, CHANGE_SCHEMA);
}

void
validity_at_transaction_event(XactEvent event, void *argument)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
	{
		local_changes_reset();
		has_counted_all = true;
		return;
	}

	/* Every process commits once while it starts, before it can finish a prepared transaction. */
	validity_note_recovered_transactions();

	/* Snapshots leave a lazy VACUUM out, so it would hide the writers that it replaced. */
	if (!TransactionIdIsValid(MyProc->xid) || (MyProc->statusFlags & PROC_IN_VACUUM))
		return;
	announce_data();
	announce_schema();
}
