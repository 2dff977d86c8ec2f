/* Collecting a query's rows into a new entry. Only a fill that is finished is ever seen. */
#ifndef CACHEMGR_FILL_H
#define CACHEMGR_FILL_H

#include "executor/tuptable.h"

#include "canon/session.h"
#include "store/store.h"

typedef struct Fill Fill;

typedef struct FillPlan
{
	Entry model; /* as store_begin takes it */
	Standing standing;
	SessionParts session; /* those that the key ends with */
	const int *columns;	  /* where each of the query's columns is stored */
	int64 row_limit;	  /* the result is whole at this many rows, or -1 */
	Estimates estimates;  /* the planner's */
	Pin *claim;			  /* released when the fill ends; may be NULL */
} FillPlan;

/* Lives in the current memory context. */
extern Fill *fill_begin(const FillPlan *plan);

/* The slot may have junk columns after the query's. Does nothing once the fill has ended. */
extern void fill_add(Fill *fill, TupleTableSlot *row);

extern void fill_finish(Fill *fill);
extern void fill_abandon(Fill *fill);

/* Before each stretch of rows: abandons the fill if this session changed what it depends on. */
extern void fill_check_session(Fill *fill);

extern bool fill_ran_out_of_room(const Fill *fill);

/* Whether it has written any user's relation, foreign ones included. */
extern bool transaction_has_written(void);

/* As validity_own_change. An untracked result may read whatever this transaction has written. */
extern bool entry_has_own_change(const Entry *entry);

#endif
