/*
 * The CacheScan of a cached result. On a hit it reads a pinned entry. On a miss of a whole query it
 * sits on top of the ordinary plan, and passes its rows both on and into a fill.
 */
#ifndef CACHEMGR_CACHE_SCAN_H
#define CACHEMGR_CACHE_SCAN_H

#include "executor/execdesc.h"
#include "nodes/extensible.h"

#include "canon/key.h"
#include "scan/fill.h"
#include "scan/outcome.h"

/* What one execution gives to the nodes that were planned for it. */
typedef struct Feed
{
	Outcome outcome;
	Pin *pin;
	Fill *fill;
	const QueryKey *key;
	bool may_send; /* the rows can go straight to the client, all at once */
} Feed;

extern const CustomScanMethods cache_scan_methods;

/*
 * A node that reads feed number `feed`. `scanned` are Vars whose attribute numbers count the
 * entry's stored columns from 1. `extra` is kept for the caller. A node that is to filter or
 * project needs CUSTOMPATH_SUPPORT_PROJECTION in its flags.
 */
extern CustomScan *cache_scan_make(int feed, const char *name, List *scanned, Node *extra);

/* The `extra` of a CacheScan, or NULL for any other plan. */
static inline Node *
cache_scan_extra(const Plan *plan)
{
	return plan != NULL && IsA(plan, CustomScan) &&
				   ((const CustomScan *) plan)->methods == &cache_scan_methods
			   ? lthird(((const CustomScan *) plan)->custom_private)
			   : NULL;
}

/* Between ExecutorStart and ExecutorRun. */
extern void cache_scan_connect(QueryDesc *query, Feed **feeds);

#endif
