/*
 * Turning statements away at a glance. A definition opens a few gates, which are hashes; a query
 * that finds all of its gates shut matches no definition, and is not looked at further.
 */
#ifndef CACHEMGR_OUTLINE_H
#define CACHEMGR_OUTLINE_H

#include "canon/term.h"
#include "common/hashes.h"

typedef bool (*GateTest)(uint64 gate);

typedef enum Prospect
{
	PROSPECT_NONE,
	PROSPECT_NONE_WITHIN, /* nor for any of its subqueries */
	PROSPECT_SOME
} Prospect;

/* Whether some definition may match this level of a query. */
extern Prospect outline_prospect(Query *query, GateTest is_open);

/* Whether one may match any level of the statement. */
extern bool outline_has_prospects(Query *statement, GateTest is_open);

extern void outline_gates(const QueryBlock *definition, Hashes *gates);

#endif
