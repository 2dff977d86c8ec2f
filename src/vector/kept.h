/*
 * A column that outlives its windows, in as few bytes as is quick: numerics stay scaled integers,
 * and coded values are copied once for each code. Row 0 is NULL, and the others count from 1.
 */
#ifndef CACHEMGR_VECTOR_KEPT_H
#define CACHEMGR_VECTOR_KEPT_H

#include "vector/vector.h"

typedef struct KeptColumn KeptColumn;

extern KeptColumn *kept_create(Oid type, MemoryContext context);
extern void kept_append(KeptColumn *column, Vector *values, int count);

/* After the last append, and before the first load. */
extern void kept_finish(KeptColumn *column, bool loads_row_0);

/* The rows that are listed in `numbers`, at the positions of `rows`. */
extern void kept_load(KeptColumn *column, const int64 *numbers, const Rows *rows, Vector *out);

#endif
