/*
 * Everything that depends on the PostgreSQL major version, or on a layout that the server keeps
 * to itself.
 */
#ifndef CACHEMGR_COMPAT_H
#define CACHEMGR_COMPAT_H

#include "catalog/pg_extension.h"
#include "executor/executor.h"
#include "storage/proc.h"
#include "utils/guc_tables.h"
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

#endif
