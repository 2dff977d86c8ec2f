/*
 * cachemgr.auto: a statement whose text has been slow is its own definition from then on. Its key
 * and its fill are those of any whole match.
 */
#ifndef CACHEMGR_AUTO_H
#define CACHEMGR_AUTO_H

#include "nodes/plannodes.h"

#include "planner/match.h"
#include "store/automatic.h"

/* Whether the statement is to be cached if no definition matches it. */
extern bool auto_wants(const Query *query, const char *text);

/* Makes it the matcher's whole match, unless it cannot be kept exact or would never repeat. */
extern bool auto_match(Query *query, const char *text, Matcher *matcher);

extern void auto_note_duration(const PlannedStmt *plan, const char *text, int64 microseconds);
extern void auto_note_miss(DefinitionId id, const PlannedStmt *plan, const char *text);

#endif
