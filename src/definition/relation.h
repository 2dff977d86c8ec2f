/*
 * The definitions that cache_table makes. Their text selects the cached columns from the relation.
 */
#ifndef CACHEMGR_RELATION_H
#define CACHEMGR_RELATION_H

#include "definition/analysis.h"

/* `columns` are attribute numbers, or NIL for all. */
extern char *relation_query(Oid relation, List *columns);

extern Oid definition_relation(const Analysis *definition);

/* As attribute numbers of the relation, or of a partition or child of it; NIL for all. */
extern List *definition_columns(const Analysis *definition, Oid relation);

#endif
