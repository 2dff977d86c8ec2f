/* The rows that may be among the first few in some order, judging by those that came before. */
#ifndef CACHEMGR_VECTOR_TOP_H
#define CACHEMGR_VECTOR_TOP_H

#include "utils/sortsupport.h"

#include "vector/expression.h"

/* The last value that ORDER BY with a LIMIT may still want. */
typedef struct Cutoff
{
	SortSupport order;
	bool is_set;
	Datum value;
	bool is_null;
} Cutoff;

typedef struct Top Top;

/* `keys` are Vars of the source, with a SortGroupClause each. Keeps `cutoff` up to date. */
extern Top *top_create(ColumnSource *source, List *keys, List *clauses, int limit, bool with_ties,
					   Cutoff *cutoff);

/* Perhaps none. Valid until the next call. */
extern const Rows *top_choose(Top *top, const Rows *rows);

#endif
