/*
 * Kernels for numeric division. A quotient has about sixteen digits, more than a scaled integer
 * has room for, so these are the cases in which most of them are not needed.
 */
#include "postgres.h"

#include "utils/fmgroids.h"

#include "vector/arithmetic.h"

#define SIGNIFICANT_DIGITS 16
#define DIGIT_BASE 10000
#define DIGIT_PLACES 4

/* With a dividend below this, rounding to those digits cannot reach the next integer or half. */
#define EXACT_DIVIDEND INT64CONST(5000000000000000)

/* 10 to the power `places`, which may be negative, times `value`, rounded up. */
static int128
shifted_up(int128 value, int places)
{
	for (; places > 0 && value <= PG_INT64_MAX; places--)
		value *= 10;
	for (; places < 0; places++)
		value = (value + 9) / 10;
	return value;
}

/* The first digit of a positive numeric in base 10000, and its exponent. */
static int64
leading_digit(int64 integer, int scale, int *weight)
{
	int128 value = (int128) integer * powers_of_ten[-scale & (DIGIT_PLACES - 1)];

	for (*weight = -((scale + DIGIT_PLACES - 1) / DIGIT_PLACES); value >= DIGIT_BASE; ++*weight)
		value /= DIGIT_BASE;
	return (int64) value;
}

/*
 * PostgreSQL gives a quotient four places fewer for each power of 10000 by which the dividend
 * passes the divisor's first digit. False if that is fewer than it needs to be exact.
 */
VECTORIZED static bool
choose_display(Vector *result, const Vector *dividend, const Vector *divisor, int count)
{
	const int64 *values = dividend->values;
	int64 *pg_restrict display = vector_own_display(result);
	int weight;
	int64 digit = leading_digit(divisor->values[0], divisor->scale, &weight);
	int lowest = -(dividend->scale + DIGIT_PLACES - 1) / DIGIT_PLACES;
	int64 most = SIGNIFICANT_DIGITS - DIGIT_PLACES * (lowest - 1 - weight);
	int64 of_zero = SIGNIFICANT_DIGITS + DIGIT_PLACES * (weight + 1);
	int64 least = Max(result->scale, divisor->scale);
	int64 doubts = 0;

	for (int i = 0; i < count; i++)
		display[i] = values[i] == 0 ? of_zero : most;
	for (int power = lowest;; power++)
	{
		int128 threshold = shifted_up(digit + 1, power * DIGIT_PLACES + dividend->scale);

		if (threshold > Max(dividend->max, -dividend->min))
			break;
		for (int64 i = 0, passed = (int64) threshold; i < count; i++)
			display[i] -= DIGIT_PLACES * ((values[i] >= passed) | (values[i] <= -passed));
	}
	for (int i = 0; i < count; i++)
		doubts |= (display[i] < least) | (display[i] > MAX_DISPLAY_SCALE);
	return doubts == 0;
}

/* By a constant such as 100 or 1024, which leaves only zeroes in the last places. */
static bool
divide_exactly(Expression *expression, Vector **args, int count)
{
	Vector *dividend = vector_decimals(args[0]);
	Vector *divisor = args[1];
	int64 by = divisor->scale != AS_DATUMS ? divisor->values[0] : 0;
	int places = divisor->scale;

	if (dividend == NULL || by <= 0 || !vector_within(dividend, PG_INT64_MIN / 2, PG_INT64_MAX / 2))
		return false;
	while (places <= MAX_SCALE && powers_of_ten[places] % by != 0)
		places++;
	expression->result->scale = dividend->scale + places - divisor->scale;
	return places <= MAX_SCALE && expression->result->scale <= MAX_SCALE &&
		   dividend->display == NULL &&
		   scale_into_result(expression, dividend, powers_of_ten[places] / by, 0, count) &&
		   choose_display(expression->result, dividend, divisor, count);
}

bool
prepare_division(Expression *expression)
{
	if (expression->args[1]->is_constant)
		expression->kernel = divide_exactly;
	return expression->kernel != NULL;
}

static bool
round_each_quotient(Expression *expression, const int64 *dividends, const int64 *divisors,
					int count)
{
	Rounding rounding = expression->operation;
	int64 *out = vector_own_values(expression->result);

	for (int i = 0; i < count; i++)
	{
		int64 by = vector_is_null(expression->result, i) ? 1 : divisors[i];
		int64 rest;

		if (by <= 0)
			return false;
		out[i] = floor_divide(dividends[i], by);
		rest = dividends[i] - out[i] * by;
		out[i] += rounding == ROUND_HALF_AWAY
					  ? rest > by - rest || (rest == by - rest && dividends[i] > 0)
					  : rest > 0 && (rounding == ROUND_UP ||
									 (rounding == ROUND_TOWARD_ZERO && dividends[i] < 0));
	}
	return true;
}

static bool
round_quotients(Expression *expression, Vector *a, Vector *b, int places, int count)
{
	Vector *result = expression->result;
	Vector *dividend = vector_decimals(a);
	Vector *divisor = dividend != NULL ? vector_decimals(b) : NULL;
	int shift = divisor != NULL ? divisor->scale + places - dividend->scale : INT_MAX;
	int64 limit = shift <= MAX_SCALE ? EXACT_DIVIDEND / powers_of_ten[Max(shift, 0)] : 0;
	int64 rooms[2][WINDOW_ROWS];
	const int64 *divisors;

	if (limit == 0 || divisor->scale + places > MAX_SCALE ||
		!vector_within(dividend, -limit, limit) ||
		(divisors = decimals_at_scale(divisor, divisor->scale - Min(shift, 0), count, rooms[0])) ==
			NULL)
		return false;
	result->scale = result->class == CLASS_NUMERIC ? places : AS_DATUMS;
	if (shift <= 0 && divisor->min == divisor->max && divisors[0] > 0 &&
		(divisors[0] % 2 == 0 || expression->operation != ROUND_HALF_AWAY))
		return divide_into_result(expression, dividend, divisors[0], expression->operation, count);
	return round_each_quotient(
		expression, decimals_at_scale(dividend, dividend->scale + Max(shift, 0), count, rooms[1]),
		divisors, count);
}

/* floor(x / 300) and its like, as in a histogram or an epoch bucket, never make the quotient. */
static bool
evaluate_rounded(Expression *expression, const Rows *rows)
{
	Expression *division = expression->args[0];
	Vector *result = expression->result;
	Vector *dividend = expression_evaluate(division->args[0], rows);
	Vector *divisor = dividend ? expression_evaluate(division->args[1], rows) : NULL;
	Datum places = 0;
	bool null = false;

	if (divisor == NULL)
		return false;
	vector_reset(result, rows->count);
	vector_add_nulls(result, dividend->nulls);
	vector_add_nulls(result, divisor->nulls);
	return ((expression->nargs == 1 || expression_peek(expression->args[1], &places, &null)) &&
			!null && (uint32) places <= MAX_SCALE &&
			round_quotients(expression, dividend, divisor, DatumGetInt32(places), rows->count) &&
			vector_is_finite(result)) ||
		   expression_run_function(expression, rows);
}

void
prepare_rounded_quotient(Expression *expression)
{
	Expression *division = expression->args[0];

	if (!division->is_function || division->is_constant || !IsA(division->source, OpExpr) ||
		((OpExpr *) division->source)->opfuncid != F_NUMERIC_DIV)
		return;
	expression->control = evaluate_rounded;
	division->lacks_kernel = division->args[0]->lacks_kernel || division->args[1]->lacks_kernel;
}
