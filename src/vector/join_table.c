#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "common/simd.h"
#include "vector/join_table.h"
#include "vector/sieve.h"
#include "vector/spill.h"

/* The sieve pays while no more than one outer row in this many has a match. */
#define SPARSE_MATCHES 4

typedef struct Side
{
	JoinSidePlan plan;
	ColumnSource *input;
	int ncolumns;
	Expression **columns;
	Expression **keys;
	Vector **spilled;
	Spill *spill;
	Rows read_back;

	/* The rows of the window that are left to look up, and their keys. */
	const Rows *rows;
	Vector *key_values[MAX_GROUP_KEYS];
	Subset narrowed;
	Vector *narrowed_keys[MAX_GROUP_KEYS];
} Side;

typedef struct Table
{
	JoinTable base;
	JoinNeeds needs;
	Bitmapset *wanted;
	KeyBounds *bounds;
	Side outer;
	Side inner;
	Grouper *grouper;
	Groups groups; /* of the rows that were looked up last */
	bool has_begun;

	/* By group plus 1. Without a chain, that is the row itself. */
	int32 *heads;
	int nheads;

	bool may_sift;
	Sieve *sieve;
	int64 outer_rows; /* of this pass */
	bool was_sparse;  /* the last outer window */
	int32 firsts[WINDOW_ROWS];
} Table;

static void
prepare_side(Side *side, const JoinSidePlan *plan, Size budget)
{
	side->plan = *plan;
	side->input = plan->evaluator->source;
	side->ncolumns = list_length(plan->columns);
	side->columns = palloc(side->ncolumns * sizeof(Expression *));
	side->keys = palloc(list_length(plan->keys) * sizeof(Expression *));
	side->spilled = palloc(side->ncolumns * sizeof(Vector *));
	side->spill = spill_create(side->ncolumns, budget);
	for (int i = 0; i < side->ncolumns; i++)
		side->columns[i] = expression_compile(plan->evaluator, list_nth(plan->columns, i));
	for (int i = 0; i < list_length(plan->keys); i++)
	{
		side->keys[i] = expression_compile(plan->evaluator, list_nth(plan->keys, i));
		side->narrowed_keys[i] = vector_create(exprType(list_nth(plan->keys, i)));
	}
}

JoinTable *
join_table_create(const JoinPlan *plan, JoinNeeds needs)
{
	Table *table = palloc0(sizeof(Table));
	Size budget = get_hash_memory_limit();

	table->needs = needs;
	table->wanted = plan->wanted;
	table->bounds = plan->bounds;
	prepare_side(&table->outer, &plan->outer, budget);
	prepare_side(&table->inner, &plan->inner, budget);
	table->grouper =
		grouper_create(list_length(plan->inner.keys), plan->key_types, budget, plan->outer_rows);
	table->may_sift = sieve_is_possible(table->grouper);
	table->base.context = table->grouper->context;
	table->base.columns = palloc0(table->inner.ncolumns * sizeof(KeptColumn *));
	return &table->base;
}

static bool
read_window(Table *table, Side *side)
{
	Evaluator *evaluator = side->plan.evaluator;

	CHECK_FOR_INTERRUPTS();
	side->rows = evaluator->source == side->input			 ? side->plan.next(side->input)
				 : spill_read(side->spill, &side->read_back) ? &side->read_back
															 : NULL;
	if (side->rows == NULL)
		return false;
	MemoryContextReset(evaluator->window);
	for (int key = 0; key < table->grouper->nkeys; key++)
		side->key_values[key] = expression_evaluate(side->keys[key], side->rows);
	return true;
}

/* Drops the rows that the sieve, if there is one, rules out, and perhaps those with a null key. */
static void
narrow(Table *table, Side *side, const Sieve *sieve, bool drops_nulls)
{
	int count = side->rows->count;
	uint64 bits[WINDOW_WORDS];
	bool has_bits = sieve != NULL;

	if (sieve != NULL)
		sieve_test(sieve, side->key_values, count, bits);
	for (int key = 0; drops_nulls && key < table->grouper->nkeys; key++)
	{
		uint64 present[WINDOW_WORDS];

		if (side->key_values[key]->nulls == NULL)
			continue;
		bits_of_present(side->key_values[key]->nulls, count, present);
		for (int word = 0; word * 64 < count; word++)
			bits[word] = has_bits ? bits[word] & present[word] : present[word];
		has_bits = true;
	}
	if (has_bits)
		side->rows = subset_choose_bits(&side->narrowed, side->rows, bits);
	for (int key = 0; side->rows->count < count && key < table->grouper->nkeys; key++)
	{
		vector_select(side->narrowed_keys[key], side->key_values[key], side->narrowed.indexes,
					  side->rows->count);
		side->key_values[key] = side->narrowed_keys[key];
		if (drops_nulls)
			side->key_values[key]->nulls = NULL;
	}
}

