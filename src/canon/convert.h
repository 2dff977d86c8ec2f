/* What the files that build the canonical form share. */
#ifndef CACHEMGR_CONVERT_H
#define CACHEMGR_CONVERT_H

#include "access/transam.h"
#include "catalog/pg_type.h"

#include "canon/canon.h"
#include "common/built_in.h"

/* term.c */
extern Term *term_make(Canon *canon, int kind, const uint32 *label, int nlabel);
#define TERM(canon, kind, ...) \
	term_make(canon, kind, (const uint32[]){__VA_ARGS__}, lengthof(((const uint32[]){__VA_ARGS__})))
extern Term *term_list(Canon *canon, int kind, bool unordered);
extern Term *term_text(Canon *canon, const char *text);
extern Term *term_names(Canon *canon, List *names);
extern Term *term_oids(Canon *canon, List *oids);

/* canon.c. Notes the reason, and returns a term that equals nothing. */
extern Term *refuse(Canon *canon, const char *format, ...) pg_attribute_printf(2, 3);
extern bool over_limit(Canon *canon);

/* expression.c */
extern Term *convert(Canon *canon, Node *node, Scope *scope);
extern Term *convert_node(Canon *canon, Node *node, Scope *scope);
extern Term *convert_each(Canon *canon, Term *parent, List *nodes, Scope *scope);
extern Term *convert_list(Canon *canon, List *nodes, Scope *scope);
extern Term *convert_keys(Canon *canon, List *clauses, List *targets, Scope *scope, bool ordering);

/* json.c. The first refuses any other kind of node, and the second ignores XMLTABLE. */
extern Term *convert_sql_json(Canon *canon, Node *node, Scope *scope);
extern void add_json_table(Canon *canon, Term *term, TableFunc *table, Scope *scope);

/* column.c */
extern Term *convert_column(Canon *canon, Var *var, Scope *scope);
extern Term *mark_grouping_key(Canon *canon, Term *term, Node *node, Scope *scope);
extern void find_equal_columns(Canon *canon, QueryBlock *block);

/* condition.c */
extern Term *convert_logic(Canon *canon, Node *node, Scope *scope);
extern Term *convert_operator(Canon *canon, OpExpr *call, Scope *scope);
extern void add_conditions(Canon *canon, Term *conjunction, Node *quals, Scope *scope);

/* input.c */
extern Term *convert_input(Canon *canon, Node *node, Scope *scope);
extern void input_set_form(Term *term, InputForm form, bool integer);

/* block.c */
extern QueryBlock *convert_block(Canon *canon, Query *query, Scope *parent);
extern Scope *scope_make(Query *query, Scope *parent, QueryBlock *block);
extern bool is_simple_query(const Query *query);

/* The place in GROUP BY of the key that has this reference. */
extern int key_position(const Query *query, Index reference);

/* from.c */
extern void convert_from(Canon *canon, Scope *scope);

/* The level for a view, subquery or CTE whose select list can stand in for its columns, or NULL. */
extern Scope *mergeable_level(Scope *scope, RangeTblEntry *rte);

/* relations.c */
extern const char *family_refusal(Canon *canon, const RangeTblEntry *rte);
extern void note_virtual_columns(Canon *canon, Oid relation);

/* functions.c */
extern void note_function(Canon *canon, Oid oid, Oid result, bool record_known);

/* The same for a function that the query calls itself, and so needs the right to. */
extern void note_call(Canon *canon, Oid function, Oid result, bool record_known);

/* A key that leaves the time out also lacks whatever the functions of it have read. */
extern bool note_calls_on_clock(Node *node, Canon *canon);
extern void note_aggregate(Canon *canon, Oid aggregate);
extern void note_operator(Canon *canon, Oid op);
extern bool is_text_search_function(Oid function);
extern bool parses_json_into_record(Oid function);

/* types.c */
extern void note_type(Canon *canon, Oid type);
extern void note_parsing(Canon *canon, Oid type);
extern void note_domain_checks(Canon *canon, Oid domain);
extern void note_result_type(Canon *canon, Oid type);
extern void finish_printing(Canon *canon);

static inline bool
is_integer_type(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

#endif
