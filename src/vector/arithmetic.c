/*
 * Kernels for arithmetic on integers, dates and scaled numerics. None checks a row for overflow:
 * the arguments' bounds prove that there is none, or else the kernel declines.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "datatype/timestamp.h"
#include "utils/fmgroids.h"

#include "vector/arithmetic.h"

bool
type_holds(Oid type, int128 min, int128 max)
{
	switch (type)
	{
		case INT2OID:
			return min >= PG_INT16_MIN && max <= PG_INT16_MAX;
		case INT4OID:
			return min >= PG_INT32_MIN && max <= PG_INT32_MAX;
		case DATEOID:
			return min >= DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE &&
				   max < TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return min >= MIN_TIMESTAMP && max < END_TIMESTAMP;
		default:
			return min > PG_INT64_MIN && max < PG_INT64_MAX;
	}
}

VECTORIZED void
divide_down(Vector *dividends, int64 divisor, int count, int64 *quotients)
{
	const int64 *values = dividends->values;
	double reciprocal = 1.0 / (double) divisor;

	if (divisor > EXACT_IN_DOUBLE || !vector_within(dividends, -EXACT_IN_DOUBLE, EXACT_IN_DOUBLE))
	{
		for (int i = 0; i < count; i++)
			quotients[i] = floor_divide(values[i], divisor);
		return;
	}
	/* The estimate is at most one too small or, for a negative dividend, two too large. */
	for (int i = 0; i < count; i++)
	{
		int64 estimate = (int64) ((double) values[i] * reciprocal);
		int64 rest = values[i] - estimate * divisor;

		quotients[i] = estimate + (rest >= divisor) - (rest < 0) - (rest < -divisor);
	}
}

VECTORIZED bool
divide_into_result(Expression *expression, Vector *dividends, int64 divisor, Rounding rounding,
				   int count)
{
	const int64 *values = dividends->values;
	int64 half = divisor / 2;
	int64 *out;

	if (!vector_within(dividends, PG_INT64_MIN / 2, PG_INT64_MAX / 2) || divisor > PG_INT64_MAX / 2)
		return false;
	divide_down(dividends, divisor, count, vector_room(expression->result, ROOM_VALUES));
	out = result_within(expression, floor_divide(dividends->min, divisor),
						floor_divide(dividends->max, divisor) + (rounding != ROUND_DOWN));
	if (rounding == ROUND_UP || rounding == ROUND_TOWARD_ZERO)
		for (int64 i = 0, below = rounding == ROUND_UP ? PG_INT64_MAX : 0; i < count; i++)
			out[i] += (values[i] != out[i] * divisor) & (values[i] < below);
	else if (rounding == ROUND_HALF_AWAY && divisor > 1)
		for (int i = 0; i < count; i++)
			out[i] += values[i] - out[i] * divisor >= half + (values[i] < 0);
	return true;
}

static bool
scaled_fits(Expression *expression, const Vector *from, int64 factor, int64 addend)
{
	return type_holds(expression->result->type, (int128) from->min * factor + addend,
					  (int128) from->max * factor + addend);
}

VECTORIZED bool
scale_into_result(Expression *expression, Vector *from, int64 factor, int64 addend, int count)
{
	const uint64 *values = (const uint64 *) from->values;
	int64 *out;

	if (!scaled_fits(expression, from, factor, addend))
		vector_tighten(from);
	if (!scaled_fits(expression, from, factor, addend))
		return false;
	out = result_within(expression, (int64) ((int128) from->min * factor + addend),
						(int64) ((int128) from->max * factor + addend));
	for (int i = 0; i < count; i++)
		out[i] = (int64) (values[i] * factor + addend);
	return true;
}

/* Sets the result's bounds for a * to_a + b * to_b, or for a * b. False if it may not fit. */
static bool
bound_result(Expression *expression, const Vector *a, int64 to_a, const Vector *b, int64 to_b)
{
	int128 min = PG_INT64_MAX;
	int128 max = PG_INT64_MIN;

	for (int corner = 0; corner < 4; corner++)
	{
		int128 x = corner & 1 ? a->min : a->max;
		int128 y = corner & 2 ? b->min : b->max;
		int128 value = expression->operation == '*' ? x * y : x * to_a + y * to_b;

		min = Min(min, value);
		max = Max(max, value);
	}
	expression->result->min = (int64) min;
	expression->result->max = (int64) max;
	return type_holds(expression->result->type, min, max);
}

VECTORIZED static bool
combine(Expression *expression, Vector *a, int64 to_a, Vector *b, int64 to_b, int count)
{
	const uint64 *x = (const uint64 *) a->values;
	const uint64 *y = (const uint64 *) b->values;
	uint64 *pg_restrict out = (uint64 *) vector_own_values(expression->result);

	if (expression->operation == '-')
		to_b = -to_b;
	if (!bound_result(expression, a, to_a, b, to_b))
	{
		vector_tighten(a);
		vector_tighten(b);
		if (!bound_result(expression, a, to_a, b, to_b))
			return false;
	}
	if (expression->operation == '*')
		for (int i = 0; i < count; i++)
			out[i] = x[i] * y[i];
	else
		for (int i = 0; i < count; i++)
			out[i] = x[i] * to_a + y[i] * to_b;
	return true;
}

