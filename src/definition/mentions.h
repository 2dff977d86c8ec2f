/*
 * Following a rename in a definition's text alone, for when the definition cannot be analysed
 * because a relation is locked. The renamed relation gets its old names as an alias, so nothing
 * else in the text has to be understood. Neither function takes a lock, and both raise when in
 * doubt.
 */
#ifndef CACHEMGR_MENTIONS_H
#define CACHEMGR_MENTIONS_H

#include "definition/table.h"

/* Before the rename of one of these relations or, if it is given, of their column. */
extern List *mentions_find(const Definition *definition, List *relations, const char *column,
						   const char *new_column);

/* After it: text that means what the definition's did. */
extern char *mentions_rewrite(const Definition *definition, List *mentions);

#endif
