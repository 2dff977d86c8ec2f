/* Work on one definition for its own sake, as its owner, in memory of its own. */
#ifndef CACHEMGR_VISIT_H
#define CACHEMGR_VISIT_H

#include "planner/lookup.h"

typedef struct Visit
{
	const Definition *definition;
	Match match;
	bool switched;
	OwnerSwitch saved;
	MemoryContext caller;
	Snapshot snapshot;
} Visit;

/*
 * Raises if the definition is broken, or its role may not run it. A visit `in_background` has no
 * session whose settings it could use, and takes those that the definition was made under.
 */
extern Visit *visit_begin(const Definition *definition, bool in_background);
extern void visit_end(Visit *visit);

/* NULL if its inputs cannot be evaluated; the query itself then says why, if it matters. */
extern Lookup *visit_lookup(Visit *visit, ParamListInfo parameters);

/* Returns the rows, or -1 if nothing could be stored. */
extern int64 visit_fill(Visit *visit, ParamListInfo parameters);

/* Fills a definition, unless it has no values for its parameters or the cache is bypassed. */
extern void fill_definition(const Definition *definition, bool in_background);

/* Raises as the query itself would for a role that may not run it. */
extern void require_privileges(const Analysis *query);

#endif
