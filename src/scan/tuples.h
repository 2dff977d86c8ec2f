/*
 * Reading a whole result for a receiver that keeps tuples, as PL/pgSQL's does. Forming them costs
 * more than decoding their values, so they are kept in a copy.
 */
#ifndef CACHEMGR_TUPLES_H
#define CACHEMGR_TUPLES_H

#include "executor/execdesc.h"

#include "store/store.h"

typedef struct TupleCopy TupleCopy;

/* NULL if there is no copy to read or to make. Lives in the current memory context. */
extern TupleCopy *tuples_open(const Pin *pin, const int *columns, TupleDesc row, QueryDesc *query);
extern void tuples_close(TupleCopy *tuples);

/* Whether tuples_next gives the rows. If not, tuples_keep is to be given them, and then the end. */
extern bool tuples_are_stored(const TupleCopy *tuples);

/* Both return NULL at the end. */
extern TupleTableSlot *tuples_next(TupleCopy *tuples);
extern TupleTableSlot *tuples_keep(TupleCopy *tuples, TupleTableSlot *row);

#endif
