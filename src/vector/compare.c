/*
 * Kernels for comparisons, IN lists, GREATEST and LEAST, on everything that can be had as ordered
 * integers.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "common/hash.h"
#include "vector/kernel.h"

/* Every comparison is one of two, perhaps with its arguments swapped or its result negated. */
#define EQUAL 0
#define LESS 1
#define SWAPPED 2
#define NEGATED 4

#define SHORT_LIST 8
#define HINT_BITS 4096

typedef struct Members
{
	uint64 epoch;
	int scale;
	bool has_null;
	int count; /* negative if the kernel cannot be used */
	int64 *sorted;
	uint64 hints[HINT_BITS / 64];
} Members;

static int
comparison_named(const Signature *signature)
{
	static const char *const names[] = {[EQUAL] = "=",			 [LESS] = "<",
										[LESS | SWAPPED] = ">",	 [EQUAL | NEGATED] = "<>",
										[LESS | NEGATED] = ">=", [LESS | SWAPPED | NEGATED] = "<="};

	for (int i = 0; i < (int) lengthof(names); i++)
		if (names[i] != NULL && is_named(signature, names[i]))
			return i;
	return -1;
}

VECTORIZED static bool
compare_integers(Expression *expression, const int64 *a, const int64 *b, int count)
{
	int64 *pg_restrict out = result_within(expression, 0, 1);
	const int64 *left = expression->operation & SWAPPED ? b : a;
	const int64 *right = expression->operation & SWAPPED ? a : b;
	int64 negated = (expression->operation & NEGATED) != 0;

	if (expression->operation & LESS)
		for (int i = 0; i < count; i++)
			out[i] = (left[i] < right[i]) ^ negated;
	else
		for (int i = 0; i < count; i++)
			out[i] = (left[i] == right[i]) ^ negated;
	return true;
}

static bool
compare_plain(Expression *expression, Vector **args, int count)
{
	return compare_integers(expression, args[0]->values, args[1]->values, count);
}

static bool
compare_floats(Expression *expression, Vector **args, int count)
{
	return compare_integers(expression, vector_float_ordinals(args[0]),
							vector_float_ordinals(args[1]), count);
}

static bool
compare_numerics(Expression *expression, Vector **args, int count)
{
	Vector *a = vector_decimals(args[0]);
	Vector *b = vector_decimals(args[1]);
	int64 room[WINDOW_ROWS];
	const int64 *left;
	const int64 *right;

	return a != NULL && b != NULL &&
		   (left = decimals_at_scale(a, Max(a->scale, b->scale), count, room)) != NULL &&
		   (right = decimals_at_scale(b, Max(a->scale, b->scale), count, room)) != NULL &&
		   compare_integers(expression, left, right, count);
}

/* A column with a constant of another date or time type, as in created > now(). */
static bool
compare_times(Expression *expression, Vector **args, int count)
{
	int constant = expression->args[1]->is_constant;
	int64 value = args[constant]->values[0];
	int64 filled[WINDOW_ROWS];

	if (!time_convert_comparand(&value, args[constant]->type, args[!constant]->type))
		return false;
	for (int i = 0; i < count; i++)
		filled[i] = value;
	return compare_integers(expression, constant == 0 ? filled : args[0]->values,
							constant == 1 ? filled : args[1]->values, count);
}

/* The constant of a comparison, at the scale of the other side. */
static bool
comparand_for(Expression *constant, const Vector *other, int64 *value)
{
	Datum datum;
	bool null;
	int scale;

	if (!expression_peek(constant, &datum, &null) || null)
		return false;
	*value = vector_integer_of(constant->result, datum);
	return other->class != CLASS_NUMERIC ||
		   (decimal_from_numeric((const char *) varlena_of(*value), value, &scale) &&
			scale <= other->scale &&
			!__builtin_mul_overflow(*value, powers_of_ten[other->scale - scale], value));
}

