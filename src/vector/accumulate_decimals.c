/*
 * sum and avg of integers and numerics, and min and max of numerics. A group's state is a scaled
 * integer, and a numeric for whatever came before it and did not fit.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "common/int.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "common/simd.h"
#include "compat.h"
#include "vector/accumulator.h"
#include "vector/convert.h"

/* A window of values up to this can be added up with no check. */
#define SMALL_VALUE (PG_INT64_MAX / WINDOW_ROWS)

typedef struct DecimalStates
{
	Accumulator base;
	PGFunction merge;
	int64 empty; /* the integer of a group that has none */
	int scale;
	int64 *integers;
	int8 *display; /* NULL while it is `scale` for every group that has rows */
	Datum *rests;  /* NULL while no group has one */
} DecimalStates;

static void
grow(Accumulator *base, int from, int to)
{
	DecimalStates *states = (DecimalStates *) base;

	if (from == 0)
	{
		states->scale = AS_DATUMS;
		states->display = NULL;
		states->rests = NULL;
	}
	states->integers = accumulator_grow_array(base, states->integers, sizeof(int64), from, to);
	for (int group = from; states->empty != 0 && group < to; group++)
		states->integers[group] = states->empty;
	if (states->display != NULL)
		states->display = accumulator_grow_array(base, states->display, sizeof(int8), from, to);
	if (states->rests != NULL)
		states->rests = accumulator_grow_array(base, states->rests, sizeof(Datum), from, to);
}

static void
track_display(DecimalStates *states, const int64 *counts)
{
	if (states->display != NULL)
		return;
	states->display =
		accumulator_grow_array(&states->base, NULL, sizeof(int8), 0, states->base.capacity);
	for (int group = 0; group < states->base.capacity; group++)
		states->display[group] = (int8) (counts[group] > 0 ? Max(states->scale, 0) : 0);
}

/* Zero if the group has had no rows. */
static Datum
total_of(const DecimalStates *states, int64 group)
{
	Datum rest = states->rests != NULL ? states->rests[group] : 0;
	int scale = Max(states->scale, 0);
	Datum latest;

	if (states->empty != 0 && states->integers[group] == states->empty)
		return rest;
	latest = decimal_to_numeric(states->integers[group], scale,
								states->display != NULL ? states->display[group] : scale);
	return rest != 0 ? DirectFunctionCall2(states->merge, rest, latest) : latest;
}

/* Moves the group's integer into its numeric, and then `value` too unless that is zero. */
static pg_noinline void
carry(DecimalStates *states, int64 group, Datum value)
{
	Datum *rests = states->rests;
	/* An empty sum has no places that its numeric lacks, or that a later total will. */
	Datum total =
		rests != NULL && rests[group] != 0 && states->integers[group] == states->empty && value != 0
			? rests[group]
			: total_of(states, group);
	MemoryContext caller;

	if (value != 0)
		total = total != 0 ? DirectFunctionCall2(states->merge, total, value) : value;
	caller = MemoryContextSwitchTo(states->base.context);
	if (rests == NULL)
		rests = states->rests =
			accumulator_grow_array(&states->base, NULL, sizeof(Datum), 0, states->base.capacity);
	total = total != 0 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(total)) : 0;
	if (rests[group] != 0)
		pfree(DatumGetPointer(rests[group]));
	rests[group] = total;
	states->integers[group] = states->empty;
	MemoryContextSwitchTo(caller);
}

static void
raise_scale(DecimalStates *states, int scale, const int64 *counts)
{
	if (states->scale != AS_DATUMS)
		track_display(states, counts);
	for (int group = 0; states->scale != AS_DATUMS && group < states->base.capacity; group++)
	{
		int64 raised;

		if (states->integers[group] == states->empty)
			continue;
		if (pg_mul_s64_overflow(states->integers[group], powers_of_ten[scale - states->scale],
								&raised))
			carry(states, group, 0);
		else
			states->integers[group] = raised;
	}
	states->scale = scale;
}

/* The input as integers at the states' scale. If it has no such form, adds it and returns NULL. */
static const int64 *
scaled_input(DecimalStates *states, const Groups *groups, Vector **input, const int64 *counts,
			 int64 *room)
{
	Vector *given = *input;
	Vector *decimals =
		given->class == CLASS_NUMERIC ? vector_decimals(given) : vector_flatten(given);
	const int64 *integers = NULL;

	if (decimals != NULL && Max(decimals->scale, 0) > states->scale)
		raise_scale(states, Max(decimals->scale, 0), counts);
	if (decimals != NULL &&
		(states->empty == 0 || vector_within(decimals, PG_INT64_MIN + 1, PG_INT64_MAX - 1)))
		integers = decimals_at_scale(decimals, states->scale, groups->count, room);
	if (integers == NULL || decimals->display != NULL || Max(decimals->scale, 0) < states->scale)
		track_display(states, counts);
	for (int i = 0; integers == NULL && i < groups->count; i++)
		carry(states, groups->ids[i], vector_datum(given, i));
	*input = decimals;
	return integers;
}

