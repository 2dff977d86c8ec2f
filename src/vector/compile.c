/* From a plan's expression to a tree of steps, each with the best way that there is to run it. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "common/built_in.h"
#include "vector/kernel.h"

/* Past this many steps an evaluator leaves the rest to PostgreSQL, which bounds time and memory. */
#define MAX_STEPS 2000
#define MAX_SHARED 64

static Expression *compile(Evaluator *evaluator, Expr *expr, bool opaque);

static bool
collect_vars(Node *node, List **vars)
{
	if (node != NULL && IsA(node, Var))
		*vars = lappend(*vars, node);
	return node != NULL && expression_tree_walker(node, collect_vars, vars);
}

Bitmapset *
columns_read(Node *expressions, Bitmapset *columns)
{
	List *vars = NIL;
	ListCell *cell;

	collect_vars(expressions, &vars);
	foreach(cell, vars)
		columns = bms_add_member(columns, lfirst_node(Var, cell)->varattno - 1);
	return columns;
}

Expression *
expression_append_argument(Expression *expression, Expression *argument)
{
	int count = expression->nargs++;

	if (count == 0)
		expression->args = palloc(2 * sizeof(Expression *));
	else if ((count & (count - 1)) == 0)
		expression->args = repalloc(expression->args, 2 * count * sizeof(Expression *));
	return expression->args[count] = argument;
}

Expression *
expression_add_argument(Expression *expression, Expr *argument)
{
	return expression_append_argument(expression, compile(expression->evaluator, argument, false));
}

Expression *
expression_add_branch(Expression *expression, Expr *argument)
{
	Evaluator *evaluator = expression->evaluator;
	SharedExpressions *outer = evaluator->scope;
	SharedExpressions *inner = palloc0(sizeof(SharedExpressions));
	Expression *branch;

	/* A column is cheap, so it is evaluated for all of the rows. */
	inner->is_conditional = true;
	inner->is_twin = outer->is_twin;
	evaluator->scope = IsA(argument, Var) ? outer : inner;
	branch = expression_add_argument(expression, argument);
	evaluator->scope = outer;
	return branch;
}

char *
constant_text(const Expression *expression, int argument)
{
	Const *constant = (Const *) expression->args[argument]->source;

	return IsA(constant, Const) && !constant->constisnull &&
				   class_of(expression, argument) == CLASS_TEXT
			   ? TextDatumGetCString(constant->constvalue)
			   : NULL;
}

static bool
is_unrepeatable(Oid function, void *unused)
{
	char volatility = func_volatile(function);

	return volatility == PROVOLATILE_VOLATILE ||
		   (volatility == PROVOLATILE_STABLE && !is_built_in(function));
}

bool
calls_unrepeatable(Node *node)
{
	return IsA(node, NextValueExpr) || check_functions_in_node(node, is_unrepeatable, NULL);
}

bool
subplan_needs_one_state(const SubPlan *subplan, const EState *estate)
{
	const Plan *plan = list_nth(estate->es_plannedstmt->subplans, subplan->plan_id - 1);

	return subplan->useHashTable && !bms_is_empty(plan->extParam);
}

static bool
is_repeatable_subplan(const SubPlan *subplan, const PlanState *parent)
{
	return parent != NULL && (((CustomScan *) parent->plan)->flags & SUBPLANS_ARE_REPEATABLE) &&
		   !subplan_needs_one_state(subplan, parent->state);
}

static bool
has_unrepeatable(Node *node, PlanState *parent)
{
	return node != NULL &&
		   ((IsA(node, SubPlan) && !is_repeatable_subplan((SubPlan *) node, parent)) ||
			calls_unrepeatable(node) || expression_tree_walker(node, has_unrepeatable, parent));
}

