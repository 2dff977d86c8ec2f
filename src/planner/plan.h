/* The planner hook's work. */
#ifndef CACHEMGR_PLAN_H
#define CACHEMGR_PLAN_H

#include "nodes/params.h"
#include "nodes/plannodes.h"

extern PlannedStmt *plan_statement(Query *query, const char *text, int options,
								   ParamListInfo parameters);

#endif
