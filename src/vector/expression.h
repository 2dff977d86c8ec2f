/*
 * A plan's expressions, evaluated for many rows at a time.
 *
 * A kernel never raises: where it cannot be sure of a result it declines, and PostgreSQL's own
 * evaluator computes that one step, for exactly the rows that would have reached it. So results
 * and errors are PostgreSQL's, and no function that can fail sees a row that a filter removed.
 */
#ifndef CACHEMGR_VECTOR_EXPRESSION_H
#define CACHEMGR_VECTOR_EXPRESSION_H

#include "nodes/execnodes.h"

#include "vector/vector.h"

typedef struct Expression Expression;

/* A flag of a CustomScan: each of its subplans gives the same result for the same parameters. */
#define SUBPLANS_ARE_REPEATABLE 0x20000000

/* What the expressions over one source share. A Var is the source's column varattno - 1. */
typedef struct Evaluator
{
	ColumnSource *source;
	PlanState *parent; /* a CustomScan, for subplans; may be NULL */
	ExprContext *context;
	MemoryContext memory;
	MemoryContext window; /* for values that last one window */

	/* Rows may be ones that nobody will ask for, so give up rather than risk an error. */
	bool is_cautious;
	int64 rows_without_kernel;

	/* The rest is private. */
	uint64 epoch;
	int compiled;
	struct SharedExpressions *scope;
} Evaluator;

/* Lives in the current memory context. Parameters come from `parameters`. */
extern Evaluator *evaluator_create(ColumnSource *source, PlanState *parent,
								   ExprContext *parameters);

/* Forgets whatever depends on parameters. */
extern void evaluator_rescan(Evaluator *evaluator);

extern Expression *expression_compile(Evaluator *evaluator, Expr *expr);

/* The same, for a caller that looks only at which rows are null. */
extern Expression *expression_compile_nulls(Evaluator *evaluator, Expr *expr);

/*
 * For at least one row. The result lasts until any expression of the evaluator is asked for other
 * rows. NULL if a cautious evaluator gives up.
 */
extern Vector *expression_evaluate(Expression *expression, const Rows *rows);

/* The value of an expression that is the same for every row, if it is to be had without risk. */
extern bool expression_peek(Expression *expression, Datum *value, bool *null);

/* Whether the node itself calls a function that may give other results for the same arguments. */
extern bool calls_unrepeatable(Node *node);

/*
 * Whether it is hashed, and may have to be hashed again. In older minor releases, of two states for
 * such a subplan only the first to run notices that.
 */
extern bool subplan_needs_one_state(const SubPlan *subplan, const EState *estate);

/* The columns that expressions read, added to `columns`. */
extern Bitmapset *columns_read(Node *expressions, Bitmapset *columns);

#endif