static void
prepare_function(Expression *expression, Oid function, Oid op, Oid collation, List *args)
{
	Signature signature = {.function = function, .collation = collation};
	ListCell *cell;

	foreach(cell, args)
		expression_add_argument(expression, lfirst(cell));
	expression->is_function = true;
	expression->is_repeatable = !is_unrepeatable(function, NULL);
	if (!is_built_in(function) || !is_built_in(op) || args == NIL ||
		list_length(args) > MAX_KERNEL_ARGS)
		return;

	signature.name = OidIsValid(op) ? get_opname(op) : get_func_name(function);
	if (IsA(expression->source, ScalarArrayOpExpr))
		(void) (prepare_membership(expression, &signature) ||
				prepare_hashed_membership(expression, &signature));
	else if (!prepare_comparison(expression, &signature) &&
			 !prepare_arithmetic(expression, &signature) && !prepare_cast(expression, &signature) &&
			 !prepare_time(expression, &signature))
		prepare_text(expression, &signature);
	expression->is_step_safe = expression->is_step_safe || get_func_leakproof(function);
}

/* False if PostgreSQL has to evaluate the whole of it. */
static bool
prepare_step(Expression *expression)
{
	Expr *source = expression->source;
	FuncExpr *call = (FuncExpr *) source;
	OpExpr *operation = (OpExpr *) source;
	ScalarArrayOpExpr *membership = (ScalarArrayOpExpr *) source;

	if (IsA(source, FuncExpr))
		prepare_function(expression, call->funcid, InvalidOid, call->inputcollid, call->args);
	else if (IsA(source, OpExpr))
		prepare_function(expression, operation->opfuncid, operation->opno, operation->inputcollid,
						 operation->args);
	else if (IsA(source, ScalarArrayOpExpr))
		prepare_function(expression, membership->opfuncid, membership->opno,
						 membership->inputcollid, membership->args);
	else if (IsA(source, MinMaxExpr))
		return prepare_extreme(expression);
	else
		return prepare_logic(expression) || prepare_choice(expression);
	return true;
}

static void
prepare_opaque(Expression *expression)
{
	List *vars = NIL;
	Bitmapset *seen = NULL;
	ListCell *cell;

	collect_vars((Node *) expression->source, &vars);
	foreach(cell, vars)
		if (!bms_is_member(lfirst_node(Var, cell)->varattno, seen))
		{
			seen = bms_add_member(seen, lfirst_node(Var, cell)->varattno);
			expression_add_argument(expression, lfirst(cell));
		}
	expression->is_repeatable =
		!has_unrepeatable((Node *) expression->source, expression->evaluator->parent);
	expression->is_step_safe = IsA(expression->source, SQLValueFunction);
}

static void
sum_up_arguments(Expression *expression, bool is_steady)
{
	bool many_columns = false;

	expression->is_safe = expression->is_step_safe;
	expression->is_constant = is_steady;
	expression->lacks_kernel = expression->kernel == NULL && expression->control == NULL;
	for (int i = 0; i < expression->nargs; i++)
	{
		Expression *argument = expression->args[i];

		expression->is_safe &= argument->is_safe;
		expression->is_cheap &= argument->is_cheap;
		if (argument->is_constant)
			continue;
		expression->is_constant = false;
		expression->is_repeatable &= argument->is_repeatable;
		expression->lacks_kernel |= argument->lacks_kernel;
		many_columns |= argument->only_column == NULL ||
						(expression->only_column != NULL &&
						 expression->only_column->varattno != argument->only_column->varattno);
		expression->only_column = argument->only_column;
	}
	if (many_columns)
		expression->only_column = NULL;
}

static Expression *
find_shared(List *shared, Expr *expr)
{
	ListCell *cell;

	foreach(cell, shared)
		if (equal(((Expression *) lfirst(cell))->source, expr))
			return lfirst(cell);
	return NULL;
}

