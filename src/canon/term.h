/*
 * The canonical form of a query: a tree of terms from which spelling has been removed.
 *
 * Equal terms give equal values on equal rows. The reverse is only aimed for: a difference that
 * the form keeps costs a hit, never a wrong result.
 *
 * A query becomes a Block. Views, simple subqueries and CTEs are merged into the block that uses
 * them, and what is left in FROM are its Sources. Every largest expression that does not depend
 * on a row, be it a literal, a parameter or a stable function, is an Input: a hole in the form
 * whose value is found for each execution.
 */
#ifndef CACHEMGR_TERM_H
#define CACHEMGR_TERM_H

#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"

typedef struct QueryBlock QueryBlock;
typedef struct Scope Scope;
typedef struct Source Source;
typedef struct Term Term;

/* Other terms have the NodeTag of their expression as their kind. */
typedef enum TermKind
{
	TERM_OPAQUE = 10000, /* not understood; equals nothing, not even itself */
	TERM_LIST,
	TERM_TEXT,
	TERM_INPUT,
	TERM_COLUMN,
	TERM_EQUAL_COLUMNS, /* columns that the filter makes identical */
	TERM_GROUPING_KEY,	/* an expression that grouping sets may replace with NULL */
	TERM_AND,
	TERM_OR,
	TERM_NOT,
	TERM_OPERATOR,
	TERM_ANY, /* a value, and an array of which any or all must compare true */
	TERM_KEY, /* of a grouping or an ordering */
	TERM_OUTPUT,
	TERM_BLOCK,
	TERM_RELATION,
	TERM_POLICY,
	TERM_SUBQUERY,
	TERM_WORK_TABLE,
	TERM_VALUES,
	TERM_OPTIONAL, /* the nullable side of an outer join, with its condition */
	TERM_FULL_JOIN
} TermKind;

/* What a term or one below it is. */
#define CONTAINS_INPUT 0x01
#define CONTAINS_PARAMETER 0x02
#define CONTAINS_AGGREGATE 0x04
#define CONTAINS_WINDOW 0x08
#define CONTAINS_SORT 0x10

/* How an input's value is written down, so that equivalent values are written alike. */
typedef enum InputForm
{
	INPUT_VALUE,
	INPUT_SET,		  /* an array whose order and repeats do not matter */
	INPUT_SET_OF_ONE, /* a scalar that stands for such an array */
} InputForm;

typedef struct Input
{
	Expr *expr;
	InputForm form;
	bool may_raise;		/* or may run code that is not PostgreSQL's */
	bool reads_session; /* or anything else that can change */
	bool shows_clock;
	Const *constant; /* the value, if it is the same for every execution */
	const char *bytes;
	int twin;	/* in a key: the first computed input with the same expression */
	int length; /* of the constant, written down */
} Input;

struct Term
{
	int kind;
	bool unordered; /* the order of `args` means nothing */
	uint8 contains;
	List *args;
	Source *source;	   /* that it is, or is a column of */
	QueryBlock *block; /* that it is, or that computes this aggregate, window or set */
	Input *input;
	Term *structure; /* how a computed input is computed */

	uint64 shape; /* hash without the values of inputs */
	uint64 hash;  /* with them; neither covers row-security policies */

	/* Where a condition came from, and the place of a block's output. */
	Node *node;
	Scope *scope;
	bool negated;
	int position;

	int nlabel;
	uint32 label[FLEXIBLE_ARRAY_MEMBER];
};

struct Source
{
	QueryBlock *block;
	Term *term;
	RangeTblEntry *rte;
	bool nullable;
	int number; /* its canonical place in the block */
	uint64 color;
	uint64 evidence;
};

/* What a range table entry became. */
typedef struct Binding
{
	Source *source;
	Scope *merged;
	bool nullable;
} Binding;

/* One Query level. Several may be merged into one block. */
struct Scope
{
	Query *query;
	Scope *parent;
	QueryBlock *block;
	Binding *bindings; /* by range table index */
	bool fenced;	   /* its conditions must run before those of the levels above */
};

/* A block's clauses, in the order in which they apply. */
typedef enum Clause
{
	CLAUSE_FROM,
	CLAUSE_WHERE,
	CLAUSE_GROUP,
	CLAUSE_HAVING,
	CLAUSE_SETS, /* set-returning functions in the select list */
	CLAUSE_DISTINCT,
	CLAUSE_SORT,
	CLAUSE_LIMIT,
	CLAUSE_OUTPUT,
	CLAUSE_COUNT
} Clause;

struct QueryBlock
{
	Term *term;
	Scope *scope; /* the outermost level */
	Term *clauses[CLAUSE_COUNT];
	Scope *owners[CLAUSE_COUNT]; /* the level that has the clause, from GROUP to LIMIT, or NULL */
	List *sources;
	List *where;   /* the conditions as written, inner levels first */
	List *having;  /* likewise */
	List *outputs; /* as written */
	List *equal_columns;
	bool groups_by_distinct; /* its GROUP BY was written as DISTINCT */
	int nesting;
	List *grouping_keys; /* expressions, while grouping sets are in force */
	QueryBlock *peer;	 /* while it is being compared */
	int depth;			 /* while it is being written */
};

extern Term *term_add(Term *parent, Term *child);

static inline Term *
term_arg(const Term *term, int index)
{
	return list_nth(term->args, index);
}

/* What labels say. */

static inline AttrNumber
column_number(const Term *column)
{
	return (AttrNumber) column->label[0];
}

static inline Oid
column_type(const Term *column)
{
	return column->label[1];
}

/* Of TERM_OPERATOR and TERM_ANY. */
static inline Oid
comparison_operator(const Term *comparison)
{
	return comparison->label[0];
}

static inline Oid
comparison_collation(const Term *comparison)
{
	return comparison->label[1];
}

/* Rather than ALL. */
static inline bool
comparison_is_any(const Term *comparison)
{
	return comparison->kind == TERM_ANY && comparison->label[2];
}

static inline Oid
cast_type(const Term *cast)
{
	return cast->label[0];
}

static inline bool
limit_has_ties(const Term *limit)
{
	return limit->label[0];
}

/* Computes the hashes from the sources' present colors, and sorts what is unordered. */
extern void term_normalize(Term *term);

/* Writes a normalized term so that only equal terms write equal bytes, and lists its inputs. */
extern void term_write(Term *term, StringInfo form, List **inputs);

/* Numbers the sources in a way that does not depend on their order in FROM. */
extern void block_number_sources(QueryBlock *block);

#endif
