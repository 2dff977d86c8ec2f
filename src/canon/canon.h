/*
 * Turns a rewritten SELECT into its canonical form, or says why its result cannot be kept exact.
 * The Query is not changed and must outlive the form, which lives in the current memory context.
 */
#ifndef CACHEMGR_CANON_H
#define CACHEMGR_CANON_H

#include "canon/session.h"
#include "canon/term.h"

/* Past these a query is refused. Views and CTEs count each time that they are used. */
#define CANON_MAX_DEPTH 1000
#define CANON_MAX_QUERY_DEPTH 100
#define CANON_MAX_TERMS 100000

/* What a result depends on, beyond its inputs and its relations' rows. */
typedef struct Exposure
{
	SessionParts session;
	bool code; /* functions, casts or text search objects that a user can replace */
	bool enums;
	bool prints; /* it turns values into text */
	bool prints_json;
	bool varies; /* within an input: it cannot be computed ahead */
} Exposure;

typedef struct Canon
{
	QueryBlock *root;
	const char *refusal;   /* the first reason found, or NULL */
	const char *untracked; /* the same, of the reasons that max_staleness forgives */
	bool has_untracked_calls;

	Exposure exposure;
	List *functions;		 /* whose EXECUTE privilege the query needs */
	List *trusted_functions; /* that may do anything with their caller's rights */
	List *row_types;		 /* relations whose definition matters */
	List *domains;			 /* whose constraints are checked */
	List *types;			 /* all met so far */
	SessionParts printing;	 /* what their text depends on */
	Oid unprintable;		 /* one whose text depends on more than that */

	/* The state of the conversion. */
	int terms;
	int depth;
	int query_depth;
	int nesting; /* of blocks */
	bool in_input;
	bool in_constraint;
	bool keep_nullable_subqueries;
	bool needs_nullable_subqueries;
	List *recursive_ctes;
	Node *record_columns_known; /* a call whose record has a column definition list */
} Canon;

extern Canon *canon_build(Query *query);

/* The normalized term for an expression of one of the root block's levels. */
extern Term *canon_expression(Canon *canon, Node *expression, Scope *scope);

/* Follows a column of a merged level or of a join to the expression behind it. */
extern Node *canon_resolve(Node *expression, Scope **scope);

/* The level that a Var belongs to, or NULL if that is outside the root. */
extern Scope *canon_level(Scope *scope, Index levels_up);

/* Whether one of these SortGroupClauses, or WindowClauses, refers to the target. */
extern bool is_key_of(const TargetEntry *target, List *clauses);
extern bool is_window_key(const TargetEntry *target, List *windows);

/* A sublink's query, less the select list of a plain EXISTS, which PostgreSQL never computes. */
extern Query *sublink_query(const SubLink *link);

extern bool is_zero_offset(Node *offset);
extern WindowClause *window_of(const WindowFunc *call, const Query *query);

/* Whether a condition of `owner`, which has the same FROM, equates columns that the block does. */
extern bool is_equated_in(QueryBlock *block, Term *condition, QueryBlock *owner);

/* Whether values that are equal under the type's default operator are also identical. */
extern bool equal_means_identical(Oid type, Oid collation);

/* False for built-in functions and those in C, which only a superuser can install. */
extern bool is_user_code(Oid oid);

/* Whether it is a user's function that belongs to the current role or to a superuser. */
extern bool is_own_function(Oid oid);

/* Not counting partitions. */
extern bool has_inheritance_children(const RangeTblEntry *rte);

/* NULL, or why results that read this relation cannot be tracked. */
extern const char *relation_refusal(Oid relation);

/* The same, but a foreign table is no refusal: it only sets `*untracked`, unless that is set. */
extern const char *relation_refusal_unless_foreign(Oid relation, const char **untracked);

#endif
