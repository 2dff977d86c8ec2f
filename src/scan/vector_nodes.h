/*
 * The plan nodes that work on windows from a child plan. Each has a scan tuple that starts with its
 * children's columns, so that the planner resolves every expression against that.
 */
#ifndef CACHEMGR_VECTOR_NODES_H
#define CACHEMGR_VECTOR_NODES_H

#include "nodes/extensible.h"

/*
 * VectorAgg. Its scan tuple ends with the Aggrefs, and custom_exprs has each one's arguments and
 * then its FILTER.
 */
enum
{
	AGG_KEYS,		/* column numbers */
	AGG_EQUALITIES, /* an operator for each */
};
extern const CustomScanMethods vector_agg_methods;

/*
 * VectorJoin, of an outer and an inner child. custom_exprs has the outer keys, the inner keys, and
 * then any other conditions for a match.
 */
enum
{
	JOIN_KIND,
	JOIN_IS_REVERSED, /* the inner child is the left side */
	JOIN_EQUALITIES,
	JOIN_COLLATIONS
};
extern const CustomScanMethods vector_join_methods;

/*
 * VectorTop, which drops rows that a Sort with a LIMIT above it would. custom_exprs has the LIMIT
 * and then any OFFSET.
 */
enum
{
	TOP_KEYS,	 /* column numbers */
	TOP_CLAUSES, /* a SortGroupClause for each */
	TOP_WITH_TIES
};
extern const CustomScanMethods vector_top_methods;

/* Past this many rows, it lets all through. */
#define MAX_TOP_ROWS 20000

#endif
