#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "common/simd.h"
#include "vector/filter.h"
#include "vector/join_table.h"

typedef enum Phase
{
	BUILDING,
	PROBING,
	PAIRING,
	LISTING_OUTER, /* the window's rows that had no match */
	LISTING_INNER  /* the same for the pass */
} Phase;

struct Joiner
{
	ColumnSource source;
	JoinType kind;
	bool is_reversed;
	JoinNeeds needs;
	bool stops_at_match;
	Evaluator *outer;
	int outer_columns;
	Evaluator *evaluator; /* of the pairs */
	Filter *conditions;
	JoinTable *table;
	Phase phase;

	/*
	 * Where the keys alone do not tell which rows of the left side have a match: a mark for each
	 * position of the outer window, or in a reversed join for each inner row. Otherwise NULL.
	 */
	bool *marks;
	int next_unmarked;

	/* The outer window, and those of its rows that have matches yet to be given out. */
	const Rows *probed;
	const int32 *firsts;
	int nwaiting;
	uint16 waiting_positions[WINDOW_ROWS];
	int32 waiting_rows[WINDOW_ROWS];

	/* The window of pairs. */
	Rows pairs;
	Subset matched;
	const Rows *outer_rows; /* NULL for all nulls */
	int64 inner_rows[WINDOW_ROWS];
	Subset chosen;
	Subset narrowed;
	uint64 narrowed_for;
};

static void
load_outer(Joiner *joiner, int column, const Rows *rows, Vector *out)
{
	ColumnSource *source = joiner->outer->source;
	Subset *narrowed = &joiner->narrowed;

	if (rows->serial != joiner->pairs.serial && rows->serial != joiner->narrowed_for)
	{
		for (int i = 0; i < rows->count; i++)
			narrowed->positions[i] = rows_position(joiner->outer_rows, rows_position(rows, i));
		narrowed->rows = rows_make(rows->count, narrowed->positions);
		joiner->narrowed_for = rows->serial;
	}
	source->load(source, column,
				 rows->serial == joiner->pairs.serial ? joiner->outer_rows : &narrowed->rows, out);
}

static void
load(ColumnSource *source, int column, const Rows *rows, Vector *out)
{
	Joiner *joiner = (Joiner *) source;

	if (column >= joiner->outer_columns)
		kept_load(joiner->table->columns[column - joiner->outer_columns], joiner->inner_rows, rows,
				  out);
	else if (joiner->outer_rows == NULL)
		vector_fill(out, 0, true, rows->count);
	else
		load_outer(joiner, column, rows, out);
}

Joiner *
joiner_create(const JoinPlan *plan)
{
	Joiner *joiner = palloc0(sizeof(Joiner));
	bool keeps_unmatched = plan->kind == JOIN_LEFT || plan->kind == JOIN_ANTI;

	joiner->source.load = load;
	joiner->kind = plan->kind;
	joiner->is_reversed = plan->is_reversed;
	joiner->stops_at_match = plan->kind == JOIN_SEMI || plan->kind == JOIN_ANTI;
	joiner->needs =
		(JoinNeeds){keeps_unmatched && !plan->is_reversed, keeps_unmatched && plan->is_reversed,
					joiner->stops_at_match && !plan->is_reversed && plan->conditions == NIL};
	joiner->outer = plan->outer.evaluator;
	joiner->outer_columns = list_length(plan->outer.columns);
	joiner->evaluator = plan->evaluator;
	joiner->evaluator->source = &joiner->source;
	joiner->conditions = filter_create(plan->evaluator, plan->conditions);
	joiner->table = join_table_create(plan, joiner->needs);
	if (plan->conditions != NIL && !plan->is_reversed)
		joiner->marks = palloc(WINDOW_ROWS);
	return joiner;
}

ColumnSource *
joiner_source(Joiner *joiner)
{
	return &joiner->source;
}

static const Rows *
open_pairs(Joiner *joiner, const Rows *outer_rows, int count)
{
	joiner->outer_rows = outer_rows;
	joiner->pairs = rows_make(count, NULL);
	return &joiner->pairs;
}

