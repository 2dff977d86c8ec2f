#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "canon/input.h"
#include "common/built_in.h"
#include "planner/bindings.h"

static Expr *
value_of(const Input *input)
{
	return input->constant ? (Expr *) input->constant : input->expr;
}

static Node *
array_of_one(Node *element)
{
	ArrayExpr *array = makeNode(ArrayExpr);

	array->element_typeid = exprType(element);
	array->array_typeid = get_array_type(array->element_typeid);
	array->array_collid = exprCollation(element);
	array->elements = list_make1(element);
	array->location = -1;
	return OidIsValid(array->array_typeid) ? (Node *) array : NULL;
}

static void
bind_one(Node **bound, Node *defined, Node *given)
{
	Param *parameter = as_parameter(defined);

	if (parameter == NULL || given == NULL || bound[parameter->paramid - 1] != NULL)
		return;
	/* A cast from or to a user's type would run the definer's code as the reader. */
	if (parameter->paramtype == exprType(given) ||
		(is_built_in(parameter->paramtype) && is_built_in(exprType(given))))
		bound[parameter->paramid - 1] =
			coerce_to_target_type(NULL, given, exprType(given), parameter->paramtype, -1,
								  COERCION_EXPLICIT, COERCE_IMPLICIT_CAST, -1);
}

/* `IN ($1, $2)` takes any list that is no longer; its last value is repeated. */
static void
bind_list(Node **bound, List *defined, const Input *given)
{
	Node *list = strip_implicit_coercions((Node *) given->expr);
	List *values = given->form == INPUT_SET_OF_ONE ? list_make1(given->expr)
				   : IsA(list, ArrayExpr)		   ? ((ArrayExpr *) list)->elements
												   : NIL;

	if (values != NIL && list_length(values) <= list_length(defined))
		for (int i = 0; i < list_length(defined); i++)
			bind_one(bound, list_nth(defined, i),
					 list_nth(values, Min(i, list_length(values) - 1)));
}

/* An expression for each parameter, or NULL if one has none. */
static Node **
bound_expressions(const Analysis *definition, List *pairs)
{
	Node **bound = palloc0(definition->parsed.nparameters * sizeof(Node *));
	ListCell *cell;

	foreach(cell, pairs)
	{
		InputPair *pair = lfirst(cell);
		Node *defined = strip_implicit_coercions((Node *) pair->defined->expr);
		Node *given = (Node *) value_of(pair->given);

		if (IsA(defined, ArrayExpr))
			bind_list(bound, ((ArrayExpr *) defined)->elements, pair->given);
		else if (pair->defined->form == pair->given->form)
			bind_one(bound, defined, given);
		else if (pair->defined->form == INPUT_SET)
			bind_one(bound, defined, array_of_one(given));
	}
	for (int i = 0; i < definition->parsed.nparameters; i++)
		if (bound[i] == NULL)
			return NULL;
	return bound;
}

bool
bindings_complete(const Analysis *definition, List *pairs)
{
	return bound_expressions(definition, pairs) != NULL;
}

List *
bindings_copy(List *pairs)
{
	List *copies = NIL;
	ListCell *cell;

	foreach(cell, pairs)
	{
		const InputPair *pair = lfirst(cell);
		InputPair *copy = palloc(sizeof(InputPair));

		*copy = (InputPair){pair->defined, palloc(sizeof(Input))};
		*copy->given = (Input){.expr = copyObject(pair->given->expr),
							   .form = pair->given->form,
							   .constant = copyObject(pair->given->constant)};
		copies = lappend(copies, copy);
	}
	return copies;
}

bool
bindings_may_raise(const Analysis *definition, List *pairs)
{
	Node **bound = bound_expressions(definition, pairs);
	bool may_raise = false;
	ListCell *cell;

	for (int i = 0; bound != NULL && i < definition->parsed.nparameters; i++)
		may_raise |= expression_may_raise(bound[i]);
	foreach(cell, pairs)
		may_raise |= ((InputPair *) lfirst(cell))->defined->may_raise ||
					 expression_may_raise((Node *) value_of(((InputPair *) lfirst(cell))->given));
	return may_raise;
}

static bool
write_input(const Input *input, ParamListInfo parameters, StringInfo out)
{
	Const *value = expression_value(value_of(input), parameters);

	initStringInfo(out);
	if (value != NULL)
		input_write(input, value, out);
	return value != NULL;
}

ParamListInfo
bindings_evaluate(const Analysis *definition, List *pairs, ParamListInfo query_parameters)
{
	Node **bound = bound_expressions(definition, pairs);
	ParamListInfo parameters = makeParamList(definition->parsed.nparameters);
	ListCell *cell;

	for (int i = 0; i < parameters->numParams; i++)
	{
		Const *value = bound ? expression_value((Expr *) bound[i], query_parameters) : NULL;

		if (value == NULL)
			return NULL;
		set_parameter(parameters, i, value);
	}
	foreach(cell, pairs)
	{
		InputPair *pair = lfirst(cell);
		StringInfoData defined;
		StringInfoData given;

		if (!write_input(pair->defined, parameters, &defined) ||
			!write_input(pair->given, query_parameters, &given) || defined.len != given.len ||
			memcmp(defined.data, given.data, given.len) != 0)
			return NULL;
	}
	return parameters;
}
