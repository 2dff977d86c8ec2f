/*
 * What all backends share about definitions: counters, and an index that finds the candidates
 * for a query. It is only ever a hint. It can be rebuilt from the definitions' table, is not
 * transactional, and no result is right or wrong because of it.
 */
#ifndef CACHEMGR_REGISTRY_H
#define CACHEMGR_REGISTRY_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "port/atomics.h"

#include "common/hashes.h"
#include "store/counters.h"
#include "validity/validity.h"

typedef int64 DefinitionId;

static inline bool
is_automatic(DefinitionId id)
{
	return id < 0;
}

/* How far a database's part of the registry has been brought up to date. */
typedef struct DatabaseIndex
{
	Oid database;
	pg_atomic_uint64 scanned;  /* one more than the catalog generation that it reflects */
	pg_atomic_uint64 retry_at; /* when to look at unfinished work again, or 0 */
	pg_atomic_uint64 version;  /* changes with its contents */
} DatabaseIndex;

typedef enum Storage
{
	STORAGE_MEMORY,
	STORAGE_MEMORY_AND_DISK,
	STORAGE_DISK,
	STORAGE_COUNT
} Storage;

/* The outcome of analysing a definition. */
typedef struct Filing
{
	Hashes probes;			   /* registry_find gives the definition for these */
	Hashes gates;			   /* registry_gate_open is true for these */
	Dependencies dependencies; /* it must be analysed again when these change */
	const char *broken;		   /* why it does not analyse, or NULL */
	bool settled;			   /* the dependencies' generations can be trusted */
	Storage storage;
} Filing;

/* What the planner knows about a definition's results before it looks for one. */
typedef struct Estimates
{
	double rows; /* negative while unknown */
	double fill_cost;
} Estimates;

/* A backend's copy of one definition's record. */
typedef struct DefinitionStatus
{
	DefinitionId id;
	Filing filing;
	int64 counters[COUNTER_COUNT];
	TimestampTz last_hit;
	TimestampTz last_fill;
	int64 saved_microseconds;
	int last_miss;
} DefinitionStatus;

/* What a pass over all definitions needs to know about each. */
typedef struct DefinitionAge
{
	DefinitionId id;
	TransactionId creator;
	TimestampTz blocked_at;
	bool outdated;
} DefinitionAge;

extern Size registry_shmem_size(void);
extern void registry_shmem_init(void);

extern DatabaseIndex *registry_database(void);

/* To bring this database's part up to date. Only the last to ask is remembered, until it is taken.
 */
extern void registry_ask_for_worker(void);
extern Oid registry_take_request(void);

/* Adds the definition or replaces its filing. `creator` is its row's writer while uncommitted. */
extern void registry_file(DefinitionId id, const char *name, const Filing *filing,
						  TransactionId creator);
extern void registry_add_unfiled(DefinitionId id, const char *name);
extern void registry_note_blocked(DefinitionId id, const char *name);
extern void registry_forget(Oid database, DefinitionId id);
extern void registry_forget_database(Oid database);

/* False means that no definition of this database was filed under the gate. Takes no lock. */
extern bool registry_gate_open(uint64 gate);

/* Adds the probe's newest `limit` definitions to `found`; returns how many it has in all. */
extern int registry_find(uint64 probe, int limit, Hashes *found);

extern DefinitionAge *registry_ages(Oid database, int *count);
extern bool registry_status(DefinitionId id, DefinitionStatus *status);
extern Storage registry_storage(DefinitionId id);
extern bool registry_has_hits(Oid database, DefinitionId id);
extern Estimates registry_estimates(DefinitionId id);
extern void registry_set_estimates(DefinitionId id, Estimates estimates);

/* Count for the definition, and log. The server's counters are the caller's to add to. */
extern void registry_count_hit(DefinitionId id, int64 saved_microseconds);
extern void registry_count_miss(DefinitionId id, Counter counter, int reason, const char *why);
extern void registry_note_miss(DefinitionId id, int reason);
extern void registry_count(Oid database, DefinitionId id, Counter counter);
extern void registry_reset_counters(void);

/* Entries that were started before this serial are not to be published. */
extern void registry_set_floor(DefinitionId id, uint64 serial);
extern uint64 registry_floor(DefinitionId id);

/* How many entries have been filled since any was hit; negative for an unknown definition. */
extern int registry_unused_fills(DefinitionId id);

/* Adds to the planner cost that misses have had since the last fill, and returns the sum. */
extern double registry_add_missed_cost(DefinitionId id, double cost);

#endif
