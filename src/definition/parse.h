/* From SQL text to an analysed SELECT, and back. */
#ifndef CACHEMGR_PARSE_H
#define CACHEMGR_PARSE_H

#include "nodes/params.h"
#include "nodes/parsenodes.h"

#include "definition/table.h"

#define MISSING_OWNER "its owner, role \"%s\", does not exist"

typedef struct Parsed
{
	Query *query; /* not yet rewritten */
	int nparameters;
	Oid *types;
	List *samples; /* the Consts that generalizing turned into the last parameters */
} Parsed;

/* The switch to a definition's owner, to be undone with leave_owner. An abort undoes it too. */
typedef struct OwnerSwitch
{
	Oid user;
	int security;
	int nest_level;
} OwnerSwitch;

/* As the current role and settings read it. Raises unless the text is one SELECT. */
extern Parsed parse_select(const char *sql, bool generalize);

/* As it was read when it was defined, and with its owner's rights. */
extern Parsed parse_definition(const Definition *definition, bool generalize);

/* A copy, with views expanded and the current role's row-security policies applied. */
extern Query *rewrite_select(Query *query);

/* Text that parse_definition would read as this query, under today's names. */
extern char *deparse_definition(const Definition *definition, Query *query);

/* The settings that decide how text is read, for Definition.settings. */
extern ArrayType *parse_settings(void);

extern OwnerSwitch become_owner(const Definition *definition, bool with_settings);
extern void leave_owner(OwnerSwitch saved);

/* Values for a query's parameters, from their text. */
extern ParamListInfo parameters_from_text(const Parsed *parsed, ArrayType *texts);

/* The values that were generalized away, or NULL if the text has parameters of its own. */
extern ParamListInfo sample_parameters(const Parsed *parsed);

extern void set_parameter(ParamListInfo parameters, int index, const Const *value);

#endif
