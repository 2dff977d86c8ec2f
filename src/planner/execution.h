/*
 * Hit or miss. It is decided when the executor starts, under the statement's snapshot, by putting
 * the plan that should run in the QueryDesc.
 */
#ifndef CACHEMGR_EXECUTION_H
#define CACHEMGR_EXECUTION_H

#include "executor/executor.h"

#include "compat.h"

/* Each stands in for the executor function of its name. */
extern void execution_start(QueryDesc *query, int flags);
extern void execution_run(QueryDesc *query, ScanDirection direction,
						  uint64 count RUN_ONCE_PARAMETER);
extern void execution_end(QueryDesc *query);

/* Tells open portals that a setting or the role may have changed since they started. */
extern void execution_note_activity(void);

/* Remembers the hooks that were there; call it before taking them. */
extern void execution_init(void);

#endif
