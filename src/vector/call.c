#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "vector/call.h"
#include "vector/memo.h"

/* An expression whose inputs have become the columns of a slot. */
struct Call
{
	Expression *expression;
	int ninputs;
	Expression **inputs;
	ExprState *state;
	TupleTableSlot *slot;
	Memo *memo;
};

static Node *
input_var(int number, Node *like)
{
	return (Node *) makeVar(INNER_VAR, (AttrNumber) (number + 1), exprType(like), exprTypmod(like),
							exprCollation(like), 0);
}

static Node *
replace_columns(Node *node, Call *call)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, replace_columns, call);
	for (int i = 0;; i++)
		if (((Var *) call->inputs[i]->source)->varattno == ((Var *) node)->varattno)
			return input_var(i, node);
}

static List **
arguments_of(Node *node)
{
	return IsA(node, FuncExpr)			  ? &((FuncExpr *) node)->args
		   : IsA(node, OpExpr)			  ? &((OpExpr *) node)->args
		   : IsA(node, ScalarArrayOpExpr) ? &((ScalarArrayOpExpr *) node)->args
										  : NULL;
}

/* Consts stay where they are, since functions prepare themselves for those. */
static Node *
replace_arguments(Node *source, TupleDesc inputs)
{
	Node *copy = copyObject(source);
	ListCell *cell;

	foreach(cell, *arguments_of(copy))
	{
		int number = foreach_current_index(cell);

		TupleDescAttr(inputs, number)->atttypid = exprType(lfirst(cell));
		if (!IsA(lfirst(cell), Const))
			lfirst(cell) = input_var(number, lfirst(cell));
	}
	return copy;
}

static Call *
call_create(Expression *expression, int ninputs, Expression **inputs, bool of_arguments)
{
	Evaluator *evaluator = expression->evaluator;
	Node *source = (Node *) expression->source;
	/* The parent keeps a list of its subplans' states. */
	MemoryContext caller = MemoryContextSwitchTo(
		contain_subplans(source) ? evaluator->context->ecxt_per_query_memory : evaluator->memory);
	TupleDesc row = CreateTemplateTupleDesc(ninputs);
	Call *call = palloc(sizeof(Call));

	*call = (Call){expression, ninputs, inputs};
	for (int i = 0; i < ninputs; i++)
		TupleDescInitEntry(row, (AttrNumber) (i + 1), NULL, exprType((Node *) inputs[i]->source),
						   -1, 0);
	source = of_arguments ? replace_arguments(source, row) : replace_columns(source, call);
	call->state = ExecInitExpr((Expr *) source, evaluator->parent);
	call->slot = ExecStoreVirtualTuple(MakeSingleTupleTableSlot(row, &TTSOpsVirtual));
	MemoryContextSwitchTo(caller);
	return call;
}

/* The result lasts until the next. */
static Datum
call_row(Call *call, int row, bool *null)
{
	ExprContext *context = call->expression->evaluator->context;
	MemoryContext caller;
	Datum value;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(context);
	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	for (int i = 0; i < call->ninputs; i++)
	{
		Expression *input = call->inputs[i];
		bool is_null = input->is_constant ? input->is_null : vector_is_null(input->result, row);

		call->slot->tts_isnull[i] = is_null;
		call->slot->tts_values[i] = is_null				 ? 0
									: input->is_constant ? input->value
														 : vector_datum(input->result, row);
	}
	context->ecxt_innertuple = call->slot;
	value = ExecEvalExpr(call->state, context, null);
	MemoryContextSwitchTo(caller);
	return value;
}

Datum
call_constant(Expression *expression, bool *null)
{
	if (expression->call == NULL)
		expression->call = call_create(expression, 0, NULL, false);
	return call_row(expression->call, 0, null);
}

static bool
look_up(Call *call, Vector *input, int64 granule, int count)
{
	Expression *expression = call->expression;
	uint16 missing[WINDOW_ROWS];
	int nmissing;

	if (call->memo == NULL)
		call->memo = memo_create(expression->result, expression->evaluator->memory);
	nmissing = memo_begin(call->memo, input, granule, expression->evaluator->epoch, count,
						  expression->result, missing);
	for (int i = 0; i < nmissing; i++)
	{
		bool null;
		Datum value = call_row(call, missing[i], &null);

		memo_put(call->memo, missing[i], value, null);
	}
	if (nmissing >= 0)
		memo_finish(call->memo, expression->result);
	return nmissing >= 0;
}

/* NULL unless the step is a repeatable function of just one. */
static Vector *
only_varying(Expression *expression)
{
	Vector *found = NULL;

	for (int i = 0; i < expression->nargs; i++)
	{
		if (expression->args[i]->is_constant)
			continue;
		if (found != NULL || !expression->is_repeatable)
			return NULL;
		found = expression->args[i]->result;
	}
	return found;
}

static inline bool
repeats_previous(const Vector *input, int row)
{
	return row > 0 && input->values[row] == input->values[row - 1] &&
		   vector_is_null(input, row) == vector_is_null(input, row - 1) &&
		   vector_display_scale(input, row) == vector_display_scale(input, row - 1);
}

static void
call_each_row(Expression *expression, Vector *varying, int count)
{
	Vector *result = expression->result;
	Datum value = 0;
	bool null = true;

	vector_reset_for_put(result, count);
	for (int row = 0; row < count; row++)
	{
		if (varying == NULL || !repeats_previous(varying, row))
		{
			value = call_row(expression->call, row, &null);
			if (!null && !result->byval)
				value = datumCopy(value, false, result->typlen);
			expression->evaluator->rows_without_kernel++;
		}
		vector_put(result, row, value, null);
	}
}

static inline void
prepare_step(Expression *expression)
{
	if (expression->call == NULL)
		expression->call =
			call_create(expression, expression->nargs, expression->args, expression->is_function);
}

Datum
call_one_row(Expression *expression, int row)
{
	bool null;

	prepare_step(expression);
	return datumCopy(call_row(expression->call, row, &null), expression->result->byval,
					 expression->result->typlen);
}

void
call_step(Expression *expression, int count)
{
	Vector *varying = only_varying(expression);
	int64 granule = 0;

	prepare_step(expression);
	if (varying != NULL && expression->granule != NULL)
	{
		if (vector_flatten(varying)->min == PG_INT64_MIN || varying->max == PG_INT64_MAX)
			vector_tighten(varying);
		granule = expression->granule(expression, varying->min, varying->max);
	}
	/* A twin's rows are distinct already. */
	if (varying == NULL || expression->scope->is_twin ||
		!look_up(expression->call, varying, Max(granule, 1), count))
		call_each_row(expression, varying != NULL ? vector_flatten(varying) : NULL, count);
}
