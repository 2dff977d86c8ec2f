/* sum, avg and the variances of floats: PostgreSQL's own steps, in the rows' order. */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "utils/array.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"

#include "vector/accumulator.h"
#include "vector/convert.h"

/* The transition state of avg: a count, a sum, and the sum of squared distances from the mean. */
typedef struct Moments
{
	double count;
	double sum;
	double squares;
} Moments;

typedef struct FloatStates
{
	Accumulator base;
	double *sums;
	Moments *moments;
} FloatStates;

static void
grow_sums(Accumulator *base, int from, int to)
{
	FloatStates *states = (FloatStates *) base;

	/* Unlike 0, this leaves a first value of -0 as it is. */
	states->sums = accumulator_grow_array(base, states->sums, sizeof(double), from, to);
	for (int group = from; group < to; group++)
		states->sums[group] = -0.0;
}

static void
add_to_sums(Accumulator *base, const Groups *groups, Vector **args, const int64 *counts)
{
	double *sums = ((FloatStates *) base)->sums;
	const double *values = vector_doubles(args[0]);
	const int32 *ids = groups->ids;
	double sum = sums[ids[0]];

	if (base->transition == F_FLOAT4PL)
		for (int i = 0; i < groups->count; i++)
			sums[ids[i]] = float4_pl((float4) sums[ids[i]], (float4) values[i]);
	else if (!groups->is_one)
		for (int i = 0; i < groups->count; i++)
			sums[ids[i]] = float8_pl(sums[ids[i]], values[i]);
	else
	{
		for (int i = 0; i < groups->count; i++)
			sum = float8_pl(sum, values[i]);
		sums[ids[0]] = sum;
	}
}

static void
emit_sums(Accumulator *base, const int64 *groups, int count, const int64 *counts, Vector *out)
{
	const double *sums = ((FloatStates *) base)->sums;

	vector_reset_for_put(out, count);
	for (int i = 0; i < count; i++)
		vector_put(out, i,
				   out->type == FLOAT4OID ? Float4GetDatum((float4) sums[groups[i]])
										  : Float8GetDatum(sums[groups[i]]),
				   counts[groups[i]] == 0);
}

static void
grow_moments(Accumulator *base, int from, int to)
{
	FloatStates *states = (FloatStates *) base;

	states->moments = accumulator_grow_array(base, states->moments, sizeof(Moments), from, to);
}

static Datum
state_array(const Moments *moments)
{
	return PointerGetDatum(
		construct_array((Datum[]){Float8GetDatum(moments->count), Float8GetDatum(moments->sum),
								  Float8GetDatum(moments->squares)},
						3, FLOAT8OID, sizeof(double), true, TYPALIGN_DOUBLE));
}

/* For a step that meets an infinity or a NaN, and may raise. */
static pg_noinline Moments
step_by_call(Moments before, double value)
{
	ArrayType *after = DatumGetArrayTypeP(
		DirectFunctionCall2(float8_accum, state_array(&before), Float8GetDatum(value)));

	return *(Moments *) ARR_DATA_PTR(after);
}

static inline Moments
step(Moments before, double value)
{
	Moments after = {before.count + 1, before.sum + value, before.squares};
	double distance = value * after.count - after.sum;

	if (likely(before.count > 0))
		after.squares += distance * distance / (after.count * before.count);
	return likely(isfinite(after.sum) && isfinite(after.squares)) ||
				   (isnan(before.sum) && isnan(before.squares))
			   ? after
			   : step_by_call(before, value);
}

static void
add_to_moments(Accumulator *base, const Groups *groups, Vector **args, const int64 *counts)
{
	Moments *moments = ((FloatStates *) base)->moments;
	const double *values = vector_doubles(args[0]);
	Moments one = moments[groups->ids[0]];

	if (!groups->is_one)
	{
		for (int i = 0; i < groups->count; i++)
			moments[groups->ids[i]] = step(moments[groups->ids[i]], values[i]);
		return;
	}
	for (int i = 0; i < groups->count; i++)
		one = step(one, values[i]);
	moments[groups->ids[0]] = one;
}

static void
emit_moments(Accumulator *base, const int64 *groups, int count, const int64 *counts, Vector *out)
{
	LOCAL_FCINFO(call, 1);
	FmgrInfo final;

	vector_reset_for_put(out, count);
	if (!base->is_partial)
		fmgr_info(base->final, &final);
	for (int i = 0; i < count; i++)
	{
		Datum value = state_array(&((FloatStates *) base)->moments[groups[i]]);

		InitFunctionCallInfoData(*call, &final, 1, InvalidOid, NULL, NULL);
		call->args[0] = (NullableDatum){value, false};
		if (!base->is_partial)
			value = FunctionCallInvoke(call);
		vector_put(out, i, value, call->isnull);
	}
}

static const AccumulatorMethods sum_methods = {grow_sums, add_to_sums, emit_sums};
static const AccumulatorMethods moment_methods = {grow_moments, add_to_moments, emit_moments};

Accumulator *
accumulator_for_floats(const Accumulator *base)
{
	if (base->transition == F_FLOAT4PL || base->transition == F_FLOAT8PL)
		return accumulator_extend(base, sizeof(FloatStates), &sum_methods);
	if (base->transition == F_FLOAT4_ACCUM || base->transition == F_FLOAT8_ACCUM)
		return accumulator_extend(base, sizeof(FloatStates), &moment_methods);
	return NULL;
}
