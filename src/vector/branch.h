/* An argument that only some of the rows reach, as under CASE or after OR. */
#ifndef CACHEMGR_VECTOR_BRANCH_H
#define CACHEMGR_VECTOR_BRANCH_H

#include "vector/kernel.h"

/*
 * A flat vector for all of the rows, which is meaningful where the mask is set, as it must be
 * somewhere. NULL if a cautious evaluator gave up.
 */
extern Vector *branch_evaluate(Expression *branch, const Rows *rows, const int64 *mask);

/* Sets the mask where a boolean is true, rather than false or null. */
extern void mask_of_truth(const Vector *flat, int count, int64 *mask);

#endif