static bool
combine_integers(Expression *expression, Vector **args, int count)
{
	return combine(expression, args[0], 1, args[1], 1, count);
}

static bool
combine_dates(Expression *expression, Vector **args, int count)
{
	return vector_is_finite(args[0]) && vector_is_finite(args[1]) &&
		   combine_integers(expression, args, count);
}

VECTORIZED static bool
combine_numerics(Expression *expression, Vector **args, int count)
{
	Vector *a = vector_decimals(args[0]);
	Vector *b = vector_decimals(args[1]);
	Vector *result = expression->result;
	bool multiplies = expression->operation == '*';
	int64 *display;
	int64 shown = 0;

	if (a == NULL || b == NULL)
		return false;
	result->scale = multiplies ? a->scale + b->scale : Max(a->scale, b->scale);
	if (result->scale > MAX_SCALE ||
		!combine(expression, a, powers_of_ten[result->scale - a->scale], b,
				 powers_of_ten[result->scale - b->scale], count))
		return false;
	if (a->display == NULL && b->display == NULL)
		return true;
	display = vector_own_display(result);
	for (int i = 0; i < count; i++)
		shown |= display[i] = multiplies
								  ? vector_display_scale(a, i) + vector_display_scale(b, i)
								  : Max(vector_display_scale(a, i), vector_display_scale(b, i));
	return shown <= MAX_DISPLAY_SCALE;
}

static bool
divide_each_row(Expression *expression, Vector **args, int count)
{
	int64 *out = vector_own_values(expression->result);

	for (int i = 0; i < count; i++)
	{
		int64 divisor = vector_is_null(expression->result, i) ? 1 : args[1]->values[i];

		if (divisor == 0 || divisor == -1)
			return false;
		out[i] = expression->operation == '/' ? args[0]->values[i] / divisor
											  : args[0]->values[i] % divisor;
	}
	return true;
}

VECTORIZED static bool
divide_integers(Expression *expression, Vector **args, int count)
{
	int64 divisor = args[1]->min;
	const int64 *values = args[0]->values;
	int64 *out;

	if (divisor != args[1]->max || divisor <= 0)
		return divide_each_row(expression, args, count);
	if (!divide_into_result(expression, args[0], divisor,
							args[0]->min >= 0 ? ROUND_DOWN : ROUND_TOWARD_ZERO, count))
		return false;
	if (expression->operation == '/')
		return true;
	out = result_within(expression, args[0]->min >= 0 ? 0 : 1 - divisor, divisor - 1);
	for (int i = 0; i < count; i++)
		out[i] = values[i] - out[i] * divisor;
	return true;
}

VECTORIZED static bool
change_sign(Expression *expression, Vector **args, int count)
{
	Vector *from = args[0]->class == CLASS_NUMERIC ? vector_decimals(args[0]) : args[0];
	Vector *result = expression->result;
	int64 below = expression->operation == '-' ? PG_INT64_MAX : 0;
	int64 *out;

	if (from == NULL || !vector_within(from, PG_INT64_MIN / 2, PG_INT64_MAX / 2) ||
		!type_holds(result->type, -from->max, -from->min))
		return false;
	out = result_within(expression, Min(from->min, -from->max), Max(from->max, -from->min));
	for (int i = 0; i < count; i++)
		out[i] = from->values[i] < below ? -from->values[i] : from->values[i];
	result->scale = from->scale;
	result->display = from->display;
	return true;
}

static Kernel
binary_kernel(const Expression *expression)
{
	bool divides = expression->operation == '/' || expression->operation == '%';

	if (class_of(expression, 0) == CLASS_INTEGER && class_of(expression, 1) == CLASS_INTEGER)
		return divides ? divide_integers : combine_integers;
	if (class_of(expression, 0) == CLASS_NUMERIC && class_of(expression, 1) == CLASS_NUMERIC)
		return divides ? NULL : combine_numerics;
	if (type_of(expression, 0) == DATEOID &&
		(type_of(expression, 1) == INT4OID || type_of(expression, 1) == DATEOID))
		return combine_dates;
	return NULL;
}

bool
prepare_arithmetic(Expression *expression, const Signature *signature)
{
	TypeClass class = class_of(expression, 0);
	const char *name = is_named(signature, "mod")	? "%"
					   : is_named(signature, "abs") ? "@"
													: signature->name;

	if (class == CLASS_FLOAT)
		return prepare_float_arithmetic(expression, signature);
	if (name[1] != '\0')
		return false;
	if (signature->function == F_NUMERIC_DIV)
		return prepare_division(expression);
	expression->operation = (unsigned char) name[0];
	if (expression->nargs == 2 && strchr("+-*/%", name[0]) != NULL)
		expression->kernel = binary_kernel(expression);
	else if (expression->nargs == 1 && strchr("-@", name[0]) != NULL &&
			 (class == CLASS_INTEGER || class == CLASS_NUMERIC))
		expression->kernel = change_sign;
	return expression->kernel != NULL;
}
