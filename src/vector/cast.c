/* Kernels for casts between numbers, and for rounding numerics. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"

#include "vector/arithmetic.h"

static bool
integer_to_number(Expression *expression, Vector **args, int count)
{
	Vector *result = expression->result;

	if (result->class == CLASS_INTEGER && !type_holds(result->type, args[0]->min, args[0]->max))
		return scale_into_result(expression, args[0], 1, 0, count);
	result->values = args[0]->values;
	result->min = args[0]->min;
	result->max = args[0]->max;
	result->scale = result->class == CLASS_NUMERIC ? 0 : AS_DATUMS;
	return true;
}

/* One correctly rounded division gives the double that reading the digits would. */
static bool
number_to_double(Expression *expression, Vector **args, int count)
{
	Vector *from = args[0]->class == CLASS_NUMERIC ? vector_decimals(args[0]) : args[0];

	if (from == NULL || !vector_within(from, -EXACT_IN_DOUBLE, EXACT_IN_DOUBLE))
		return false;
	decimal_decode(
		MAPPING_FLOAT8, Max(from->scale, 0),
		memcpy(vector_own_values(expression->result), from->values, count * sizeof(int64)), NULL,
		count, NULL);
	return true;
}

static bool
widen_float(Expression *expression, Vector **args, int count)
{
	expression->result->values = (const int64 *) vector_doubles(args[0]);
	return true;
}

VECTORIZED static bool
float_to_integer(Expression *expression, Vector **args, int count)
{
	const double *values = vector_doubles(args[0]);
	int64 *pg_restrict out = vector_own_values(expression->result);
	int64 doubts = 0;

	for (int i = 0; i < count; i++)
		doubts |= !(fabs(values[i]) < (double) EXACT_IN_DOUBLE);
	if (doubts != 0)
		return false;
	for (int i = 0; i < count; i++)
		out[i] = (int64) rint(values[i]);
	return vector_is_finite(expression->result);
}

static bool
round_to_places(Expression *expression, Vector *numerics, int64 places, int count)
{
	Vector *from = vector_decimals(numerics);
	Vector *result = expression->result;

	if (from == NULL || places < 0 || places > MAX_SCALE)
		return false;
	result->scale = result->class == CLASS_NUMERIC ? (int) places : AS_DATUMS;
	if (places >= from->scale)
		return scale_into_result(expression, from, powers_of_ten[places - from->scale], 0, count);
	return divide_into_result(expression, from, powers_of_ten[from->scale - places],
							  expression->operation, count) &&
		   vector_is_finite(result);
}

static bool
round_numerics(Expression *expression, Vector **args, int count)
{
	return round_to_places(expression, args[0], expression->nargs > 1 ? args[1]->values[0] : 0,
						   count);
}

static bool
apply_precision(Expression *expression, Vector **args, int count)
{
	int64 typmod = args[1]->values[0] - VARHDRSZ;
	int64 limit = powers_of_ten[Min(Max(typmod, 0) >> 16, MAX_SCALE)] - 1;

	return typmod >= 0 && round_to_places(expression, args[0], typmod & 0xFFFF, count) &&
		   vector_within(expression->result, -limit, limit);
}

static bool
prepare_rounding(Expression *expression, Rounding rounding, Kernel kernel)
{
	if (expression->nargs > 1 && !expression->args[1]->is_constant)
		return false;
	expression->operation = rounding;
	expression->kernel = kernel;
	if (kernel == round_numerics)
		prepare_rounded_quotient(expression);
	return true;
}

static bool
prepare_from_numeric(Expression *expression, const Signature *signature, bool is_cast)
{
	if (signature->function == F_NUMERIC_NUMERIC_INT4)
		return prepare_rounding(expression, ROUND_HALF_AWAY, apply_precision);
	if (is_named(signature, "round") || (is_cast && expression->result->class == CLASS_INTEGER))
		return prepare_rounding(expression, ROUND_HALF_AWAY, round_numerics);
	if (is_named(signature, "trunc"))
		return prepare_rounding(expression, ROUND_TOWARD_ZERO, round_numerics);
	if (is_named(signature, "floor"))
		return prepare_rounding(expression, ROUND_DOWN, round_numerics);
	if (is_named(signature, "ceil") || is_named(signature, "ceiling"))
		return prepare_rounding(expression, ROUND_UP, round_numerics);
	return false;
}

bool
prepare_cast(Expression *expression, const Signature *signature)
{
	TypeClass from = class_of(expression, 0);
	Vector *to = expression->result;
	bool is_cast =
		expression->nargs == 1 && (is_named(signature, "int2") || is_named(signature, "int4") ||
								   is_named(signature, "int8") || is_named(signature, "numeric") ||
								   is_named(signature, "float8"));

	if (from == CLASS_NUMERIC && prepare_from_numeric(expression, signature, is_cast))
		return true;
	if (!is_cast)
		return false;
	if (from == CLASS_FLOAT && to->class != CLASS_NUMERIC)
		expression->kernel = to->class == CLASS_FLOAT ? widen_float : float_to_integer;
	else if (from == CLASS_NUMERIC || (from == CLASS_INTEGER && to->class == CLASS_FLOAT))
		expression->kernel = number_to_double;
	else if (from == CLASS_INTEGER || type_of(expression, 0) == BOOLOID)
		expression->kernel = integer_to_number;
	expression->is_cheap = expression->is_step_safe =
		from == CLASS_INTEGER &&
		(to->typlen < 0 || to->typlen > expression->args[0]->result->typlen);
	return expression->kernel != NULL;
}
