/* Running a compiled expression: by looking its results up, by a kernel, or row by row. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "vector/call.h"
#include "vector/memo.h"

/* With a larger dictionary, kernels are as quick on the rows. */
#define SMALL_DICTIONARY 4096

Evaluator *
evaluator_create(ColumnSource *source, PlanState *parent, ExprContext *parameters)
{
	Evaluator *evaluator = palloc(sizeof(Evaluator));

	*evaluator = (Evaluator){.source = source,
							 .parent = parent,
							 .context = CreateStandaloneExprContext(),
							 .memory = CurrentMemoryContext,
							 .window = AllocSetContextCreate(
								 CurrentMemoryContext, "cachemgr window", ALLOCSET_DEFAULT_SIZES),
							 .epoch = 1};
	evaluator->context->ecxt_param_exec_vals = parameters->ecxt_param_exec_vals;
	evaluator->context->ecxt_param_list_info = parameters->ecxt_param_list_info;
	evaluator->context->ecxt_per_query_memory = parameters->ecxt_per_query_memory;
	evaluator->context->ecxt_estate = parameters->ecxt_estate;
	return evaluator;
}

void
evaluator_rescan(Evaluator *evaluator)
{
	evaluator->epoch++;
}

static void
compute_constant(Expression *expression)
{
	Evaluator *evaluator = expression->evaluator;
	Vector *result = expression->result;

	if (IsA(expression->source, Const))
	{
		expression->value = ((Const *) expression->source)->constvalue;
		expression->is_null = ((Const *) expression->source)->constisnull;
	}
	else
	{
		Datum value = call_constant(expression, &expression->is_null);
		MemoryContext caller = MemoryContextSwitchTo(evaluator->memory);

		if (!result->byval && expression->value != 0)
			pfree(DatumGetPointer(expression->value));
		expression->value =
			expression->is_null ? 0 : datumCopy(value, result->byval, result->typlen);
		MemoryContextSwitchTo(caller);
	}
	expression->value_epoch = evaluator->epoch;
	result->count = 0;
}

static bool
has_been_computed(const Expression *expression)
{
	const Param *parameter = (const Param *) expression->source;

	return IsA(parameter, Param) && parameter->paramkind == PARAM_EXEC &&
		   expression->evaluator->context->ecxt_param_exec_vals[parameter->paramid].execPlan ==
			   NULL;
}

static bool
settle_constant(Expression *expression, bool may_raise)
{
	if (expression->value_epoch == expression->evaluator->epoch)
		return true;
	if (!may_raise && !expression->is_safe && !has_been_computed(expression))
		return false;
	compute_constant(expression);
	return true;
}

bool
expression_peek(Expression *expression, Datum *value, bool *null)
{
	if (!expression->is_constant || !settle_constant(expression, false))
		return false;
	*value = expression->value;
	*null = expression->is_null;
	return true;
}

static Vector *
evaluate_constant(Expression *expression, int count)
{
	Vector *result = expression->result;
	int64 integer;
	int scale;

	/* Whichever row is asked for first would have computed one that every row reaches. */
	if (!settle_constant(expression,
						 !expression->evaluator->is_cautious || !expression->is_conditional))
		return NULL;
	if (result->count >= count)
		return result;
	if (result->class == CLASS_NUMERIC && !expression->is_null &&
		decimal_from_numeric((const char *) varlena_of(expression->value), &integer, &scale))
	{
		vector_fill(result, integer, false, count);
		result->scale = scale;
	}
	else
		vector_fill(result, expression->value, expression->is_null, count);
	return result;
}

static bool
compute_missing(Expression *expression, const Rows *rows, const uint16 *missing, int count)
{
	int64 rows_without_kernel = expression->evaluator->rows_without_kernel;
	uint16 positions[WINDOW_ROWS];
	Rows firsts = rows_make(count, positions);
	Vector *results;

	for (int i = 0; i < count; i++)
		positions[i] = rows_position(rows, missing[i]);
	if (expression->twin == NULL)
		expression->twin = expression_compile_twin(expression);
	if ((results = expression_evaluate(expression->twin, &firsts)) == NULL)
		return false;
	for (int i = 0; i < count; i++)
		memo_put(expression->memo, missing[i],
				 vector_is_null(results, i) ? 0 : vector_datum(results, i),
				 vector_is_null(results, i));
	expression->evaluator->rows_without_kernel = rows_without_kernel;
	return true;
}

static pg_noinline bool
look_up_whole(Expression *expression, const Rows *rows)
{
	Evaluator *evaluator = expression->evaluator;
	Vector *column = expression_evaluate(expression->column, rows);
	uint16 missing[WINDOW_ROWS];
	int count;

	if (!expression->lacks_kernel &&
		(column->dictionary == NULL ||
		 column->dictionary->count > SMALL_DICTIONARY / (expression->is_light ? 16 : 1)))
		return false;
	if (expression->memo == NULL)
		expression->memo = memo_create(expression->result, evaluator->memory);
	count = memo_begin(expression->memo, column, 1, evaluator->epoch, rows->count,
					   expression->result, missing);
	if (count > 0 && !compute_missing(expression, rows, missing, count))
	{
		memo_abandon(expression->memo);
		return false;
	}
	if (count >= 0)
		memo_finish(expression->memo, expression->result);
	return count >= 0;
}

static bool
run_kernel(Expression *expression, int count)
{
	Vector *args[MAX_KERNEL_ARGS];

	vector_reset(expression->result, count);
	for (int i = 0; i < expression->nargs; i++)
	{
		args[i] = vector_flatten(expression->args[i]->result);
		vector_add_nulls(expression->result, args[i]->nulls);
		if (expression->args[i]->is_constant && expression->args[i]->is_null &&
			!IsA(expression->source, ScalarArrayOpExpr))
		{
			vector_fill(expression->result, 0, true, count);
			return true;
		}
	}
	return expression->kernel(expression, args, count);
}

bool
expression_run_function(Expression *expression, const Rows *rows)
{
	for (int i = 0; i < expression->nargs; i++)
		if (expression_evaluate(expression->args[i], rows) == NULL)
			return false;
	if (expression->kernel != NULL && run_kernel(expression, rows->count))
		return true;
	if (expression->evaluator->is_cautious && !expression->is_step_safe)
		return false;
	call_step(expression, rows->count);
	return true;
}

Vector *
expression_evaluate(Expression *expression, const Rows *rows)
{
	Evaluator *evaluator = expression->evaluator;
	SharedExpressions *scope = expression->scope;
	MemoryContext caller;
	bool done = true;

	if (expression->is_constant)
		return evaluate_constant(expression, rows->count);
	scope->turn += scope->serial != rows->serial;
	scope->serial = rows->serial;
	if (expression->evaluated_in == scope->turn)
		return expression->result;

	caller = MemoryContextSwitchTo(evaluator->window);
	if (IsA(expression->source, Var))
		evaluator->source->load(evaluator->source, ((Var *) expression->source)->varattno - 1, rows,
								expression->result);
	else
	{
		check_stack_depth();
		done =
			(expression->column != NULL && look_up_whole(expression, rows)) ||
			(expression->control ? expression->control : expression_run_function)(expression, rows);
	}
	MemoryContextSwitchTo(caller);
	expression->evaluated_in = done ? scope->turn : 0;
	return done ? expression->result : NULL;
}
