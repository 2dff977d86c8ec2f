/* Choosing, for one execution, between the ordinary plan and one that reads entries for parts. */
#ifndef CACHEMGR_PARTS_H
#define CACHEMGR_PARTS_H

#include "planner/lookup.h"
#include "planner/stub.h"

typedef enum MissPolicy
{
	ON_MISS_GIVE_UP,
	ON_MISS_FILL,
	ON_MISS_PRETEND /* the plan is only to be shown */
} MissPolicy;

typedef struct PartsRequest
{
	Statement *statement;
	PlannedStmt *plain;
	Handle *handle; /* that can keep the plan, or NULL */
	const char *text;
	int options;
	ParamListInfo parameters;
	Snapshot snapshot;
	MissPolicy on_miss;
} PartsRequest;

/* NULL if the ordinary plan should run. Either way `lookups` gets one for each part. */
extern PlannedStmt *parts_choose(const PartsRequest *request, List **lookups);

#endif
