/* What this backend knows without shared memory: the messages it has handled, and its locks. */
#include "postgres.h"

#include "access/parallel.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "pgstat.h"
#include "storage/proc.h"
#include "utils/inval.h"
#include "utils/pgstat_internal.h"
#include "utils/syscache.h"

#include "compat.h"
#include "validity/slots.h"

#define CODE (1 << CATALOG_CODE)

static const uint8 classes_by_cache[SysCacheSize] = {
	[PROCOID] = CODE,
	[AGGFNOID] = CODE,
	[OPEROID] = CODE,
	[AMOPOPID] = CODE,
	[CASTSOURCETARGET] = CODE,
	[COLLOID] = CODE,
	[NAMESPACEOID] = CODE,
	[TSCONFIGMAP] = CODE,
	[TSCONFIGOID] = CODE,
	[TSDICTOID] = CODE,
	[ENUMOID] = CODE | 1 << CATALOG_ENUMS,
	[FOREIGNSERVEROID] = CODE,
	[USERMAPPINGOID] = CODE,
	[AUTHOID] = 1 << CATALOG_ROLES,
	[AUTHMEMROLEMEM] = 1 << CATALOG_ROLES,
	[FOREIGNDATAWRAPPEROID] = 1 << CATALOG_DEFINITIONS,
};

static LocalTick current_tick = 1;
static LocalTick invalidated_at[SLOT_COUNT];
static LocalTick all_invalidated_at;

/*
 * The first message handled since this transaction got an xid, or 0. Messages do not say who sent
 * them, so from there on each may be its own.
 */
static LocalTick own_changes_from;

uint32
classes_of_cache(int cache)
{
	return classes_by_cache[cache];
}

static void
note_invalidation(LocalTick *invalidated)
{
	*invalidated = invalidated_at[slot_of_class(CATALOG_ANY)] = current_tick++;
	if (own_changes_from == 0 && MyProc != NULL && TransactionIdIsValid(MyProc->xid))
		own_changes_from = *invalidated;
}

/* Zero stands for every object, as a relation's OID and as a type's hash. */
static void
object_invalidated(Datum argument, Oid object)
{
	note_invalidation(object ? &invalidated_at[slot_of(MyDatabaseId, object)]
							 : &all_invalidated_at);
}

static void
cache_invalidated(Datum argument, int cache, uint32 hash)
{
	if (cache == TYPEOID)
		object_invalidated(argument, hash);
	for (int kind = 0; kind < CATALOG_CLASS_COUNT; kind++)
		if (classes_by_cache[cache] & (1 << kind))
			note_invalidation(&invalidated_at[slot_of_class(kind)]);
}

void
validity_init(void)
{
	CacheRegisterRelcacheCallback(object_invalidated, 0);
	for (int cache = 0; cache < SysCacheSize; cache++)
		if (cache == TYPEOID || classes_by_cache[cache] != 0)
			CacheRegisterSyscacheCallback(cache, cache_invalidated, 0);
}

static void
flush_catalog(Oid catalog)
{
	/* A command that wrote nothing would not handle its own messages when it ends. */
	GetCurrentCommandId(true);
	CacheInvalidateCatalog(catalog);
}

/*
 * PostgreSQL discards every saved plan when this little catalog is flushed, which is just what a
 * new definition needs, and backends need not know where the definitions are kept.
 */
void
validity_signal_definitions(void)
{
	flush_catalog(ForeignDataWrapperRelationId);
}

void
validity_signal_code(void)
{
	flush_catalog(AggregateRelationId);
}

uint32
classes_signalled_by(Oid catalog)
{
	if (catalog == ForeignDataWrapperRelationId)
		return classes_by_cache[FOREIGNDATAWRAPPEROID];
	return catalog == AggregateRelationId ? classes_by_cache[AGGFNOID] : 0;
}

void
local_changes_reset(void)
{
	own_changes_from = 0;
}

LocalTick
validity_now(void)
{
	return current_tick;
}

bool
validity_invalidated_since(const Dependencies *dependencies, LocalTick tick)
{
	if (tick == current_tick)
		return false;
	for (int i = 0; i < dependencies->count; i++)
		if (invalidated_at[dependencies->items[i].slot] >= tick)
			return true;
	return all_invalidated_at >= tick;
}

static bool
holds_lock(Oid relation, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
	return LockHeldByMe(&tag, mode, false);
}

bool
locked_exclusively(Oid relation)
{
	return holds_lock(relation, ExclusiveLock) || holds_lock(relation, AccessExclusiveLock);
}

bool
counted_as_written(Oid relation)
{
	/* From 17 on, find_tabstat_entry gives a copy without the transaction's part. */
	PgStat_EntryRef *counts =
		pgstat_fetch_pending_entry(PGSTAT_KIND_RELATION, MyDatabaseId, relation);

	return counts != NULL && ((PgStat_TableStatus *) counts->pending)->trans != NULL;
}

bool
validity_own_schema_change(const Dependencies *dependencies)
{
	return own_changes_from != 0 && validity_invalidated_since(dependencies, own_changes_from);
}

/*
 * A parallel worker has neither its leader's messages nor its locks. It reads only tables that it
 * has locked, whose row types and files change under a lock that nobody but its leader can have.
 */
static bool
leader_may_have_changed(const Dependencies *dependencies)
{
	for (int i = 0; i < dependencies->count; i++)
	{
		const Dependency *dependency = &dependencies->items[i];
		LOCKTAG tag;
		int holders;

		if (dependency->reads_rows || !OidIsValid(dependency->relation))
			return true;
		SET_LOCKTAG_RELATION(tag, MyDatabaseId, dependency->relation);
		GetLockConflicts(&tag, AccessShareLock, &holders);
		if (holders > 0)
			return true;
	}
	return false;
}

bool
validity_own_change(const Dependencies *dependencies)
{
	if (!TransactionIdIsValid(MyProc->xid))
		return unlikely(IsParallelWorker()) && TransactionIdIsValid(GetTopTransactionIdIfAny()) &&
			   leader_may_have_changed(dependencies);
	for (int i = 0; i < dependencies->count; i++)
	{
		const Dependency *dependency = &dependencies->items[i];

		if (dependency->reads_rows &&
			(holds_lock(dependency->relation, RowExclusiveLock) ||
			 locked_exclusively(dependency->relation) || counted_as_written(dependency->relation)))
			return true;
	}
	return validity_own_schema_change(dependencies);
}