/* Without marks, an outer row that has no match is paired with NO_ROW in its turn. */
static inline int32
least_row(const Joiner *joiner)
{
	return joiner->needs.unmatched_outer && joiner->marks == NULL ? NO_ROW : 1;
}

VECTORIZED static const Rows *
pair_once(Joiner *joiner)
{
	const int32 *firsts = joiner->firsts;
	int32 least = least_row(joiner);
	int32 most = joiner->kind == JOIN_ANTI && joiner->marks == NULL ? NO_ROW : PG_INT32_MAX;
	int count = joiner->probed->count;
	int64 *pg_restrict inner_rows = joiner->inner_rows;
	int64 mask[WINDOW_ROWS];
	int64 kept = 0;

	for (int i = 0; i < count; i++)
	{
		kept += mask[i] = (firsts[i] >= least) & (firsts[i] <= most);
		inner_rows[i] = firsts[i];
	}
	if (kept == count)
		return open_pairs(joiner, joiner->probed, count);
	subset_choose(&joiner->matched, joiner->probed, mask);
	for (int i = 0; i < kept; i++)
		inner_rows[i] = firsts[joiner->matched.indexes[i]];
	return open_pairs(joiner, &joiner->matched.rows, (int) kept);
}

static void
list_waiting(Joiner *joiner)
{
	const int32 *firsts = joiner->firsts;
	int32 least = least_row(joiner);
	uint64 bits[WINDOW_WORDS];
	int count = joiner->probed->count;
	const Rows *rows;

	SET_BITS(bits, count, firsts[i] >= least);
	rows = subset_choose_bits(&joiner->matched, joiner->probed, bits);
	joiner->nwaiting = rows->count;
	for (int i = 0; i < rows->count; i++)
	{
		joiner->waiting_positions[i] = rows_position(rows, i);
		joiner->waiting_rows[i] = firsts[joiner->matched.indexes[i]];
	}
}

/* From `row` on. Marked rows are of no more use, so the chain takes a short cut past them. */
static inline int32
first_unmarked(int32 *chain, const bool *marks, int32 row)
{
	int32 found = row;

	if (marks == NULL || !marks[row])
		return row;
	while (marks[found])
		found = chain[found];
	return chain[row] = found;
}

/* Where one match is enough, the outer rows take turns, so that few pairs are tried in vain. */
static const Rows *
pair_along_chains(Joiner *joiner)
{
	const bool *settled = joiner->stops_at_match ? joiner->marks : NULL;
	const bool *settled_outer = joiner->is_reversed ? NULL : settled;
	const bool *settled_inner = joiner->is_reversed ? settled : NULL;
	int nwaiting = joiner->nwaiting;
	int share = settled_outer != NULL ? WINDOW_ROWS / Max(nwaiting, 1) : WINDOW_ROWS;
	int32 *chain = joiner->table->chain;
	int count = 0;
	int left = 0;

	for (int i = 0; i < nwaiting; i++)
	{
		uint16 position = joiner->waiting_positions[i];
		int32 row = first_unmarked(chain, settled_inner, joiner->waiting_rows[i]);
		int end = Min(count + share, WINDOW_ROWS);
		bool has_more = settled_outer != NULL	? !settled_outer[position]
						: settled_inner != NULL ? row != NO_ROW
												: true;

		for (; has_more && count < end; has_more = row != NO_ROW)
		{
			joiner->matched.positions[count] = position;
			joiner->inner_rows[count++] = row;
			row = first_unmarked(chain, settled_inner, chain[row]);
		}
		if (has_more)
		{
			joiner->waiting_positions[left] = position;
			joiner->waiting_rows[left++] = row;
		}
	}
	joiner->nwaiting = left;
	joiner->matched.rows = rows_make(count, joiner->matched.positions);
	return open_pairs(joiner, &joiner->matched.rows, count);
}

