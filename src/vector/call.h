/* What has no kernel goes to PostgreSQL's evaluator: once for each distinct value, if it can. */
#ifndef CACHEMGR_VECTOR_CALL_H
#define CACHEMGR_VECTOR_CALL_H

#include "vector/kernel.h"

/* Valid until the evaluator's next call. */
extern Datum call_constant(Expression *expression, bool *null);

/* Computes the result from the arguments' results. */
extern void call_step(Expression *expression, int count);

/* For a kernel that leaves out one row, whose result is not null. */
extern Datum call_one_row(Expression *expression, int row);

#endif