VECTORIZED static int64
sum_of(const int64 *values, int count)
{
	int64 sum = 0;

	for (int i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

static void
add_to_sums(Accumulator *base, const Groups *groups, Vector **args, const int64 *counts)
{
	DecimalStates *states = (DecimalStates *) base;
	int64 room[WINDOW_ROWS];
	Vector *input = args[0];
	const int64 *values = scaled_input(states, groups, &input, counts, room);
	const int32 *ids = groups->ids;
	int64 *sums = states->integers;
	int count = groups->count;
	int64 whole;

	if (values == NULL)
		return;
	if (groups->is_one && values == input->values &&
		vector_within(input, -SMALL_VALUE, SMALL_VALUE))
	{
		whole = sum_of(values, count);
		values = &whole;
		count = 1;
	}
	for (int i = 0; states->display != NULL && i < groups->count; i++)
		states->display[ids[i]] =
			(int8) Max(states->display[ids[i]], vector_display_scale(input, i));
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
	{
		int64 sum;

		if (unlikely(pg_add_s64_overflow(sums[ids[i]], values[i], &sum)))
		{
			carry(states, ids[i], 0);
			sum = values[i];
		}
		sums[ids[i]] = sum;
	}
}

/* Of equal values the last is kept, as PostgreSQL does, and it may show other places. */
static void
add_to_extremes(Accumulator *base, const Groups *groups, Vector **args, const int64 *counts)
{
	DecimalStates *states = (DecimalStates *) base;
	int64 room[WINDOW_ROWS];
	Vector *input = args[0];
	const int64 *values = scaled_input(states, groups, &input, counts, room);
	int64 *best = states->integers;
	int64 flip = states->empty > 0 ? -1 : 0;

	if (values != NULL && states->display == NULL)
		extremes_keep(best, groups, values, flip);
	else if (values != NULL)
		for (int i = 0; i < groups->count; i++)
			if ((values[i] ^ flip) >= (best[groups->ids[i]] ^ flip))
			{
				best[groups->ids[i]] = values[i];
				states->display[groups->ids[i]] = (int8) vector_display_scale(input, i);
			}
}

static Datum
partial_state(const DecimalStates *states, Datum total, int64 rows)
{
	Oid transition = states->base.transition;

	if (transition == F_INT2_AVG_ACCUM || transition == F_INT4_AVG_ACCUM)
		return PointerGetDatum(construct_array(
			(Datum[]){Int64GetDatum(rows), DirectFunctionCall1(numeric_int8, total)}, 2, INT8OID,
			sizeof(int64), true, TYPALIGN_DOUBLE));
	return serialized_numeric_sum(accumulator_caller(CurrentMemoryContext), total, rows,
								  transition == F_INT8_AVG_ACCUM);
}

static bool
is_average(const Accumulator *base)
{
	return base->final == F_INT8_AVG || base->final == F_NUMERIC_AVG ||
		   base->final == F_NUMERIC_POLY_AVG;
}

static Datum
result_of(const DecimalStates *states, int64 group, int64 rows, Oid type)
{
	Datum total = total_of(states, group);

	if (type == INT8OID)
		return DirectFunctionCall1(numeric_int8, total);
	if (type != NUMERICOID)
		return partial_state(states, total, rows);
	return is_average(&states->base)
			   ? DirectFunctionCall2(numeric_div, total, NumericGetDatum(int64_to_numeric(rows)))
			   : total;
}

static void
emit(Accumulator *base, const int64 *groups, int count, const int64 *counts, Vector *out)
{
	DecimalStates *states = (DecimalStates *) base;
	bool is_array = out->type == INT8ARRAYOID;

	vector_reset_for_put(out, count);
	if (states->rests != NULL || is_average(base) ||
		(out->type != INT8OID && out->type != NUMERICOID))
	{
		/* The only state that is not null to begin with is an average's pair of integers. */
		for (int i = 0; i < count; i++)
		{
			bool null = counts[groups[i]] == 0 && !is_array;

			vector_put(out, i,
					   null ? 0 : result_of(states, groups[i], counts[groups[i]], out->type), null);
		}
		return;
	}
	for (int i = 0; i < count; i++)
		vector_put(out, i, states->integers[groups[i]], counts[groups[i]] == 0);
	if (out->type == NUMERICOID)
		out->scale = Max(states->scale, 0);
	for (int i = 0; states->display != NULL && out->type == NUMERICOID && i < count; i++)
		vector_own_display(out)[i] = (uint8) states->display[groups[i]];
}

static const AccumulatorMethods sum_methods = {grow, add_to_sums, emit};
static const AccumulatorMethods extreme_methods = {grow, add_to_extremes, emit};

static Accumulator *
create(const Accumulator *base, const AccumulatorMethods *methods, PGFunction merge, int64 empty)
{
	DecimalStates *states = accumulator_extend(base, sizeof(DecimalStates), methods);

	states->merge = merge;
	states->empty = empty;
	states->base.needs_counts = is_average(base) || base->is_partial;
	return &states->base;
}

Accumulator *
accumulator_for_decimals(const Accumulator *base)
{
	switch (base->transition)
	{
		case F_INT2_SUM:
		case F_INT4_SUM:
		case F_INT2_AVG_ACCUM:
		case F_INT4_AVG_ACCUM:
		case F_INT8_AVG_ACCUM:
		case F_NUMERIC_AVG_ACCUM:
			return create(base, &sum_methods, numeric_add, 0);
		case F_NUMERIC_LARGER:
			return create(base, &extreme_methods, numeric_larger, PG_INT64_MIN);
		case F_NUMERIC_SMALLER:
			return create(base, &extreme_methods, numeric_smaller, PG_INT64_MAX);
		default:
			return NULL;
	}
}