static void
look_up(Table *table, Side *side)
{
	table->groups.count = table->groups.missing = 0;
	if (side->rows->count > 0)
		grouper_find(table->grouper, side->key_values, side->rows->count, side == &table->inner,
					 &table->groups);
}

/* Sets aside the rows whose keys have no group. That spoils the keys' values. */
static void
spill_missing(Table *table, Side *side)
{
	uint64 hashes[WINDOW_ROWS];
	Subset subset;
	const Rows *missing = groups_choose(&table->groups, false, side->rows, &subset);

	grouper_hash(table->grouper, side->key_values, side->rows->count, side->spill->depth, hashes);
	for (int i = 0; missing != side->rows && i < missing->count; i++)
		hashes[i] = hashes[subset.indexes[i]];
	for (int i = 0; i < side->ncolumns; i++)
		side->spilled[i] = expression_evaluate(side->columns[i], missing);
	spill_write(side->spill, side->spilled, hashes, NULL, missing->count);
	spill_begin_split(table->outer.spill);
}

static void
start_chains(Table *table)
{
	int rows = table->nheads = table->base.rows;

	table->base.chain = groups_grow_array(NULL, sizeof(int32), 0, rows, table->base.context);
	table->heads = groups_grow_array(NULL, sizeof(int32), 0, rows, table->base.context);
	for (int row = 0; row < rows; row++)
		table->heads[row] = row;
}

static void
link_rows(Table *table)
{
	const Groups *groups = &table->groups;
	int count = groups->count;
	int first = table->base.rows;
	int32 *pg_restrict heads;
	int32 *pg_restrict chain;

	if (table->base.chain == NULL && groups->limit + 1 == first + count)
		return;
	if (table->base.chain == NULL)
		start_chains(table);
	heads = table->heads = groups_grow_array(table->heads, sizeof(int32), table->nheads,
											 groups->limit + 1, table->base.context);
	chain = table->base.chain = groups_grow_array(table->base.chain, sizeof(int32), first,
												  first + count, table->base.context);
	table->nheads = groups->limit + 1;
	for (int i = 0; i < count; i++)
	{
		chain[first + i] = heads[groups->ids[i] + 1];
		heads[groups->ids[i] + 1] = first + i;
	}
}

static const Rows *
choose_first_of_keys(Table *table, Subset *subset)
{
	int64 mask[WINDOW_ROWS];
	int next = table->base.rows - 1;

	for (int i = 0; i < table->groups.count; i++)
		next += (int) (mask[i] = table->groups.ids[i] == next);
	return subset_choose(subset, table->inner.rows, mask);
}

static void
keep_rows(Table *table)
{
	Side *inner = &table->inner;
	Subset subset;
	const Rows *rows = table->needs.one_row_per_key
						   ? choose_first_of_keys(table, &subset)
						   : groups_choose(&table->groups, true, inner->rows, &subset);

	if (rows->count == 0)
		return;
	if (rows != inner->rows)
		groups_select(&table->groups, &table->groups, subset.indexes, rows->count);
	link_rows(table);
	for (int i = 0; i < inner->ncolumns; i++)
		if (table->base.columns[i] != NULL)
			kept_append(table->base.columns[i], expression_evaluate(inner->columns[i], rows),
						rows->count);
	table->base.rows += rows->count;
}

static void
start_bounds(Table *table)
{
	for (int key = 0; key < table->grouper->nkeys; key++)
		table->bounds[key] = (KeyBounds){!table->needs.unmatched_outer &&
											 key_is_integer(table->grouper->coders[key]),
										 PG_INT64_MAX, PG_INT64_MIN};
}

static void
widen_bounds(Table *table)
{
	for (int key = 0; key < table->grouper->nkeys && table->inner.rows->count > 0; key++)
	{
		KeyBounds *bounds = &table->bounds[key];
		Vector *values = table->inner.key_values[key];

		if (!bounds->are_set)
			continue;
		vector_tighten(values);
		bounds->min = Min(bounds->min, values->min);
		bounds->max = Max(bounds->max, values->max);
	}
}

