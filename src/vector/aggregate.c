#include "postgres.h"

#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "common/simd.h"
#include "vector/accumulator.h"
#include "vector/aggregate.h"
#include "vector/filter.h"
#include "vector/grouper.h"
#include "vector/spill.h"

/* Going through all rows once for each of these is quicker than counting row by row. */
#define FEW_GROUPS 10

/* The pairs of value and group that have been seen. Without keys, the value alone decides. */
typedef struct Distinct
{
	Grouper *seen;
	Spill *spill;
	Vector *pair[2];
	Vector *chosen;
} Distinct;

struct Aggregate
{
	AggregateContext *context;
	Accumulator *accumulator;
	int nargs;
	Expression **args;
	Expression *filter;
	Distinct *distinct;
	int64 *counts; /* NULL for as long as it has taken every row */
	Vector *without_nulls;
};

static Distinct *
distinct_create(AggregateContext *context, Aggref *call, Node *argument)
{
	Distinct *distinct = palloc(sizeof(Distinct));
	KeyType types[] = {{exprType(argument), linitial_node(SortGroupClause, call->aggdistinct)->eqop,
						exprCollation(argument)},
					   {INT4OID, Int4EqualOperator}};

	*distinct = (Distinct){
		grouper_create(1 + context->has_keys, types, context->distinct_budget, context->input_rows),
		spill_create(2, context->distinct_budget),
		{vector_create(types[0].type), vector_create(INT4OID)},
		vector_create(types[0].type)};
	return distinct;
}

Aggregate *
aggregate_create(AggregateContext *context, Aggref *call, List *inputs)
{
	Aggregate *aggregate = palloc0(sizeof(Aggregate));
	bool only_counts = call->aggfnoid == F_COUNT_ANY && call->aggdistinct == NIL;

	aggregate->context = context;
	aggregate->accumulator = accumulator_create(call, context->states);
	context->counts_rows |=
		aggregate->accumulator->needs_counts && call->aggfilter == NULL && call->aggdistinct == NIL;
	aggregate->nargs = list_length(call->args);
	aggregate->args = palloc(aggregate->nargs * sizeof(Expression *));
	for (int i = 0; i < aggregate->nargs; i++)
		aggregate->args[i] = (only_counts ? expression_compile_nulls : expression_compile)(
			context->evaluator, list_nth(inputs, i));
	if (call->aggfilter != NULL)
		aggregate->filter = expression_compile(context->evaluator, llast(inputs));
	if (call->aggdistinct != NIL)
		aggregate->distinct = distinct_create(context, call, linitial(inputs));
	if (aggregate->nargs > 0)
		aggregate->without_nulls = vector_create(exprType(linitial(inputs)));
	return aggregate;
}

void
aggregate_grow(Aggregate *aggregate, int from, int to)
{
	Accumulator *accumulator = aggregate->accumulator;

	if (from == 0)
		aggregate->counts = NULL;
	if (from == 0 && aggregate->distinct != NULL)
		grouper_restart(aggregate->distinct->seen);
	if (aggregate->counts != NULL)
		aggregate->counts =
			accumulator_grow_array(accumulator, aggregate->counts, sizeof(int64), from, to);
	if (accumulator->methods->grow != NULL)
		accumulator->methods->grow(accumulator, from, to);
	accumulator->capacity = to;
}

VECTORIZED void
count_rows(int64 *counts, const Groups *groups)
{
	const int32 *ids = groups->ids;
	int count = groups->count;

	if (groups->is_one)
		counts[ids[0]] += count;
	else if (groups->limit <= FEW_GROUPS)
		for (int32 group = 0; group < groups->limit; group++)
		{
			int32 found = 0;

			for (int i = 0; i < count; i++)
				found += ids[i] == group;
			counts[group] += found;
		}
	else
#pragma GCC unroll 4
		for (int i = 0; i < count; i++)
			counts[ids[i]]++;
}

static void
keep_own_counts(Aggregate *aggregate)
{
	AggregateContext *context = aggregate->context;

	if (aggregate->counts == NULL)
		aggregate->counts = memcpy(accumulator_grow_array(aggregate->accumulator, NULL,
														  sizeof(int64), 0, context->capacity),
								   context->rows, context->capacity * sizeof(int64));
}

static const int64 *
counts_of(const Aggregate *aggregate)
{
	return aggregate->counts != NULL ? aggregate->counts : aggregate->context->rows;
}

static void
accumulate(Aggregate *aggregate, const Groups *groups, Vector **args)
{
	Accumulator *accumulator = aggregate->accumulator;

	if (groups->count == 0)
		return;
	if (accumulator->methods->add != NULL)
		accumulator->methods->add(accumulator, groups, args, counts_of(aggregate));
	if (aggregate->counts != NULL)
		count_rows(aggregate->counts, groups);
}

