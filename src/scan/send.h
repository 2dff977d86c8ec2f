/*
 * Sending a whole entry to the client in bulk. An entry that is asked for twice in one wire format
 * gets a copy of its DataRow messages, and later hits only write those bytes.
 */
#ifndef CACHEMGR_SEND_H
#define CACHEMGR_SEND_H

#include "canon/key.h"
#include "store/store.h"

/*
 * For the active portal's own query, once the row description is out. Returns false, having sent
 * nothing, if the rows should take the ordinary way.
 */
extern bool send_entry(const Pin *pin, const QueryKey *key, TupleDesc row);

#endif
