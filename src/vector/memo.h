/*
 * The results of a function of one vector, remembered by dictionary code or by small integer. Only
 * values that occur in the rows are ever computed, in the order in which they first occur.
 */
#ifndef CACHEMGR_VECTOR_MEMO_H
#define CACHEMGR_VECTOR_MEMO_H

#include "vector/vector.h"

typedef struct Memo Memo;

extern Memo *memo_create(const Vector *like, MemoryContext context);

/*
 * Starts `out` as a coded vector of the results, and lists the first row of each value that has
 * none yet. Returns how many, or -1 if the input is too varied. Inputs that are equal when divided
 * by `granule` count as one. A new `epoch` forgets all results.
 */
extern int memo_begin(Memo *memo, Vector *input, int64 granule, uint64 epoch, int count,
					  Vector *out, uint16 *missing);

/* Copies the result for one of those rows. */
extern void memo_put(Memo *memo, int row, Datum value, bool null);

/* One or the other, depending on whether all were put. */
extern void memo_finish(Memo *memo, Vector *out);
extern void memo_abandon(Memo *memo);

#endif
