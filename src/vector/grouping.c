#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "vector/aggregate.h"
#include "vector/convert.h"
#include "vector/grouper.h"
#include "vector/grouping.h"
#include "vector/spill.h"

typedef struct InputColumn
{
	Expression *expression; /* NULL if nothing reads it */
	int restored_key;		/* the key that gives it back, or -1 */
	bool is_carried;		/* otherwise it has to be kept for each group, if it is wanted */
	Vector *carried;
} InputColumn;

struct Grouping
{
	ColumnSource source;
	ColumnSource *input;
	AggregateContext shared;
	int ncolumns;
	InputColumn *columns;
	List *keys;
	List *aggregates;
	Grouper *grouper;
	Spill *spill;
	Vector **spilled;

	enum
	{
		UNSTARTED,
		ADDING,
		EMITTING
	} phase;
	int groups_seen;
	int window_start;
	int next_group;
};

static void
load(ColumnSource *source, int number, const Rows *rows, Vector *out)
{
	Grouping *grouping = (Grouping *) source;
	InputColumn *column = &grouping->columns[Min(number, grouping->ncolumns)];
	int64 groups[WINDOW_ROWS];

	for (int i = 0; i < rows->count; i++)
		groups[i] = grouping->window_start + rows_position(rows, i);
	if (number >= grouping->ncolumns)
	{
		MemoryContext caller = MemoryContextSwitchTo(grouping->shared.evaluator->window);

		aggregate_emit(list_nth(grouping->aggregates, number - grouping->ncolumns), groups,
					   rows->count, out);
		MemoryContextSwitchTo(caller);
	}
	else if (column->is_carried)
		vector_gather(out, column->carried, groups, rows->count);
	else
		grouper_restore_key(grouping->grouper, column->restored_key, groups, rows->count, out);
}

static void
prepare_columns(Grouping *grouping, const GroupingPlan *plan)
{
	Bitmapset *read = columns_read((Node *) plan->inputs, NULL);
	ListCell *cell;

	grouping->columns = palloc0((grouping->ncolumns + 1) * sizeof(InputColumn));
	for (int number = 0; number < grouping->ncolumns; number++)
	{
		InputColumn *column = &grouping->columns[number];

		column->restored_key = -1;
		foreach(cell, plan->keys)
			if (lfirst_int(cell) == number &&
				key_is_restorable(grouping->grouper->coders[foreach_current_index(cell)]))
				column->restored_key = foreach_current_index(cell);
		column->is_carried = column->restored_key < 0 && bms_is_member(number, plan->wanted);
		if (column->is_carried || bms_is_member(number, read) ||
			list_member_int(plan->keys, number))
			column->expression =
				expression_compile(grouping->shared.evaluator, list_nth(plan->columns, number));
	}
}

Grouping *
grouping_create(const GroupingPlan *plan, Evaluator *evaluator)
{
	Grouping *grouping = palloc0(sizeof(Grouping));
	int shares = plan->keys != NIL;
	Size budget;
	ListCell *cell;

	foreach(cell, plan->aggregates)
		shares += lfirst_node(Aggref, cell)->aggdistinct != NIL;
	budget = get_hash_memory_limit() / Max(shares, 1);

	grouping->source.load = load;
	grouping->input = evaluator->source;
	grouping->ncolumns = list_length(plan->columns);
	grouping->keys = plan->keys;
	grouping->grouper =
		grouper_create(list_length(plan->keys), plan->key_types, budget, plan->input_rows);
	grouping->spill = spill_create(grouping->ncolumns, budget);
	grouping->spilled = palloc0(grouping->ncolumns * sizeof(Vector *));
	grouping->shared = (AggregateContext){evaluator, grouping->grouper->context, plan->keys != NIL,
										  budget, plan->input_rows};
	prepare_columns(grouping, plan);
	foreach(cell, plan->aggregates)
		grouping->aggregates =
			lappend(grouping->aggregates,
					aggregate_create(&grouping->shared, lfirst(cell),
									 list_nth(plan->inputs, foreach_current_index(cell))));
	return grouping;
}

ColumnSource *
grouping_source(Grouping *grouping)
{
	return &grouping->source;
}

/* Without keys there is one group, even of no rows. */
static int
group_count(const Grouping *grouping)
{
	return grouping->keys != NIL ? grouper_count(grouping->grouper) : 1;
}

static void
make_room(Grouping *grouping)
{
	AggregateContext *shared = &grouping->shared;
	int count = Max(group_count(grouping), 1);
	int capacity =
		count <= WINDOW_ROWS ? (int) pg_nextpower2_32(count) : TYPEALIGN(WINDOW_ROWS, count);
	ListCell *cell;

	if (capacity <= shared->capacity)
		return;
	shared->rows =
		groups_grow_array(shared->rows, sizeof(int64), shared->capacity, capacity, shared->states);
	foreach(cell, grouping->aggregates)
		aggregate_grow(lfirst(cell), shared->capacity, capacity);
	shared->capacity = capacity;
}

static void
begin_pass(Grouping *grouping)
{
	grouper_restart(grouping->grouper);
	for (int number = 0; number < grouping->ncolumns; number++)
		grouping->columns[number].carried = NULL;
	grouping->shared.capacity = grouping->groups_seen = 0;
	grouping->shared.rows = NULL;
	make_room(grouping);
	grouping->phase = ADDING;
}

