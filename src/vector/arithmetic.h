/* Integer arithmetic that several kernels share. */
#ifndef CACHEMGR_VECTOR_ARITHMETIC_H
#define CACHEMGR_VECTOR_ARITHMETIC_H

#include "vector/kernel.h"

/* Every integer up to this is a double, with bits to spare. */
#define EXACT_IN_DOUBLE (INT64CONST(1) << 52)

typedef enum Rounding
{
	ROUND_DOWN,
	ROUND_UP,
	ROUND_TOWARD_ZERO,
	ROUND_HALF_AWAY
} Rounding;

static inline int64
floor_divide(int64 value, int64 divisor)
{
	return value / divisor - (value % divisor < 0);
}

/* Of a flat vector, by a positive divisor. */
extern void divide_down(Vector *dividends, int64 divisor, int count, int64 *quotients);

/* The same into the expression's result, with its bounds. May decline. */
extern bool divide_into_result(Expression *expression, Vector *dividends, int64 divisor,
							   Rounding rounding, int count);

/*
 * Makes the result `factor` times a flat vector, which may be itself, plus `addend`. May decline.
 */
extern bool scale_into_result(Expression *expression, Vector *from, int64 factor, int64 addend,
							  int count);

/* Whether integers within these bounds are valid, and finite, for the type. */
extern bool type_holds(Oid type, int128 min, int128 max);

static inline bool
vector_is_finite(Vector *vector)
{
	if (!type_holds(vector->type, vector->min, vector->max))
		vector_tighten(vector);
	return type_holds(vector->type, vector->min, vector->max);
}

extern bool prepare_float_arithmetic(Expression *expression, const Signature *signature);

extern bool prepare_division(Expression *expression);

/*
 * For an expression that rounds its first argument, as its operation says, if that is a quotient.
 */
extern void prepare_rounded_quotient(Expression *expression);

#endif
