/* Values for a definition's $n, taken from the query's inputs that stand in their places. */
#ifndef CACHEMGR_BINDINGS_H
#define CACHEMGR_BINDINGS_H

#include "canon/compare.h"
#include "definition/analysis.h"

/* Whether the pairs give an expression for every parameter. */
extern bool bindings_complete(const Analysis *definition, List *pairs);

/* A copy whose query side no longer points into the query's canonical form. */
extern List *bindings_copy(List *pairs);

extern bool bindings_may_raise(const Analysis *definition, List *pairs);

/*
 * The definition's parameters for one execution of the query. NULL unless every pair then has
 * equal values, which a cast or a parameter that is used twice may prevent.
 */
extern ParamListInfo bindings_evaluate(const Analysis *definition, List *pairs,
									   ParamListInfo query_parameters);

#endif
