/*
 * The results of a function of one vector, remembered by dictionary code or by small integer. Only
 * values that occur in the rows are ever computed, in the order in which they first occur.
 */
#ifndef CACHEMGR_VECTOR_MEMO_H
#define CACHEMGR_VECTOR_MEMO_H

#include "vector/vector.h"

typedef struct Memo Memo;

/* The result for one row of the input. The memo copies it. */
typedef Datum (*MemoFunction)(void *argument, int row, bool *null);

extern Memo *memo_create(const Vector *like, MemoFunction function, void *argument,
						 MemoryContext context);

/*
 * Makes `out` a coded vector of the results, or returns false if the input is too varied. Inputs
 * that are equal when divided by `granule` count as one. A new `epoch` forgets all results.
 */
extern bool memo_apply(Memo *memo, Vector *input, int64 granule, uint64 epoch, int count,
					   Vector *out);

#endif
