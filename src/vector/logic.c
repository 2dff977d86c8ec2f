/* AND, OR, NOT, IS NULL and IS TRUE. */
#include "postgres.h"

#include "vector/branch.h"

/* A row is undecided until an argument is true, for OR, or false, for AND. */
VECTORIZED static bool
evaluate_junction(Expression *expression, const Rows *rows)
{
	Vector *result = expression->result;
	int64 decisive = ((BoolExpr *) expression->source)->boolop == OR_EXPR;
	int count = rows->count;
	int64 *pg_restrict undecided;
	uint8 *pg_restrict unknown = NULL;

	vector_reset(result, count);
	undecided = result_within(expression, 0, 1);
	for (int i = 0; i < count; i++)
		undecided[i] = 1;
	for (int a = 0; a < expression->nargs; a++)
	{
		Expression *argument = expression->args[a];
		Vector *truth;
		const int64 *values;
		const uint8 *nulls;

		if (a > 0 && !argument->is_cheap && mask_count(undecided, count) == 0)
			break;
		truth = a == 0 ? expression_evaluate(argument, rows)
					   : branch_evaluate(argument, rows, undecided);
		if (truth == NULL)
			return false;
		values = vector_flatten(truth)->values;
		if ((nulls = null_bytes(truth)) == NULL)
		{
			for (int i = 0; i < count; i++)
				undecided[i] &= (values[i] != 0) != decisive;
			continue;
		}
		if (unknown == NULL)
			unknown = memset(vector_own_nulls(result), false, count);
		for (int i = 0; i < count; i++)
		{
			unknown[i] |= nulls[i];
			undecided[i] &= ((values[i] != 0) != decisive) | nulls[i];
		}
	}
	if (unknown != NULL)
		for (int i = 0; i < count; i++)
			unknown[i] &= undecided[i] != 0;
	for (int i = 0; i < count; i++)
		undecided[i] ^= decisive;
	return true;
}

/* The result for an argument that is false, true and null is a bit each of the operation. */
#define IF_FALSE 1
#define IF_TRUE 2
#define IF_NULL 4
#define KEEPS_NULL 8

VECTORIZED static bool
evaluate_test(Expression *expression, const Rows *rows)
{
	Vector *argument = expression_evaluate(expression->args[0], rows);
	int64 if_false = (expression->operation & IF_FALSE) != 0;
	int64 if_true = (expression->operation & IF_TRUE) != 0;
	int64 if_null = (expression->operation & IF_NULL) != 0;
	int count = rows->count;
	const int64 *values;
	const uint8 *nulls;
	int64 *pg_restrict out;

	if (argument == NULL)
		return false;
	vector_reset(expression->result, count);
	out = result_within(expression, 0, 1);
	values = if_false != if_true ? vector_flatten(argument)->values : NULL;
	nulls = null_bytes(argument);
	for (int i = 0; i < count; i++)
		out[i] = values != NULL ? (values[i] != 0) ^ if_false : if_false;
	if (expression->operation & KEEPS_NULL)
		expression->result->nulls = argument->nulls;
	else if (nulls != NULL)
		for (int i = 0; i < count; i++)
			out[i] ^= (out[i] ^ if_null) & nulls[i];
	return true;
}

static void
prepare_test(Expression *expression, Expr *argument, int operation)
{
	if (IsA(expression->source, NullTest) && IsA(argument, Var))
		expression_append_argument(expression,
								   expression_compile_nulls(expression->evaluator, argument));
	else
		expression_add_argument(expression, argument);
	expression->operation = operation;
	expression->control = evaluate_test;
}

bool
prepare_logic(Expression *expression)
{
	static const int tests[] = {[IS_TRUE] = IF_TRUE,	[IS_NOT_TRUE] = IF_FALSE | IF_NULL,
								[IS_FALSE] = IF_FALSE,	[IS_NOT_FALSE] = IF_TRUE | IF_NULL,
								[IS_UNKNOWN] = IF_NULL, [IS_NOT_UNKNOWN] = IF_FALSE | IF_TRUE};
	Expr *source = expression->source;
	BoolExpr *junction = (BoolExpr *) source;
	NullTest *null_test = (NullTest *) source;
	ListCell *cell;

	if (IsA(source, BooleanTest))
		prepare_test(expression, ((BooleanTest *) source)->arg,
					 tests[((BooleanTest *) source)->booltesttype]);
	else if (IsA(source, NullTest) && !null_test->argisrow)
		prepare_test(expression, null_test->arg,
					 tests[null_test->nulltesttype == IS_NULL ? IS_UNKNOWN : IS_NOT_UNKNOWN]);
	else if (!IsA(source, BoolExpr))
		return false;
	else if (junction->boolop == NOT_EXPR)
		prepare_test(expression, linitial(junction->args), IF_FALSE | KEEPS_NULL);
	else
	{
		expression_add_argument(expression, linitial(junction->args));
		for_each_from(cell, junction->args, 1)
			expression_add_branch(expression, lfirst(cell));
		expression->control = evaluate_junction;
	}
	expression->is_step_safe = expression->is_cheap = true;
	return true;
}
