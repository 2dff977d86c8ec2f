/*
 * Statements that differ only in their literals. Once two such have matched a definition's $n, one
 * template with parameters in the literals' places stands for all, and none is matched again.
 */
#ifndef CACHEMGR_TEMPLATE_H
#define CACHEMGR_TEMPLATE_H

#include "planner/statement.h"

/* A hash that ignores numbers and quoted strings, and changes with the definitions. */
extern uint64 statement_shape(const Query *query, const char *text);

/* The template that fits the query, held, and the query's Consts for its parameters; or NULL. */
extern Statement *template_find(Query *query, uint64 shape, List **literals);

/* Tells of a statement that matched as a whole, and that no template was found for. */
extern void template_learn(const Statement *statement, uint64 shape);

extern ParamListInfo template_parameters(List *literals);

#endif
