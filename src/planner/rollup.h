/*
 * Computing an aggregate over a coarse group from its values over finer ones, where that is exact.
 */
#ifndef CACHEMGR_ROLLUP_H
#define CACHEMGR_ROLLUP_H

#include "planner/translate.h"

/* NULL if it cannot be done from what the definition returns. */
extern Node *roll_up(Aggref *call, Translation *translation);

/* The same for date_trunc() of a period, from the start of a shorter one. */
extern Node *roll_up_period(FuncExpr *call, Translation *translation);

extern bool ignores_repeats(const Aggref *call);
extern bool ignores_order(Oid aggregate);

#endif