static void
spill_unseen(Distinct *distinct, Vector **pair, const Groups *found)
{
	uint64 hashes[WINDOW_ROWS];
	Rows all = {found->count};
	Subset unseen;
	const Rows *rows = groups_choose(found, false, &all, &unseen);

	grouper_hash(distinct->seen, pair, found->count, distinct->spill->depth, hashes);
	spill_write(distinct->spill, pair, hashes, rows->positions, rows->count);
}

static void
accumulate_distinct(Aggregate *aggregate, Vector **pair, int count)
{
	Distinct *distinct = aggregate->distinct;
	int next = grouper_count(distinct->seen);
	uint16 firsts[WINDOW_ROWS + 1];
	Groups found;
	int nfirsts = 0;

	grouper_find(distinct->seen, pair, count, true, &found);
	if (found.missing > 0)
		spill_unseen(distinct, pair, &found);
	aggregate->context->rows_spilled += found.missing;
	if (grouper_count(distinct->seen) == next)
		return;

	for (int i = 0; i < count; i++)
	{
		firsts[nfirsts] = i;
		nfirsts += found.ids[i] == next + nfirsts;
	}
	for (int i = 0; i < nfirsts; i++)
		found.ids[i] = (int32) pair[1]->values[firsts[i]];
	found.count = nfirsts;
	found.limit = aggregate->context->capacity;
	found.is_one = !aggregate->context->has_keys;
	if (aggregate->accumulator->methods->add != NULL)
		vector_select(distinct->chosen, pair[0], firsts, nfirsts);
	accumulate(aggregate, &found, &distinct->chosen);
}

VECTORIZED static void
add_distinct(Aggregate *aggregate, const Groups *groups, Vector *values)
{
	Vector *numbers = aggregate->distinct->pair[1];
	int64 *ids;

	vector_reset(numbers, groups->count);
	ids = vector_own_values(numbers);
	for (int i = 0; i < groups->count; i++)
		ids[i] = groups->ids[i];
	accumulate_distinct(aggregate, (Vector *[]){values, numbers}, groups->count);
}

/* Returns the groups that are left, perhaps in `room`. */
static const Groups *
drop_nulls(Aggregate *aggregate, const Groups *groups, Vector **argument, Groups *room)
{
	uint64 bits[WINDOW_WORDS];
	Rows all = {groups->count};
	Subset present;
	const Rows *rows;

	bits_of_present((*argument)->nulls, groups->count, bits);
	if ((rows = subset_choose_bits(&present, &all, bits)) == &all)
		return groups;
	keep_own_counts(aggregate);
	groups_select(room, groups, rows->positions, rows->count);
	if (aggregate->accumulator->methods->add != NULL || aggregate->distinct != NULL)
	{
		vector_select(aggregate->without_nulls, *argument, rows->positions, rows->count);
		aggregate->without_nulls->nulls = NULL;
		*argument = aggregate->without_nulls;
	}
	return room;
}

void
aggregate_add(Aggregate *aggregate, const Rows *rows, const Groups *groups)
{
	Vector *args[FUNC_MAX_ARGS];
	Subset passed;
	Groups fewer;

	if (aggregate->filter != NULL || aggregate->distinct != NULL)
		keep_own_counts(aggregate);
	if (aggregate->filter != NULL)
	{
		uint64 bits[WINDOW_WORDS];

		condition_bits(aggregate->filter, rows, bits);
		if ((rows = subset_choose_bits(&passed, rows, bits))->count == 0)
			return;
		if (rows->count < groups->count)
		{
			groups_select(&fewer, groups, passed.indexes, rows->count);
			groups = &fewer;
		}
	}
	for (int i = 0; i < aggregate->nargs; i++)
		args[i] = expression_evaluate(aggregate->args[i], rows);
	if (aggregate->nargs > 0 && args[0]->nulls != NULL &&
		!aggregate->accumulator->methods->takes_nulls)
		groups = drop_nulls(aggregate, groups, &args[0], &fewer);

	if (aggregate->distinct == NULL)
		accumulate(aggregate, groups, args);
	else if (groups->count > 0)
		add_distinct(aggregate, groups, args[0]);
}

void
aggregate_finish(Aggregate *aggregate)
{
	Distinct *distinct = aggregate->distinct;
	Rows rows;

	while (distinct != NULL && spill_next_run(distinct->spill))
	{
		grouper_restart(distinct->seen);
		while (spill_read(distinct->spill, &rows))
		{
			MemoryContextReset(aggregate->context->evaluator->window);
			for (int i = 0; i < 2; i++)
				distinct->spill->source.load(&distinct->spill->source, i, &rows, distinct->pair[i]);
			accumulate_distinct(aggregate, distinct->pair, rows.count);
		}
	}
	aggregate_close(aggregate);
}

void
aggregate_emit(Aggregate *aggregate, const int64 *groups, int count, Vector *out)
{
	aggregate->accumulator->methods->emit(aggregate->accumulator, groups, count,
										  counts_of(aggregate), out);
}

void
aggregate_close(Aggregate *aggregate)
{
	if (aggregate->distinct != NULL)
		spill_clear(aggregate->distinct->spill);
}
