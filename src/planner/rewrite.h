/* Building the query that does, over a definition's rows, what the definition has not done. */
#ifndef CACHEMGR_REWRITE_H
#define CACHEMGR_REWRITE_H

#include "planner/containment.h"

/* NULL, with a reason in the containment, if something that the query needs is not stored. */
extern Query *rewrite_over_definition(Containment *containment);

#endif