static void
carry_first_rows(Grouping *grouping, const Rows *rows, const Groups *groups, int first_new)
{
	MemoryContext states = grouping->shared.states;

	for (InputColumn *column = grouping->columns; column < grouping->columns + grouping->ncolumns;
		 column++)
	{
		Vector *values = column->is_carried ? expression_evaluate(column->expression, rows) : NULL;

		if (values != NULL && column->carried == NULL)
		{
			MemoryContext caller = MemoryContextSwitchTo(states);

			vector_reset_for_put(column->carried = vector_create_like(values), 0);
			MemoryContextSwitchTo(caller);
		}
		for (int i = 0, next = first_new; values != NULL && i < rows->count; i++)
			if (groups->ids[i] == next)
			{
				bool null = vector_is_null(values, i);

				vector_append(column->carried, null ? 0 : vector_datum(values, i), null, states);
				next++;
			}
	}
}

static void
spill_missing(Grouping *grouping, const Rows *rows, const Groups *groups, Vector **keys)
{
	uint64 hashes[WINDOW_ROWS];
	Rows all = {rows->count};
	Subset subset;
	const Rows *missing = groups_choose(groups, false, &all, &subset);

	grouper_hash(grouping->grouper, keys, rows->count, grouping->spill->depth, hashes);
	for (int number = 0; number < grouping->ncolumns; number++)
		if (grouping->columns[number].expression != NULL)
			grouping->spilled[number] =
				expression_evaluate(grouping->columns[number].expression, rows);
	spill_write(grouping->spill, grouping->spilled, hashes, missing->positions, missing->count);
}

static void
find_groups(Grouping *grouping, const Rows *rows, Groups *groups)
{
	Vector *keys[MAX_GROUP_KEYS];
	int before = group_count(grouping);
	ListCell *cell;

	if (grouping->keys == NIL)
	{
		groups->count = rows->count;
		groups->missing = 0;
		groups->limit = 1;
		groups->is_one = true;
		memset(groups->ids, 0, rows->count * sizeof(int32));
		return;
	}
	foreach(cell, grouping->keys)
		keys[foreach_current_index(cell)] =
			expression_evaluate(grouping->columns[lfirst_int(cell)].expression, rows);
	grouper_find(grouping->grouper, keys, rows->count, true, groups);
	if (group_count(grouping) > before)
	{
		make_room(grouping);
		carry_first_rows(grouping, rows, groups, before);
	}
	if (groups->missing > 0)
		spill_missing(grouping, rows, groups, keys);
}

void
grouping_add(Grouping *grouping, const Rows *rows)
{
	MemoryContext window = grouping->shared.evaluator->window;
	MemoryContext caller = MemoryContextSwitchTo(window);
	Subset admitted;
	Groups groups;
	ListCell *cell;

	MemoryContextReset(window);
	if (grouping->phase == UNSTARTED)
		begin_pass(grouping);
	find_groups(grouping, rows, &groups);
	if (groups.missing > 0)
	{
		rows = groups_choose(&groups, true, rows, &admitted);
		groups_select(&groups, &groups, admitted.indexes, rows->count);
	}
	if (rows->count > 0)
	{
		foreach(cell, grouping->aggregates)
			aggregate_add(lfirst(cell), rows, &groups);
		if (grouping->shared.counts_rows)
			count_rows(grouping->shared.rows, &groups);
		for (; !grouping->shared.counts_rows && grouping->groups_seen < groups.limit;
			 grouping->groups_seen++)
			grouping->shared.rows[grouping->groups_seen] = 1;
	}
	MemoryContextSwitchTo(caller);
}

static void
finish_pass(Grouping *grouping)
{
	MemoryContext caller = MemoryContextSwitchTo(grouping->shared.evaluator->window);
	ListCell *cell;

	if (grouping->phase == UNSTARTED)
		begin_pass(grouping);
	foreach(cell, grouping->aggregates)
		aggregate_finish(lfirst(cell));
	grouping->phase = EMITTING;
	grouping->next_group = 0;
	MemoryContextSwitchTo(caller);
}

bool
grouping_next(Grouping *grouping, Rows *window)
{
	if (grouping->phase != EMITTING)
		finish_pass(grouping);
	while (grouping->next_group == group_count(grouping))
	{
		if (!spill_next_run(grouping->spill))
			return false;
		grouping->shared.evaluator->source = &grouping->spill->source;
		grouping->phase = UNSTARTED;
		while (spill_read(grouping->spill, window))
			grouping_add(grouping, window);
		finish_pass(grouping);
	}
	MemoryContextReset(grouping->shared.evaluator->window);
	grouping->window_start = grouping->next_group;
	*window = rows_make(Min(group_count(grouping) - grouping->next_group, WINDOW_ROWS), NULL);
	grouping->next_group += window->count;
	return true;
}

void
grouping_clear(Grouping *grouping)
{
	ListCell *cell;

	spill_clear(grouping->spill);
	foreach(cell, grouping->aggregates)
		aggregate_close(lfirst(cell));
	grouping->shared.evaluator->source = grouping->input;
	grouping->phase = UNSTARTED;
}

int64
grouping_rows_spilled(const Grouping *grouping)
{
	return grouping->spill->rows_written + grouping->shared.rows_spilled;
}
