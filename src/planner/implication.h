/* Proving that one block's conditions leave no row that another's condition would drop. */
#ifndef CACHEMGR_IMPLICATION_H
#define CACHEMGR_IMPLICATION_H

#include "canon/canon.h"

/* The two blocks must have equal FROM clauses. False when in doubt. */
extern bool is_implied(QueryBlock *block, Term *condition, QueryBlock *other, List *known);

#endif
