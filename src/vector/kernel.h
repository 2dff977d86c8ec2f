/* What the files that compile and evaluate expressions share. */
#ifndef CACHEMGR_VECTOR_KERNEL_H
#define CACHEMGR_VECTOR_KERNEL_H

#include "common/simd.h"
#include "vector/convert.h"
#include "vector/expression.h"

/*
 * For a strict function: fills the result, which has been reset and given the nulls of the flat
 * arguments. Returns false to decline.
 */
typedef bool (*Kernel)(Expression *expression, Vector **args, int count);

/* For what evaluates its own arguments. Returns false if a cautious evaluator gave up. */
typedef bool (*Control)(Expression *expression, const Rows *rows);

typedef struct Call Call;

#define MAX_KERNEL_ARGS 3

/* Equal expressions are evaluated once, but only among those that see the same rows. */
typedef struct SharedExpressions
{
	List *columns;
	List *others;
	bool is_conditional;
	bool is_twin;

	/* Results point into each other, so other rows spoil them all. */
	uint64 serial;
	uint64 turn;
} SharedExpressions;

struct Expression
{
	Evaluator *evaluator;
	Expr *source;
	int nargs;
	Expression **args;
	Vector *result;
	SharedExpressions *scope;
	uint64 evaluated_in; /* the scope's turn */

	Kernel kernel;
	Control control;
	int operation; /* these two are the kernel's */
	void *state;

	/* A width of time within which the result is the same, given the argument's bounds; or 0. */
	int64 (*granule)(Expression *expression, int64 min, int64 max);

	bool is_function;  /* `args` are its arguments, rather than the columns that it reads */
	bool is_light;	   /* this step takes hardly longer than looking its result up */
	bool is_step_safe; /* this step cannot raise */

	/* Of the whole subtree. */
	bool is_safe;
	bool is_cheap; /* it is safe, and not worth selecting rows for */
	bool is_constant;
	bool is_repeatable; /* the same inputs give the same result */
	bool lacks_kernel;
	Var *only_column;

	/* Of a constant. */
	bool is_conditional;
	uint64 value_epoch;
	Datum value;
	bool is_null;

	Call *call;
	struct Branch *branch;

	/* If results are looked up by the only column: that, and a copy that computes the new ones. */
	Expression *column;
	Expression *twin;
	struct Memo *memo;
};

/* A built-in function or operator, as the kernels look for theirs. */
typedef struct Signature
{
	const char *name;
	Oid function;
	Oid collation;
} Signature;

static inline bool
is_named(const Signature *signature, const char *name)
{
	return strcmp(signature->name, name) == 0;
}

static inline TypeClass
class_of(const Expression *expression, int argument)
{
	return expression->args[argument]->result->class;
}

static inline Oid
type_of(const Expression *expression, int argument)
{
	return expression->args[argument]->result->type;
}

/* Each gives the expression a kernel and returns true, if it has one for it. */
extern bool prepare_comparison(Expression *expression, const Signature *signature);
extern bool prepare_membership(Expression *expression, const Signature *signature);
extern bool prepare_arithmetic(Expression *expression, const Signature *signature);
extern bool prepare_cast(Expression *expression, const Signature *signature);
extern bool prepare_hashed_membership(Expression *expression, const Signature *signature);
extern bool prepare_substring(Expression *expression, const Signature *signature);
extern bool prepare_text(Expression *expression, const Signature *signature);
extern bool prepare_time(Expression *expression, const Signature *signature);

/* These also compile the arguments. */
extern bool prepare_logic(Expression *expression);
extern bool prepare_extreme(Expression *expression);
extern bool prepare_choice(Expression *expression);

extern Expression *expression_append_argument(Expression *expression, Expression *argument);
extern Expression *expression_add_argument(Expression *expression, Expr *argument);

extern Expression *expression_compile_twin(const Expression *expression);

/* An argument that only some rows reach. */
extern Expression *expression_add_branch(Expression *expression, Expr *argument);

/* For a comparison with a constant: sets a bit for each row that passes. May decline. */
extern bool compare_into_bits(Expression *expression, const Rows *rows, uint64 *bits);

/* The text of a Const argument, or NULL. */
extern char *constant_text(const Expression *expression, int argument);

/* Evaluates the arguments, then tries the kernel, then PostgreSQL's function. As a Control. */
extern bool expression_run_function(Expression *expression, const Rows *rows);

/* A date or timestamp as the other type sees it, if comparing with that gives the same results. */
extern bool time_convert_comparand(int64 *value, Oid from, Oid to);

static inline int64 *
result_within(Expression *expression, int64 min, int64 max)
{
	expression->result->min = min;
	expression->result->max = max;
	expression->result->is_tight = false;
	return vector_own_values(expression->result);
}

#endif
