/* Comparing a definition's terms with a query's. */
#ifndef CACHEMGR_COMPARE_H
#define CACHEMGR_COMPARE_H

#include "canon/term.h"

/* An input of the definition that is not a constant, and the query's input in its place. */
typedef struct InputPair
{
	Input *defined;
	Input *given;
} InputPair;

typedef struct Comparison
{
	bool ignore_policies;
	bool parameters_only_match_parameters;
	bool same_query;   /* $1 is then only equal to $1 */
	bool given_values; /* the query's computed inputs have been replaced with their values */

	/* The terms are equal only in executions where each of these pairs is. */
	List *pairs;
} Comparison;

/*
 * Both terms must be normalized. Columns of the definition's root block are equal to those of its
 * `peer`. On failure the comparison is left as it was.
 */
extern bool terms_equal(Comparison *comparison, Term *defined, Term *given);

/* The block's output that is always equal to another of its own terms, or NULL. */
extern Term *output_equal_to(QueryBlock *block, Term *term);

#endif