static void
add_inner_window(Table *table)
{
	Side *inner = &table->inner;
	MemoryContext caller = MemoryContextSwitchTo(inner->plan.evaluator->window);

	narrow(table, inner, NULL, !table->needs.unmatched_inner);
	widen_bounds(table);
	look_up(table, inner);
	if (table->groups.missing > 0)
	{
		if (table->sieve == NULL && table->may_sift)
			table->sieve = sieve_create(table->grouper);
		if (table->sieve != NULL)
			sieve_add(table->sieve, inner->key_values, inner->rows->count);
		spill_missing(table, inner);
	}
	keep_rows(table);
	MemoryContextSwitchTo(caller);
}

static bool
next_runs(Table *table)
{
	if (!spill_next_run(table->inner.spill) || !spill_next_run(table->outer.spill))
		return false;
	table->inner.plan.evaluator->source = &table->inner.spill->source;
	table->outer.plan.evaluator->source = &table->outer.spill->source;
	return true;
}

bool
join_table_build(JoinTable *base)
{
	Table *table = (Table *) base;
	Side *inner = &table->inner;

	if (table->has_begun && !next_runs(table))
		return false;
	table->has_begun = true;
	start_bounds(table);
	grouper_restart(table->grouper);
	base->rows = 1;
	base->chain = NULL;
	table->sieve = NULL;
	table->outer_rows = 0;
	table->was_sparse = false;
	for (int i = 0; i < inner->ncolumns; i++)
		if (bms_is_member(table->outer.ncolumns + i, table->wanted))
			base->columns[i] =
				kept_create(exprType(list_nth(inner->plan.columns, i)), base->context);

	while (read_window(table, inner))
		add_inner_window(table);
	for (int i = 0; i < inner->ncolumns; i++)
		if (base->columns[i] != NULL)
			kept_finish(base->columns[i], table->needs.unmatched_outer);
	return true;
}

/* Making one costs about as much as looking its keys up. */
static const Sieve *
sieve_worth_using(Table *table)
{
	if (spill_is_splitting(table->inner.spill))
		return table->sieve;
	if (!table->may_sift || !table->was_sparse ||
		table->outer_rows < grouper_count(table->grouper) + 4 * WINDOW_ROWS)
		return NULL;
	if (table->sieve == NULL)
		table->sieve = sieve_create(table->grouper);
	return table->sieve;
}

/* Replaces the groups with their first rows. */
VECTORIZED static void
find_first_rows(Table *table, bool is_splitting)
{
	int32 *pg_restrict ids = table->groups.ids;
	const int32 *heads = table->heads;
	int count = table->groups.count;

	if (table->base.chain == NULL)
		for (int i = 0; i < count; i++)
			ids[i]++;
	else
		for (int i = 0; i < count; i++)
			ids[i] = heads[ids[i] + 1];
	for (int i = 0; is_splitting && i < count; i++)
		ids[i] = ids[i] == NO_ROW ? SET_ASIDE : ids[i];
}

static const Rows *
probe_window(Table *table, const int32 **firsts)
{
	Side *outer = &table->outer;
	MemoryContext caller = MemoryContextSwitchTo(outer->plan.evaluator->window);
	bool is_splitting = spill_is_splitting(table->inner.spill);
	const Rows *all = outer->rows;

	/* A null key matches nothing, even if it has a group or may get one. */
	narrow(table, outer, sieve_worth_using(table), is_splitting || table->needs.unmatched_inner);
	look_up(table, outer);
	table->outer_rows += all->count;
	table->was_sparse =
		(table->groups.count - table->groups.missing) * SPARSE_MATCHES <= all->count;
	if (is_splitting && table->groups.missing > 0)
		spill_missing(table, outer);
	find_first_rows(table, is_splitting);
	MemoryContextSwitchTo(caller);

	*firsts = table->groups.ids;
	if (outer->rows == all || !table->needs.unmatched_outer)
		return outer->rows;
	*firsts = memset(table->firsts, NO_ROW, all->count * sizeof(int32));
	for (int i = 0; i < outer->rows->count; i++)
		table->firsts[outer->narrowed.indexes[i]] = table->groups.ids[i];
	return all;
}

const Rows *
join_table_probe(JoinTable *base, const int32 **firsts)
{
	Table *table = (Table *) base;

	if (base->rows == 1 && !table->needs.unmatched_outer)
		return NULL;
	while (read_window(table, &table->outer))
	{
		const Rows *rows = probe_window(table, firsts);

		if (rows->count > 0)
			return rows;
	}
	return NULL;
}

void
join_table_clear(JoinTable *base)
{
	Table *table = (Table *) base;

	for (int i = 0; i < 2; i++)
	{
		Side *side = i == 0 ? &table->outer : &table->inner;

		spill_clear(side->spill);
		side->plan.evaluator->source = side->input;
		evaluator_rescan(side->plan.evaluator);
	}
	table->has_begun = false;
}
