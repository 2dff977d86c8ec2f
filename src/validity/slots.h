/* What the files of this folder share: slot numbering, and announcing in a slot. */
#ifndef CACHEMGR_SLOTS_H
#define CACHEMGR_SLOTS_H

#include "common/hashfn.h"
#include "miscadmin.h"

#include "compat.h"
#include "validity/pages.h"
#include "validity/validity.h"

#define SLOT_COUNT 32768

typedef enum Change
{
	CHANGE_DATA,
	CHANGE_SCHEMA
} Change;

/* Neighbouring OIDs get neighbouring slots, so the objects of one database seldom share one. */
static inline uint32
slot_of(Oid database, uint32 object)
{
	return (murmurhash32(database) + object) % SLOT_COUNT;
}

/* No relation has an OID as small as a CatalogClass. */
static inline uint32
slot_of_class(CatalogClass class)
{
	return slot_of(class == CATALOG_ROLES ? InvalidOid : MyDatabaseId, class);
}

/* Too old to be running, and perhaps too old to be compared as a 32-bit xid. */
static inline bool
xid_is_ancient(uint64 full_xid)
{
	FullTransactionId latest = TransamVariables->latestCompletedXid;

	return (int64) (U64FromFullTransactionId(latest) - full_xid) > PG_INT32_MAX - 1000000;
}

/* The classes that a message for a system cache changes, as a bit mask. */
extern uint32 classes_of_cache(int cache);
extern uint32 classes_signalled_by(Oid catalog);

extern void slot_announce(uint32 number, Change change);
extern void slot_read_clock(uint32 number, TableClock *clock);
/* By this transaction. */
extern bool locked_exclusively(Oid relation);
extern bool counted_as_written(Oid relation);

extern void local_changes_reset(void);

#endif
