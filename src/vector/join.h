/*
 * A hash join, as a source of the outer columns and then the inner. The inner side is the one that
 * is hashed. Where the keys alone decide and fit in hash_mem, the outer rows keep their order.
 */
#ifndef CACHEMGR_VECTOR_JOIN_H
#define CACHEMGR_VECTOR_JOIN_H

#include "vector/expression.h"
#include "vector/key.h"

/* Of one key's integers on the inner side. Unless they are set, an outer row of any value counts.
 */
typedef struct KeyBounds
{
	bool are_set;
	int64 min;
	int64 max;
} KeyBounds;

typedef struct JoinSidePlan
{
	Evaluator *evaluator; /* its source is the side's input */
	List *columns;		  /* a Var for each of the input's */
	List *keys;
	const Rows *(*next)(ColumnSource *input);
} JoinSidePlan;

typedef struct JoinPlan
{
	JoinType kind;	  /* inner, left, semi or anti */
	bool is_reversed; /* the inner side is the left one */
	JoinSidePlan outer;
	JoinSidePlan inner;
	const KeyType *key_types;
	double outer_rows;
	KeyBounds *bounds; /* for each key; set before the first outer row is read */

	/* Besides the keys, these decide whether two rows match. An inner join has none. */
	List *conditions;
	Evaluator *evaluator; /* for those; the joiner becomes its source */
	Bitmapset *wanted;	  /* the columns that will be loaded */
} JoinPlan;

typedef struct Joiner Joiner;

extern Joiner *joiner_create(const JoinPlan *plan);
extern ColumnSource *joiner_source(Joiner *joiner);
extern bool joiner_next(Joiner *joiner, Rows *window);

/* Starts again, and closes temporary files. */
extern void joiner_clear(Joiner *joiner);

#endif
