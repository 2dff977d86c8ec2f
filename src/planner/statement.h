/*
 * A statement that matched: its Query, and what it matched. A backend remembers recent ones, so
 * that a repeated statement costs one comparison of trees instead of a match.
 */
#ifndef CACHEMGR_STATEMENT_H
#define CACHEMGR_STATEMENT_H

#include "planner/match.h"

typedef struct Statement
{
	ShelfItem item;
	Query *query;
	List *range_table; /* the relations of all its levels */
	List *functions;
	bool has_subqueries;
	bool has_literal_twin; /* some definition may be this statement with other literals */

	/* A match of the whole, with the statement's own key. */
	Match whole;
	QueryKey *key;

	/* Or Matches of parts, and the statement written over them. */
	List *parts;
	Query *rewritten;
	bool was_served; /* its last execution read their entries */

	struct PlannedStmt *stub; /* see stub.h */
	bool inherits;			  /* the stub may list relations that the query does not */

	/* What it was matched under. */
	Oid role;
	uint64 index_version;
	Dependencies catalog;
	LocalTick made;
} Statement;

/* These return NULL if nothing matches. The current memory context holds the result. */
extern Statement *statement_match(Query *query);

/* The same through what is remembered, and trying the parameters' values as literals too. */
extern Statement *statement_for(Query *query, const char *text, ParamListInfo parameters);

/* Only what is remembered. */
extern Statement *statement_recall(Query *query, const char *text);

/* The parts of a query that is about to fill a definition, other than that definition. */
extern Statement *statement_for_fill(Query *query, DefinitionId filling);

extern bool statement_is_current(const Statement *statement);
extern int statement_shelf_capacity(void);

#endif
