/*
 * What all backends know for cachemgr.auto: which statements have been slow, and the texts of those
 * that are cached. Such a definition has a negative id, and no row.
 */
#ifndef CACHEMGR_AUTOMATIC_H
#define CACHEMGR_AUTOMATIC_H

#include "store/registry.h"

#define AUTOMATIC_TEXT_SIZE 1024

typedef enum Reputation
{
	REPUTATION_NONE,
	REPUTATION_SLOW,
	REPUTATION_REFUSED
} Reputation;

typedef struct Automatic
{
	DefinitionId id;
	Oid database;
	Oid role; /* the first to run it, whose text this is */
	char text[AUTOMATIC_TEXT_SIZE];
} Automatic;

extern Size automatic_shmem_size(void);
extern void automatic_shmem_init(void);

/* Only the latest of those that share a place is remembered. */
extern Reputation automatic_reputation(uint64 statement);
extern void automatic_set_reputation(uint64 statement, Reputation reputation);

extern char *automatic_name(DefinitionId id);

/* Before a fill. It may take the place of another, whose entries are then removed. */
extern void automatic_register(DefinitionId id, const char *text, int length);

/* This database's Automatics. */
extern List *automatic_all(void);

/* With their entries. */
extern void automatic_forget_database(Oid database);

#endif
