/* Proving that a query's conditions leave no row that a definition's condition would drop. */
#ifndef CACHEMGR_IMPLICATION_H
#define CACHEMGR_IMPLICATION_H

#include "planner/containment.h"

/* The two blocks must have equal FROM clauses. False when in doubt. */
extern bool is_implied(Containment *containment, Term *defined, List *given);

#endif
