/*
 * Finding the candidates for a query without looking at each definition: the hashes that a
 * definition is filed under, and those that a query asks for.
 */
#ifndef CACHEMGR_PROBES_H
#define CACHEMGR_PROBES_H

#include "canon/term.h"
#include "common/hashes.h"

/* For definitions that are equal to the block, and for those that may be once $n are bound. */
extern uint64 probe_exact(const QueryBlock *block);
extern uint64 probe_shape(const QueryBlock *block);

/* Any one of these leads to the definition from the queries that it contains. */
extern void probes_of_container(const QueryBlock *definition, Hashes *alternatives);
extern void probes_for_containers(const QueryBlock *query, Hashes *probes);

/* The column that a condition compares with an input, or NULL. */
extern Term *compared_column(const Term *condition);

#endif