static void
prepare_operation(Expression *expression, bool opaque)
{
	Evaluator *evaluator = expression->evaluator;
	Node *source = (Node *) expression->source;
	bool is_steady = true;

	if (opaque || evaluator->compiled++ > MAX_STEPS || !prepare_step(expression))
	{
		prepare_opaque(expression);
		is_steady = !contain_volatile_functions(source) && !contain_subplans(source);
	}
	sum_up_arguments(expression, is_steady);

	/* Where every step has a kernel, numbers are quicker to compute than to look up. */
	if (expression->only_column != NULL && expression->is_repeatable &&
		!expression->scope->is_twin && !IsA(source, NullTest))
	{
		Expression *column = compile(evaluator, (Expr *) expression->only_column, false);

		if (expression->lacks_kernel ||
			(!column->result->byval && column->result->class != CLASS_NUMERIC))
			expression->column = column;
	}
}

static Expression *
compile(Evaluator *evaluator, Expr *expr, bool opaque)
{
	SharedExpressions *scope = evaluator->scope;
	Expression *expression;
	List **shared;

	check_stack_depth();
	while (IsA(expr, RelabelType) &&
		   type_class(exprType((Node *) expr)) ==
			   type_class(getBaseType(exprType((Node *) ((RelabelType *) expr)->arg))) &&
		   type_class(exprType((Node *) expr)) != CLASS_OTHER)
		expr = ((RelabelType *) expr)->arg;
	shared = IsA(expr, Var) ? &scope->columns : &scope->others;
	if ((expression = find_shared(*shared, expr)) != NULL)
		return expression;

	expression = palloc(sizeof(Expression));
	*expression = (Expression){.evaluator = evaluator,
							   .source = expr,
							   .result = vector_create(exprType((Node *) expr)),
							   .scope = scope,
							   .is_repeatable = true,
							   .is_conditional = scope->is_conditional};
	if (IsA(expr, Var))
	{
		expression->is_safe = expression->is_cheap = true;
		expression->only_column = (Var *) expr;
	}
	else if (IsA(expr, Const) || IsA(expr, Param))
	{
		/* The others may stand for a subquery that has yet to run. */
		expression->is_safe = expression->is_cheap =
			IsA(expr, Const) || ((Param *) expr)->paramkind == PARAM_EXTERN;
		expression->is_constant = true;
	}
	else
		prepare_operation(expression, opaque);

	if (IsA(expr, Var) || (expression->is_repeatable && list_length(*shared) < MAX_SHARED))
		*shared = lappend(*shared, expression);
	return expression;
}

Expression *
expression_compile(Evaluator *evaluator, Expr *expr)
{
	MemoryContext caller = MemoryContextSwitchTo(evaluator->memory);
	Expression *expression;

	if (evaluator->scope == NULL)
		evaluator->scope = palloc0(sizeof(SharedExpressions));
	/* Volatile calls have to come in the order in which they are written. */
	expression = compile(evaluator, expr, contain_volatile_functions((Node *) expr));
	MemoryContextSwitchTo(caller);
	return expression;
}

static Expression *
compile_apart(Evaluator *evaluator, Expr *expr, SharedExpressions scope)
{
	SharedExpressions *outer = evaluator->scope;
	Expression *expression;

	evaluator->scope =
		memcpy(MemoryContextAlloc(evaluator->memory, sizeof(scope)), &scope, sizeof(scope));
	expression = expression_compile(evaluator, expr);
	evaluator->scope = outer;
	return expression;
}

Expression *
expression_compile_nulls(Evaluator *evaluator, Expr *expr)
{
	Expression *expression;

	if (!IsA(expr, Var))
		return expression_compile(evaluator, expr);
	expression = compile_apart(evaluator, expr, (SharedExpressions){0});
	expression->result->wants_only_nulls = true;
	return expression;
}

Expression *
expression_compile_twin(const Expression *expression)
{
	return compile_apart(
		expression->evaluator, expression->source,
		(SharedExpressions){.is_conditional = expression->is_conditional, .is_twin = true});
}
