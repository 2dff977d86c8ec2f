/*
 * A cached table is one entry that says how it is stored, and one more for each range of its heap
 * pages. Ranges are filled, replaced and evicted one by one, and no write invalidates one: a
 * reader takes the pages that are still good from its batches, and the others from the heap.
 */
#ifndef CACHEMGR_CACHED_TABLE_H
#define CACHEMGR_CACHED_TABLE_H

#include "columnar/batch.h"
#include "compat.h"
#include "scan/heap_page.h"
#include "scan/outcome.h"
#include "store/store.h"
#include "validity/pages.h"

/* The `extra` of an ENTRY_TABLE. */
typedef struct TableLayout
{
	Oid relation;
	RelFileLocator file;
	int batch_size; /* as it was set */
	bool compress;
	int pages_per_range;
	AttrNumber columns[FLEXIBLE_ARRAY_MEMBER]; /* ascending; as many as the entry has */
} TableLayout;

/* What the processes of one scan share. */
typedef struct TableView
{
	Entry *entry; /* NULL if there is only the heap */
	TableClock clock;
	BlockNumber pages;
	bool is_new; /* this scan made the entry, and so is the one to fill it */
} TableView;

/* One process's use of a table under one snapshot. Lives in the memory context that opened it. */
typedef struct CachedTable
{
	Relation relation;
	Snapshot snapshot;
	TableView view;
	Pin *pin;
	MemoryContext context;

	bool may_fill;
	bool is_requested; /* by a user, rather than for a reader's own use */
	enum
	{
		LOG_UNREAD,
		LOG_CAUGHT_UP,
		LOG_UNUSABLE
	} log;
	PageReader *reader;
	BatchBuilder *builder;
} CachedTable;

static inline const TableLayout *
layout_of(const Entry *table)
{
	return table->extra;
}

/* Only the heap, until it is given a view with an entry. */
extern CachedTable *cached_table_create(Relation relation, Snapshot snapshot);

typedef enum TableIntent
{
	TABLE_LOOK,	  /* makes no entry */
	TABLE_READ,	  /* makes one if there is none */
	TABLE_REFRESH /* also if the settings have changed */
} TableIntent;

/* Finds the entry, for these columns or with NIL for all, and says how that went. */
extern Outcome cached_table_open(CachedTable *table, DefinitionId definition, List *columns,
								 TableIntent intent);

/* Where a column is in the batches, or -1. */
extern int cached_table_column(const Entry *table, AttrNumber column);

/* For the columns that the entry has. */
extern PageReader *cached_table_reader(CachedTable *table);

/* Changes with the table's rows, which the entry itself does not depend on. */
extern uint64 cached_table_generation(const Entry *table);

#endif
