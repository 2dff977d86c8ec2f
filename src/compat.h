/*
 * Everything that depends on the PostgreSQL major version, or on a layout that the server keeps
 * to itself.
 */
#ifndef CACHEMGR_COMPAT_H
#define CACHEMGR_COMPAT_H

#include "catalog/pg_extension.h"
#include "executor/executor.h"
#include "nodes/pathnodes.h"
#include "pgstat.h"
#include "port/pg_bswap.h"
#include "storage/bufmgr.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/guc_tables.h"
#include "utils/pg_locale.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#if PG_VERSION_NUM < 150016 || PG_VERSION_NUM >= 160000
#error "cachemgr needs PostgreSQL 15, release 15.16 or later"
#endif

/* A fast-path slot has one bit for each of the three weakest lock modes. */
#define FAST_PATH_MODES 3
#define FAST_PATH_ROW_EXCLUSIVE_BITS UINT64CONST(0x924924924924)

/* The relations on which a fast-path RowExclusiveLock is held; returns how many. */
static inline int
fast_path_written_relations(Oid relations[FP_LOCK_SLOTS_PER_BACKEND])
{
	int count = 0;

	LWLockAcquire(&MyProc->fpInfoLock, LW_SHARED);
	for (uint64 bits = MyProc->fpLockBits & FAST_PATH_ROW_EXCLUSIVE_BITS; bits; bits &= bits - 1)
		relations[count++] = MyProc->fpRelId[__builtin_ctzll(bits) / FAST_PATH_MODES];
	LWLockRelease(&MyProc->fpInfoLock);
	return count;
}

/* Invalid if there is no such extension. */
static inline Oid
extension_schema(Oid extension)
{
	return GetSysCacheOid1(EXTENSIONOID, Anum_pg_extension_extnamespace,
						   ObjectIdGetDatum(extension));
}

/* In the order of their names. */
static inline struct config_generic **
all_settings(int *count)
{
	*count = GetNumConfigOptions();
	return get_guc_variables();
}

static inline GucShowHook *
lock_timeout_show_hook(void)
{
	static struct config_int *setting;

	for (int i = 0; setting == NULL; i++)
		if (strcmp(get_guc_variables()[i]->name, "lock_timeout") == 0)
			setting = (struct config_int *) get_guc_variables()[i];
	return &setting->show_hook;
}

/* Unlike ExecCheckRTPerms, this does not show up in audit logs. */
static inline bool
range_table_permitted(List *range_table)
{
	ListCell *cell;

	foreach(cell, range_table)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_RELATION && !ExecCheckRTEPerms(rte))
			return false;
	}
	return true;
}

/* What kind of time zone abbreviation a lower-case name is, and its offset if that is fixed. */
static inline int
zone_abbreviation(char *name, int *offset)
{
	pg_tz *zone;

	return DecodeTimezoneAbbrev(0, name, offset, &zone);
}

static inline AclResult
function_aclcheck(Oid function, Oid role)
{
	return pg_proc_aclcheck(function, role, ACL_EXECUTE);
}

/*
 * The serialized state of sum or avg after `rows` rows that add up to `total`. It starts with the
 * count. That of bigints ends after the sum, and that of numerics goes on with five more fields.
 */
static inline Datum
serialized_numeric_sum(Node *caller, Datum total, int64 rows, bool of_bigints)
{
	LOCAL_FCINFO(call, 2);
	uint64 count = pg_hton64(rows);
	bytea *state;

	InitFunctionCallInfoData(*call, NULL, 2, InvalidOid, caller, NULL);
	call->args[0] = (NullableDatum){0, true};
	call->args[1] = (NullableDatum){total, false};
	call->args[0] = (NullableDatum){numeric_avg_accum(call), false};
	state = DatumGetByteaP(numeric_avg_serialize(call));
	memcpy(VARDATA(state), &count, sizeof(count));
	if (of_bigints)
		SET_VARSIZE(state, VARSIZE(state) - sizeof(int32) - 4 * sizeof(int64));
	return PointerGetDatum(state);
}

static inline bool
collation_is_c(Oid collation)
{
	return lc_collate_is_c(collation);
}

typedef RelFileNode TableFile;

static inline TableFile
table_file(Relation table)
{
	return table->rd_node;
}

/* With old_snapshot_threshold, rows that a snapshot sees may be gone without a trace. */
static inline bool
snapshots_can_expire(void)
{
	return old_snapshot_threshold >= 0;
}

static inline void
check_snapshot_age(Snapshot snapshot, Relation table, Page page)
{
	TestForOldSnapshot(snapshot, table, page);
}

/* Whether a function tells how its argument is stored. */
static inline bool
shows_storage(Oid function)
{
	return function == F_PG_COLUMN_SIZE || function == F_PG_COLUMN_COMPRESSION;
}

static inline List *
group_keys(PlannerInfo *root)
{
	return root->parse->groupClause;
}

static inline Oid
counted_relation(const PgStat_TableXactStatus *counts)
{
	return counts->parent->t_id;
}

#endif
