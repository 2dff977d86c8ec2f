/*
 * Statements, such as key lookups, that an entry could serve only at many times their own cost.
 * A backend remembers their shapes, and does not match them again.
 */
#ifndef CACHEMGR_CHEAP_H
#define CACHEMGR_CHEAP_H

#include "nodes/nodes.h"

extern void cheap_remember(uint64 shape, Cost with_entries);
extern bool cheap_is_known(uint64 shape);

/* Other literals may make the ordinary plan dear after all; the shape is then forgotten. */
extern void cheap_confirm(uint64 shape, Cost plain);

#endif
