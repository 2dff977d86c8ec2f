/*
 * Whether a miss is this reader's to fill. It is not while results go stale before anybody reuses
 * them, nor while another reader is filling one that this reader could use.
 */
#ifndef CACHEMGR_TURN_H
#define CACHEMGR_TURN_H

#include "planner/lookup.h"

/*
 * For a lookup that has missed, of a query with these relations. May wait, briefly, and then find a
 * hit. Otherwise sets the outcome, unless it returns true: then the lookup has the claim to fill.
 */
extern bool turn_take(Lookup *lookup, List *range_table, Snapshot snapshot, Standing *standing);

/* For a lookup that will not fill after all. */
extern void turn_give_up(Lookup *lookup);

#endif
