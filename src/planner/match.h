/* Finding the definitions that a statement can use: one for the whole of it, or some for parts. */
#ifndef CACHEMGR_MATCH_H
#define CACHEMGR_MATCH_H

#include "planner/containment.h"

typedef struct Match
{
	Analysis *definition;
	List *pairs;	  /* InputPairs */
	bool shows_order; /* rows come in an order of the definition's that the query did not ask for */
} Match;

typedef struct Matcher
{
	/* Set when the query is about to fill this definition, and has values for its inputs. */
	const DefinitionId *filling;

	bool is_identifying; /* a definition counts even if the current role could not use it */

	Canon *canon;	  /* of the statement, if that was needed */
	Match *whole;	  /* or else: */
	List *parts;	  /* Matches, numbered as in the rewritten statement */
	Query *rewritten; /* shares nodes with the statement */
	List *functions;  /* that the replaced parts call */
	bool incomplete;  /* some candidate could not be looked at just now */
} Matcher;

/* The statement is not changed. Returns whether anything matched. */
extern bool match_statement(Query *statement, Matcher *matcher);

/* The definition whose query is this one, with parameters in the same places; or NULL. */
extern Analysis *match_identical(const Analysis *query);

/* NULL if the definition could serve some level of the query, and otherwise why it could not. */
extern const char *match_mismatch(Query *query, Analysis *definition);

#endif
