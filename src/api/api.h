/* What the SQL functions share: checking arguments and rights, and finding definitions. */
#ifndef CACHEMGR_API_H
#define CACHEMGR_API_H

#include "fmgr.h"

#include "definition/analysis.h"

/* Every function starts with this. It also brings the index up to date. */
extern void api_enter(bool for_view);

/* Raise if the argument is NULL. */
extern Datum required_argument(FunctionCallInfo fcinfo, int number, const char *name);
extern char *required_text(FunctionCallInfo fcinfo, int number, const char *name);

/* Also raises if there is no such relation. */
extern Oid required_relation(FunctionCallInfo fcinfo, int number);

extern bool is_own(const Definition *definition);
extern void require_own(const Definition *definition);

/* Whether the current role may see its text and its row counts. */
extern bool may_see_details(const Definition *definition);
extern bool may_see_details_of(Oid role);

/* NULL if it is not broken. */
extern const char *why_broken(const Definition *definition, const DefinitionStatus *status);

/*
 * By its name, its relation's or its meaning. NULL if there is none; raises for an invalid query.
 */
extern Definition *find_definition(const char *query_or_name);
extern Definition *require_definition(const char *query_or_name);

/* Those that read any of these relations (RangeTblEntries), by name. */
extern List *definitions_reading(List *range_table);

/* Those that read the relation's rows: its own, its parents' and its children's. */
extern List *definitions_of_family(Oid relation);

/* The one that cache_table made for the relation, or NULL. */
extern Definition *definition_of_relation(Oid relation);

#endif
