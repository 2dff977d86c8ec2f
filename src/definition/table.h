/*
 * The table of definitions. Rows are read as the catalog is: the latest committed ones and this
 * transaction's own, whatever its snapshot. Callers check who may read or change one.
 */
#ifndef CACHEMGR_TABLE_H
#define CACHEMGR_TABLE_H

#include "storage/itemptr.h"
#include "utils/array.h"

#include "store/registry.h"

#define DEFINITIONS_TABLE "cachemgr_definitions"

typedef enum DefinitionKind
{
	KIND_QUERY,
	KIND_VIEW,	 /* a query too, made by cache_table */
	KIND_TABLE,	 /* stored by pages, with whatever columns it has */
	KIND_COLUMNS /* the same, with those that the text selects */
} DefinitionKind;

static inline bool
is_table_kind(DefinitionKind kind)
{
	return kind >= KIND_TABLE;
}

typedef struct Definition
{
	DefinitionId id;
	char *name;
	char *query;
	char *owner;
	ArrayType *settings; /* name=value: how the text is to be read */
	bool generalize;
	DefinitionKind kind;
	Interval *max_staleness; /* these two are NULL unless its results may be old */
	char *for_role;
	Storage storage;
	bool by_name;
	bool lazy;
	ItemPointerData row;
} Definition;

extern const char *const storage_names[STORAGE_COUNT];

/* Invalid if the extension is not installed in this database. */
extern Oid definitions_relation(void);

/* These return NULL, or NIL, when there is none. */
extern Definition *definition_by_id(DefinitionId id);
extern Definition *definition_by_name(const char *name);
extern List *definitions_all(void); /* lists are in order of name */
extern List *definitions_by_ids(Hashes ids);
extern Hashes definition_ids(void);

/* Waits for any transaction that is adding or removing the name, then looks it up. */
extern Definition *definition_by_name_when_settled(const char *name);

extern void definition_insert(Definition *definition);

/* These two wait for nobody unless told to, and return false if another writer was first. */
extern bool definition_delete(const Definition *definition, bool wait);
extern bool definition_update(Definition *definition);

/* Whether this transaction has changed the table, so that what it sees there may not last. */
extern bool definitions_changed_here(void);

/* Invalid if no role has the name. */
extern Oid definition_owner(const Definition *definition);

/* Raises unless for_role exists, and the owner can still SET ROLE to it. */
extern void require_stale_role(const Definition *definition);

#endif
