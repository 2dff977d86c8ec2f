/*
 * The CacheScan of a cached table. It can read any page from the heap, so it needs no other plan.
 */
#ifndef CACHEMGR_TABLE_SCAN_H
#define CACHEMGR_TABLE_SCAN_H

#include "nodes/extensible.h"

#include "store/registry.h"

/* Its custom_private. */
enum
{
	TABLE_DEFINITION, /* a bigint Const */
	TABLE_NAME,
	TABLE_COLUMNS,	/* the attribute numbers to store, or NIL for all */
	TABLE_SKIPPABLE /* how many of the first conditions may see any row's values */
};

extern const CustomScanMethods table_scan_methods;

static inline DefinitionId
table_scan_definition(const CustomScan *scan)
{
	return DatumGetInt64(list_nth_node(Const, scan->custom_private, TABLE_DEFINITION)->constvalue);
}

#endif
