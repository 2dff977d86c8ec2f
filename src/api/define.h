/* What cache_query and cache_table share. */
#ifndef CACHEMGR_DEFINE_H
#define CACHEMGR_DEFINE_H

#include "definition/analysis.h"

#include "fmgr.h"

/* Reads lazy and replace at `first`, and the later options at `first_shared`. Returns replace. */
extern bool define_options(Definition *definition, FunctionCallInfo fcinfo, int first,
						   int first_shared);

/* Analyses a new definition's text. Raises unless the current role may have it cached. */
extern Analysis *define_check(const Definition *definition);

/* Stores a definition that has a name, and fills it unless it is lazy. Returns the name. */
extern Datum define_store(Definition *definition, const Analysis *query);

extern void remove_own(const Definition *definition);

#endif
