/*
 * Who changed what, and whether a snapshot may use a result.
 *
 * Every relation, domain and class of catalog maps to a slot in shared memory. A transaction
 * announces itself in the slots of what it changed before it becomes visible. A result is good
 * for a snapshot when no slot it depends on has been announced in since, and both the filler's
 * snapshot and this one see all of those slots' writers. docs/design.md has the argument.
 */
#ifndef CACHEMGR_VALIDITY_H
#define CACHEMGR_VALIDITY_H

#include "access/xact.h"
#include "nodes/pg_list.h"
#include "utils/snapshot.h"

typedef enum CatalogClass
{
	CATALOG_CODE, /* functions, operators, casts, collations, enums, text search, schemas */
	CATALOG_ENUMS,
	CATALOG_ROLES,
	CATALOG_DEFINITIONS,
	CATALOG_ANY, /* any catalog of this database */
	CATALOG_CLASS_COUNT
} CatalogClass;

typedef struct Dependency
{
	uint32 slot;
	Oid relation;	 /* if it is one */
	bool reads_rows; /* otherwise only the schema matters */
	uint64 data_generation;
	uint64 schema_generation;
} Dependency;

typedef struct Dependencies
{
	int count;
	int capacity;
	Dependency *items;
} Dependencies;

typedef enum Validity
{
	VALIDITY_OK,
	VALIDITY_CHANGED,
	VALIDITY_UNSEEN_WRITER,
	VALIDITY_OWN_CHANGE
} Validity;

/* Counts the invalidation messages that this backend has handled. */
typedef uint64 LocalTick;

extern void depend_on_rows(Dependencies *dependencies, Oid relation);
extern void depend_on_schema(Dependencies *dependencies, Oid relation);
extern void depend_on_type(Dependencies *dependencies, Oid type);
extern void depend_on_catalog(Dependencies *dependencies, CatalogClass kind);
extern void depend_on_all(Dependencies *dependencies, const Dependencies *others);

/*
 * After a snapshot is taken, and before it is used below. A standby reads the log as far as it has
 * been replayed; false if that is too far to wait for.
 */
extern bool validity_catch_up(void);

/*
 * Notes the generations for a result about to be computed under the snapshot, from catalog
 * contents read at or after `planned`. Anything but VALIDITY_OK means it must not be shared.
 * Without a snapshot, only the catalog is vouched for.
 */
extern Validity validity_record(Dependencies *dependencies, Snapshot snapshot, LocalTick planned);

/* Whether a result with these recorded dependencies is what the snapshot would compute. */
extern Validity validity_check(const Dependencies *dependencies, Snapshot snapshot);

/* Whether the recorded generations are out of date, for any snapshot. Takes no lock. */
extern bool validity_changed(const Dependencies *dependencies);
extern bool validity_schema_changed(const Dependencies *dependencies);

/* A number that changes whenever one of them does. Takes no lock. */
extern uint64 validity_generation(const Dependencies *dependencies);

/* About when that last happened. */
extern TimestampTz validity_last_change(const Dependencies *dependencies);

/* The OIDs of what this transaction has locked for writing, even with no xid. May have others. */
extern List *validity_written_relations(void);

/* Before each statement. */
extern void validity_note_statement(void);

/* Whether this transaction has itself changed, or locked for writing, one of them. */
extern bool validity_own_change(const Dependencies *dependencies);
extern bool validity_own_schema_change(const Dependencies *dependencies);

/* A number that grows with every catalog change in this database. Seldom takes a lock. */
extern uint64 validity_catalog_generation(void);

/* Whether all those changes have finished and sent their invalidation messages. */
extern bool validity_catalog_settled(void);

extern LocalTick validity_now(void);
extern bool validity_invalidated_since(const Dependencies *dependencies, LocalTick tick);

/* Changes CATALOG_DEFINITIONS: for this transaction at its next command, for others at commit. */
extern void validity_signal_definitions(void);

/* The same for CATALOG_CODE. */
extern void validity_signal_code(void);

extern Size validity_shmem_size(void);
extern void validity_shmem_init(void);
extern void validity_init(void);

/* Must run before a transaction that was prepared before start-up can be committed. */
extern void validity_note_recovered_transactions(void);

extern void validity_at_transaction_event(XactEvent event, void *argument);

#endif