VECTORIZED bool
compare_into_bits(Expression *expression, const Rows *rows, uint64 *bits)
{
	int operation = expression->operation;
	int count = rows->count;
	bool negated = operation & NEGATED;
	const int64 *values;
	Vector *other;
	int constant;
	int64 value;

	if ((expression->kernel != compare_plain && expression->kernel != compare_numerics) ||
		expression->args[0]->is_constant == expression->args[1]->is_constant)
		return false;
	constant = expression->args[1]->is_constant;
	if ((other = expression_evaluate(expression->args[!constant], rows)) == NULL ||
		!comparand_for(expression->args[constant], vector_flatten(other), &value))
		return false;
	values = other->values;
	if (!(operation & LESS))
		SET_BITS(bits, count, values[i] == value);
	else if (((operation & SWAPPED) != 0) == constant)
		SET_BITS(bits, count, values[i] > value);
	else
		SET_BITS(bits, count, values[i] < value);
	for (int row = 0; negated && row < count; row += 64)
		bits[row / 64] ^= PG_UINT64_MAX >> Max(row + 64 - count, 0);
	return true;
}

static bool
is_date_or_timestamp(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static bool
compares_as_integers(TypeClass class, Oid a, Oid b, int operation)
{
	return (class == CLASS_INTEGER && type_class(b) == CLASS_INTEGER) ||
		   (a == b && (class == CLASS_ORDERED || (class == CLASS_ENUM && !(operation & LESS))));
}

bool
prepare_comparison(Expression *expression, const Signature *signature)
{
	int operation = expression->nargs == 2 ? comparison_named(signature) : -1;
	TypeClass class = class_of(expression, 0);

	if (operation < 0)
		return false;
	if (compares_as_integers(class, type_of(expression, 0), type_of(expression, 1), operation))
		expression->kernel = compare_plain;
	else if (class == CLASS_FLOAT && class_of(expression, 1) == CLASS_FLOAT)
		expression->kernel = compare_floats;
	else if (class == CLASS_NUMERIC && class_of(expression, 1) == CLASS_NUMERIC)
		expression->kernel = compare_numerics;
	else if (!is_date_or_timestamp(type_of(expression, 0)) ||
			 !is_date_or_timestamp(type_of(expression, 1)))
		return false;
	else if (expression->args[0]->is_constant || expression->args[1]->is_constant)
		expression->kernel = compare_times;
	expression->operation = operation;
	expression->is_step_safe = true;
	expression->is_cheap = expression->kernel != NULL;
	return true;
}

VECTORIZED static bool
evaluate_extreme(Expression *expression, const Rows *rows)
{
	Vector *result = expression->result;
	int64 flip = ((MinMaxExpr *) expression->source)->op == IS_LEAST ? -1 : 0;
	int count = rows->count;
	int64 *pg_restrict best;
	uint8 *pg_restrict nulls;

	vector_fill(result, 0, true, count);
	best = result_within(expression, PG_INT64_MIN, PG_INT64_MAX);
	nulls = (uint8 *) vector_own_nulls(result);
	for (int a = 0; a < expression->nargs; a++)
	{
		Vector *argument = expression_evaluate(expression->args[a], rows);
		const int64 *values = argument != NULL ? vector_flatten(argument)->values : NULL;
		const uint8 *absent = argument != NULL ? null_bytes(argument) : NULL;

		if (argument == NULL)
			return false;
		for (int i = 0; i < count; i++)
		{
			int64 takes = (absent != NULL ? absent[i] ^ 1 : 1) &
						  (nulls[i] | ((values[i] ^ flip) > (best[i] ^ flip)));

			best[i] ^= (best[i] ^ values[i]) & -takes;
			nulls[i] &= takes ^ 1;
		}
	}
	return true;
}

bool
prepare_extreme(Expression *expression)
{
	ListCell *cell;

	if (expression->result->class != CLASS_INTEGER && expression->result->class != CLASS_ORDERED)
		return false;
	foreach(cell, ((MinMaxExpr *) expression->source)->args)
		expression_add_argument(expression, lfirst(cell));
	expression->control = evaluate_extreme;
	expression->is_step_safe = expression->is_cheap = true;
	return true;
}

static int
order_integers(const void *a, const void *b)
{
	return (*(const int64 *) a > *(const int64 *) b) - (*(const int64 *) a < *(const int64 *) b);
}

static inline uint64
hint_of(int64 value)
{
	return ((uint64) value * GOLDEN_MULTIPLIER) >> 52;
}

/* A member with more places than the column has is equal to none of its values. */
static bool
add_member(Members *members, const Vector *like, Datum datum)
{
	int64 value = vector_integer_of(like, datum);
	int scale = members->scale;

	if (like->class == CLASS_NUMERIC &&
		!decimal_from_numeric((const char *) varlena_of(value), &value, &scale))
		return false;
	if (scale > members->scale && value % powers_of_ten[scale - members->scale] != 0)
		return true;
	if (scale > members->scale)
		value /= powers_of_ten[scale - members->scale];
	else if (__builtin_mul_overflow(value, powers_of_ten[members->scale - scale], &value))
		return true;
	members->sorted[members->count++] = value;
	members->hints[hint_of(value) / 64] |= UINT64CONST(1) << hint_of(value) % 64;
	return true;
}

static void
list_members(Expression *expression, Members *members, int scale)
{
	ArrayType *array = DatumGetArrayTypeP(expression->args[1]->value);
	Vector *like = vector_create(ARR_ELEMTYPE(array));
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	Size size = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) * sizeof(int64);
	Datum datum;
	bool null;

	if (members->sorted != NULL)
		pfree(members->sorted);
	*members = (Members){expression->evaluator->epoch, scale,
						 .sorted = MemoryContextAlloc(expression->evaluator->memory, size)};
	while (members->count >= 0 && array_iterate(elements, &datum, &null))
		if (null)
			members->has_null = true;
		else if (!add_member(members, like, datum))
			members->count = -1;
	if (members->count > 0)
		qsort(members->sorted, members->count, sizeof(int64), order_integers);
	/* With no members at all, even NULL is not among them. */
	else if (!members->has_null)
		members->count = -1;
}

