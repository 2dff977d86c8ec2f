/* What the files of this folder share: slot numbering, and announcing in a slot. */
#ifndef CACHEMGR_SLOTS_H
#define CACHEMGR_SLOTS_H

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/sinval.h"

#include "compat.h"
#include "validity/log.h"
#include "validity/pages.h"
#include "validity/validity.h"

/* Classes change with most DDL, so no table shares a slot with one. */
#define OBJECT_SLOTS 32768
#define CLASS_SLOTS 8192
#define SLOT_COUNT (OBJECT_SLOTS + CLASS_SLOTS)

typedef enum Change
{
	CHANGE_DATA,
	CHANGE_SCHEMA
} Change;

/* Neighbouring OIDs get neighbouring slots, so the objects of one database seldom share one. */
static inline uint32
slot_of(Oid database, uint32 object)
{
	return (murmurhash32(database) + object) % OBJECT_SLOTS;
}

static inline uint32
slot_of_class_in(Oid database, CatalogClass kind)
{
	return OBJECT_SLOTS +
		   (murmurhash32(kind == CATALOG_ROLES ? InvalidOid : database) + kind) % CLASS_SLOTS;
}

static inline uint32
slot_of_class(CatalogClass kind)
{
	return slot_of_class_in(MyDatabaseId, kind);
}

/* The log names files. Until a table is rewritten, its file has the same slot as itself. */
static inline uint32
slot_of_file(RelFileLocator file)
{
	return slot_of(file_database(file), file_number(file));
}

/* For an xid that is not ancient. */
static inline uint64
full_xid_of(TransactionId xid)
{
	FullTransactionId next = ReadNextFullTransactionId();

	return U64FromFullTransactionId(next) - (uint32) (XidFromFullTransactionId(next) - xid);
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

/* The slots whose schema a transaction's messages change. */
extern Bitmapset *slots_of_messages(Oid database, const SharedInvalidationMessage *messages,
									int count, bool only_statistics);

/* A commit that a standby has read in the log. */
typedef struct Replayed
{
	uint64 full_xid;
	XLogRecPtr position;
	TimestampTz read_at;
} Replayed;

extern void slot_announce(uint32 number, Change change);
extern void slot_announce_replayed(uint32 number, Change change, const Replayed *commit);
extern void slots_change_all_schemas(void);
extern void slot_add_to_clock(uint32 number, TableClock *clock);

/* NULL until a table is watched. */
extern const LogFollower *pages_follower(void);

/* Whether this server is a hot standby, or has been one since it started. */
extern bool announces_by_file(void);
/* By this transaction. */
extern bool locked_exclusively(Oid relation);
extern bool counted_as_written(Oid relation);

extern void local_changes_reset(void);

#endif
