/* min and max of what sorts as an integer, and of floats; also bool_and and bool_or. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "common/simd.h"
#include "vector/accumulator.h"
#include "vector/convert.h"

typedef struct Extremes
{
	Accumulator base;
	int64 flip;
	int64 *best;
	bool is_float;
	int64 *floats; /* whose ordinals are in `best` */
} Extremes;

VECTORIZED void
extremes_keep(int64 *best, const Groups *groups, const int64 *values, int64 flip)
{
	const int32 *ids = groups->ids;
	int64 greatest = best[ids[0]] ^ flip;
	int count = groups->count;

	if (groups->is_one)
	{
		for (int i = 0; i < count; i++)
			greatest = Max(greatest, values[i] ^ flip);
		best[ids[0]] = greatest ^ flip;
		return;
	}
	for (int i = 0; i < count; i++)
		if (unlikely((values[i] ^ flip) > (best[ids[i]] ^ flip)))
			best[ids[i]] = values[i];
}

static void
grow(Accumulator *base, int from, int to)
{
	Extremes *extremes = (Extremes *) base;

	extremes->best = accumulator_grow_array(base, extremes->best, sizeof(int64), from, to);
	for (int group = from; group < to; group++)
		extremes->best[group] = PG_INT64_MIN ^ extremes->flip;
	if (extremes->is_float)
		extremes->floats = accumulator_grow_array(base, extremes->floats, sizeof(int64), from, to);
}

static void
add(Accumulator *base, const Groups *groups, Vector **args, const int64 *counts)
{
	Extremes *extremes = (Extremes *) base;
	const int64 *values = vector_flatten(args[0])->values;
	const int64 *ordinals = extremes->is_float ? vector_float_ordinals(args[0]) : NULL;
	int64 *best = extremes->best;
	int64 flip = extremes->flip;

	if (ordinals == NULL)
	{
		extremes_keep(best, groups, values, flip);
		return;
	}
	/* Of 0 and -0, PostgreSQL keeps the last. */
	for (int i = 0; i < groups->count; i++)
		if (unlikely((ordinals[i] ^ flip) >= (best[groups->ids[i]] ^ flip)))
		{
			best[groups->ids[i]] = ordinals[i];
			extremes->floats[groups->ids[i]] = values[i];
		}
}

static void
emit(Accumulator *base, const int64 *groups, int count, const int64 *counts, Vector *out)
{
	Extremes *extremes = (Extremes *) base;
	const int64 *values = extremes->is_float ? extremes->floats : extremes->best;

	vector_reset_for_put(out, count);
	for (int i = 0; i < count; i++)
		vector_put(out, i, values[groups[i]], counts[groups[i]] == 0);
}

static const AccumulatorMethods methods = {grow, add, emit};

Accumulator *
accumulator_for_extremes(const Accumulator *base, Oid sort_operator)
{
	TypeClass class =
		OidIsValid(sort_operator) ? type_class(base->aggregate->aggtranstype) : CLASS_OTHER;
	Extremes *extremes;

	if (class != CLASS_INTEGER && class != CLASS_ORDERED && class != CLASS_FLOAT)
		return NULL;
	extremes = accumulator_extend(base, sizeof(Extremes), &methods);
	extremes->flip = strcmp(get_opname(sort_operator), "<") == 0 ? -1 : 0;
	extremes->is_float = class == CLASS_FLOAT;
	return &extremes->base;
}
