/*
 * Keeps the shared registry in step with the table of definitions and with the catalog, and finds
 * definitions through it. Whichever backend first notices a change does the work for all.
 */
#ifndef CACHEMGR_INDEX_H
#define CACHEMGR_INDEX_H

#include "definition/analysis.h"

#define GATE_OF_ANY_QUERY 0
#define GATE_OF_ANY_TABLE 1
#define GATE_OF_ANY_PARTITIONS 2

typedef enum Urgency
{
	IF_DUE,	   /* for any statement: a few loads when there is nothing to do */
	IF_BEHIND, /* for the SQL functions: does not put changes off */
	ALWAYS	   /* for the views: also sweeps up after transactions that rolled back */
} Urgency;

/* Never raises or waits. */
extern void index_update(Urgency urgency);

/* For a definition that this transaction has just written. */
extern void index_add(const Definition *definition, const Analysis *analysis);

/* The few definitions that may be equal to the block, or else may contain it; likeliest first. */
extern Hashes index_equals(const QueryBlock *block);
extern Hashes index_containers(const QueryBlock *block);

/* Those that may cache this very relation as a table. */
extern Hashes index_tables(Oid relation);

/* The Definitions whose text names a relation, and those that read one, through views too. */
extern List *index_naming(Oid relation);
extern List *index_reading(List *relations);

/* Those that read one, or use its row type. */
extern List *index_mentioning(List *relations);

/* Removes the definition and its entries. False if another transaction was first. */
extern bool index_remove(const Definition *definition, bool wait);

#endif
