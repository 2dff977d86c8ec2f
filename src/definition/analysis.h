/* A definition in canonical form, as the current role would run it, and each backend's copies. */
#ifndef CACHEMGR_ANALYSIS_H
#define CACHEMGR_ANALYSIS_H

#include "canon/key.h"
#include "common/shelf.h"
#include "definition/expand.h"
#include "definition/parse.h"

typedef struct Analysis
{
	ShelfItem item;
	DefinitionId id;
	char *name;
	DefinitionKind kind;
	Oid owner;
	Oid reader;
	int64 staleness;   /* in microseconds, or 0 */
	bool may_be_stale; /* for this reader */
	Parsed parsed;
	Query *query;  /* rewritten */
	bool expanded; /* it had set-returning SQL functions */
	Canon *canon;
	QueryKey *key; /* NULL if it is refused, or is of a table; then `canon` has no root either */
	List *range_table; /* every relation that it reads, views included */
	Dependencies catalog;
	LocalTick made;
} Analysis;

/* The current memory context holds the result of each of these. */
extern Analysis *analyse_text(const char *sql, bool generalize);
extern Analysis *analyse_new(const Definition *definition); /* as the current role reads it */
extern Analysis *analyse_definition(const Definition *definition);

/*
 * From this backend's copies if it can. Never raises or waits. NULL if the definition is not
 * visible or does not analyse, or, with `*blocked` set, if it cannot be looked at just now.
 */
extern Analysis *analysis_for_reader(DefinitionId id, bool *blocked);

/* Called before any function is executed. Raises if an analysis would run a user's code. */
extern void analysis_check_call(Oid function);

extern bool analysis_is_current(const Analysis *analysis);

/* What must stand still for the canonical form to stay true. */
extern void depend_on_query_catalog(Dependencies *catalog, List *range_table, const Canon *canon);

#endif