VECTORIZED static void
find_members(const Members *members, const int64 *values, int count, int64 *pg_restrict found)
{
	if (members->count > SHORT_LIST)
	{
		for (int i = 0; i < count; i++)
			found[i] = (members->hints[hint_of(values[i]) / 64] >> hint_of(values[i]) % 64 & 1) &&
					   bsearch(&values[i], members->sorted, members->count, sizeof(int64),
							   order_integers) != NULL;
		return;
	}
	memset(found, 0, count * sizeof(int64));
	for (int member = 0; member < members->count; member++)
		for (int64 i = 0, value = members->sorted[member]; i < count; i++)
			found[i] |= values[i] == value;
}

VECTORIZED static bool
test_membership(Expression *expression, Vector **args, int count)
{
	Members *members = expression->state;
	Vector *input = args[0]->class == CLASS_NUMERIC ? vector_decimals(args[0]) : args[0];
	int64 *out = result_within(expression, 0, 1);

	if (input == NULL || expression->args[1]->is_null)
		return false;
	if (members->epoch != expression->evaluator->epoch || members->scale != Max(input->scale, 0))
		list_members(expression, members, Max(input->scale, 0));
	if (members->count < 0)
		return false;

	find_members(members, input->values, count, out);
	if (members->has_null)
	{
		bool *nulls = vector_own_nulls(expression->result);

		for (int i = 0; i < count; i++)
			nulls[i] = !out[i] || vector_is_null(input, i);
	}
	if (expression->operation & NEGATED)
		for (int i = 0; i < count; i++)
			out[i] ^= 1;
	return true;
}

bool
prepare_membership(Expression *expression, const Signature *signature)
{
	int operation = comparison_named(signature);
	Oid element = get_element_type(type_of(expression, 1));
	TypeClass class = class_of(expression, 0);

	if (operation != (((ScalarArrayOpExpr *) expression->source)->useOr ? EQUAL : NEGATED) ||
		!expression->args[1]->is_constant ||
		!(compares_as_integers(class, type_of(expression, 0), element, operation) ||
		  (class == CLASS_NUMERIC && element == NUMERICOID)))
		return false;
	expression->kernel = test_membership;
	expression->operation = operation;
	expression->state = palloc0(sizeof(Members));
	expression->is_step_safe = expression->is_cheap = true;
	return true;
}
