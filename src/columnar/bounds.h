/*
 * A column's least and greatest value.
 *
 * Only built-in comparisons that cannot raise are used. A type without one,
 * or values that would be slow to compare, get no bounds.
 */
#ifndef CACHEMGR_BOUNDS_H
#define CACHEMGR_BOUNDS_H

#include "columnar/pending.h"

/* Does the type pass by value and sort as a signed integer? */
extern bool bounds_follow_integers(const PendingColumn *column);

/*
 * For other types, finds the least and greatest of `count` candidates, which
 * like the results are pending integers: Datums or offsets into the area.
 */
extern bool bounds_search(const PendingColumn *column, const int64 *candidates, int count,
						  int64 *min, int64 *max);

/* The same for text, in the "C" collation whatever its own. */
extern bool bounds_search_bytewise(const PendingColumn *column, const int64 *candidates, int count,
								   int64 *min, int64 *max);

#endif
