/*
 * Whether one level of a query can be computed from a definition's result, and the query that does
 * it. The definition's rows are then a relation of the rewritten query.
 */
#ifndef CACHEMGR_CONTAINMENT_H
#define CACHEMGR_CONTAINMENT_H

#include "canon/compare.h"
#include "definition/analysis.h"

/* What a stored row is to the query. */
typedef enum Grain
{
	GRAIN_ROW,		  /* a row of its FROM clause */
	GRAIN_GROUP,	  /* one of its groups */
	GRAIN_FINER_GROUP /* a part of one */
} Grain;

typedef enum Closeness
{
	OTHER_RELATIONS,
	SAME_RELATIONS,
	SAME_FROM
} Closeness;

typedef struct Containment
{
	Analysis *definition;
	Canon *canon;
	QueryBlock *defined;
	QueryBlock *given;
	Comparison comparison;

	Grain grain;
	List *where; /* the query's conditions that the definition does not apply */
	List *having;
	bool same_rows;			 /* the definition has exactly the query's rows or groups */
	bool done[CLAUSE_COUNT]; /* the definition has done this clause for the query */
	bool sealed;			 /* it has gone past the point where windows are computed */

	/* When the rewritten query has grouping sets: their keys, as given and as translated. */
	List *set_keys;
	List *translated_set_keys; /* what stands for each in the output */
	List *set_key_values;	   /* how each is computed from a stored row */

	Query *rewritten;		/* the caller puts relation 1 in front of its range table */
	List *first_conditions; /* which must have these as its security quals */
	const char *reason;		/* or why there is no such query */
	Closeness closeness;
} Containment;

extern Containment *contain(Analysis *definition, Canon *canon, bool given_values);

/* For the files that do the rewriting. Notes the first reason, and returns NULL. */
extern void *cannot_contain(Containment *containment, const char *reason);

#endif