/* Marks the left rows of the pairs that meet the conditions, and returns the pairs to give out. */
static const Rows *
mark_matches(Joiner *joiner, const Rows *pairs)
{
	static const Rows none = {0};
	bool *marks = joiner->marks;
	int64 is_first[WINDOW_ROWS];
	int applied;

	MemoryContextReset(joiner->evaluator->window);
	pairs = filter_apply(joiner->conditions, pairs, &applied);
	for (int i = 0, count = pairs->count; i < count; i++)
	{
		int pair = rows_position(pairs, i);
		bool *mark = &marks[joiner->is_reversed ? joiner->inner_rows[pair]
												: rows_position(joiner->outer_rows, pair)];

		is_first[i] = !*mark;
		*mark = true;
	}
	return joiner->kind == JOIN_ANTI   ? &none
		   : joiner->kind == JOIN_SEMI ? subset_choose(&joiner->chosen, pairs, is_first)
									   : pairs;
}

static const Rows *
next_pairs(Joiner *joiner)
{
	const Rows *pairs =
		joiner->table->chain != NULL ? pair_along_chains(joiner) : pair_once(joiner);

	if (joiner->nwaiting == 0)
		joiner->phase =
			joiner->needs.unmatched_outer && joiner->marks != NULL ? LISTING_OUTER : PROBING;
	return joiner->marks != NULL ? mark_matches(joiner, pairs) : pairs;
}

static const Rows *
unmarked_outer(Joiner *joiner)
{
	int64 mask[WINDOW_ROWS];
	const Rows *rows;

	for (int i = 0; i < joiner->probed->count; i++)
		mask[i] =
			joiner->firsts[i] != SET_ASIDE && !joiner->marks[rows_position(joiner->probed, i)];
	rows = subset_choose(&joiner->matched, joiner->probed, mask);
	memset(joiner->inner_rows, NO_ROW, rows->count * sizeof(int64));
	joiner->phase = PROBING;
	return open_pairs(joiner, rows, rows->count);
}

static const Rows *
unmarked_inner(Joiner *joiner)
{
	int row = joiner->next_unmarked;
	int count = 0;

	for (; row < joiner->table->rows && count < WINDOW_ROWS; row++)
		if (!joiner->marks[row])
			joiner->inner_rows[count++] = row;
	joiner->next_unmarked = row;
	if (row == joiner->table->rows)
		joiner->phase = BUILDING;
	return open_pairs(joiner, NULL, count);
}

static bool
build(Joiner *joiner)
{
	if (!join_table_build(joiner->table))
		return false;
	if (joiner->is_reversed)
		joiner->marks = MemoryContextAllocExtended(joiner->table->context, joiner->table->rows,
												   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	joiner->next_unmarked = 1;
	joiner->phase = PROBING;
	return true;
}

static void
probe(Joiner *joiner)
{
	if ((joiner->probed = join_table_probe(joiner->table, &joiner->firsts)) == NULL)
	{
		joiner->phase = joiner->needs.unmatched_inner ? LISTING_INNER : BUILDING;
		return;
	}
	if (joiner->marks != NULL && !joiner->is_reversed)
		memset(joiner->marks, false, WINDOW_ROWS);
	joiner->nwaiting = 0;
	if (joiner->table->chain != NULL)
		list_waiting(joiner);
	joiner->phase = PAIRING;
}

bool
joiner_next(Joiner *joiner, Rows *window)
{
	const Rows *rows = NULL;

	while (rows == NULL || rows->count == 0)
	{
		CHECK_FOR_INTERRUPTS();
		if (joiner->phase == BUILDING && !build(joiner))
			return false;
		if (joiner->phase == PROBING)
			probe(joiner);
		rows = joiner->phase == PAIRING			? next_pairs(joiner)
			   : joiner->phase == LISTING_OUTER ? unmarked_outer(joiner)
			   : joiner->phase == LISTING_INNER ? unmarked_inner(joiner)
												: NULL;
	}
	*window = *rows;
	return true;
}

void
joiner_clear(Joiner *joiner)
{
	join_table_clear(joiner->table);
	evaluator_rescan(joiner->evaluator);
	joiner->phase = BUILDING;
}
