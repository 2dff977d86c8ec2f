/* Writing a query's expressions in terms of a definition's stored columns, as relation 1. */
#ifndef CACHEMGR_TRANSLATE_H
#define CACHEMGR_TRANSLATE_H

#include "planner/containment.h"

typedef struct Translation
{
	Containment *containment;
	Scope *scope;
	int depth;		  /* of subqueries inside the expression */
	bool per_row;	  /* the value is needed before grouping */
	bool only_equals; /* values that compare equal would do as well */
	bool in_window;
	bool computes_windows;
} Translation;

/* On failure the containment has a reason, and the result is of no use. */
extern Node *translate_node(Node *node, Translation *translation);

/* The stored column that can stand for the expression here, or NULL. */
extern Var *stored_expression(Node *node, Translation *translation);

/*
 * The stored column that has this aggregate's value for each of the definition's groups, or NULL.
 */
extern Var *stored_aggregate(Aggref *call, Translation *translation);

#endif
