/* Kernels for arithmetic on floats. They decline a window with an overflow or an underflow. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type_d.h"

#include "vector/arithmetic.h"

typedef enum Operation
{
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	NEGATE,
	ABSOLUTE,
	FLOOR,
	CEILING,
	ROUND,
	TRUNCATE
} Operation;

/* Rounding a double's result gives what the same operation on two float4s does. */
VECTORIZED static void
narrow(Vector *result, int count)
{
	int64 *values = vector_own_values(result);

	if (result->type == FLOAT4OID)
		for (int i = 0; i < count; i++)
			values[i] = (int64) Float4GetDatum((float4) DatumGetFloat8(values[i]));
}

VECTORIZED static bool
combine_floats(Expression *expression, Vector **args, int count)
{
	Vector *result = expression->result;
	const double *a = vector_doubles(args[0]);
	const double *b = vector_doubles(args[1]);
	double *pg_restrict out = (double *) vector_own_values(result);
	double largest = result->type == FLOAT4OID ? FLT_MAX : DBL_MAX;
	double least = result->type == FLOAT4OID ? FLT_MIN : DBL_MIN;
	Operation operation = expression->operation;
	const uint8 *nulls = null_bytes(result);
	int64 may_underflow = operation >= MULTIPLY;
	int64 doubts = 0;

	for (int i = 0; i < count; i++)
		out[i] = operation == ADD		 ? a[i] + b[i]
				 : operation == SUBTRACT ? a[i] - b[i]
				 : operation == MULTIPLY ? a[i] * b[i]
										 : a[i] / b[i];
	for (int i = 0; i < count; i++)
	{
		int64 doubt = (int64) !(fabs(out[i]) <= largest) |
					  (may_underflow & (fabs(out[i]) < least) & (a[i] != 0) & (b[i] != 0));

		doubts |= nulls != NULL ? doubt & (nulls[i] ^ 1) : doubt;
	}
	narrow(result, count);
	return doubts == 0;
}

VECTORIZED static bool
map_floats(Expression *expression, Vector **args, int count)
{
	const double *a = vector_doubles(args[0]);
	double *pg_restrict out = (double *) vector_own_values(expression->result);
	Operation operation = expression->operation;

	for (int i = 0; i < count; i++)
		out[i] = operation == NEGATE	 ? -a[i]
				 : operation == ABSOLUTE ? fabs(a[i])
				 : operation == FLOOR	 ? floor(a[i])
				 : operation == CEILING	 ? ceil(a[i])
				 : operation == ROUND	 ? rint(a[i])
										 : trunc(a[i]);
	narrow(expression->result, count);
	return true;
}

bool
prepare_float_arithmetic(Expression *expression, const Signature *signature)
{
	static const struct
	{
		const char *name;
		Operation operation;
	} known[] = {{"+", ADD},		   {"-", SUBTRACT},	  {"*", MULTIPLY},	  {"/", DIVIDE},
				 {"-", NEGATE},		   {"abs", ABSOLUTE}, {"floor", FLOOR},	  {"ceil", CEILING},
				 {"ceiling", CEILING}, {"round", ROUND},  {"trunc", TRUNCATE}};

	if (expression->result->class != CLASS_FLOAT ||
		class_of(expression, expression->nargs - 1) != CLASS_FLOAT)
		return false;
	for (size_t i = 0; i < lengthof(known); i++)
		if (is_named(signature, known[i].name) &&
			expression->nargs == (known[i].operation <= DIVIDE ? 2 : 1))
		{
			expression->operation = known[i].operation;
			expression->kernel = expression->nargs == 2 ? combine_floats : map_floats;
		}
	return expression->kernel != NULL;
}
