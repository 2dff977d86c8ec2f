#include "postgres.h"

#include "vector/filter.h"
#include "vector/kernel.h"

/* Decoding chosen rows costs about this many times as much as decoding all in a row. */
#define CHOSEN_ROW_COST 6

Filter *
filter_create(Evaluator *evaluator, List *conditions)
{
	int count = list_length(conditions);
	Filter *filter = palloc(sizeof(Filter));

	*filter = (Filter){count, palloc(count * sizeof(Expression *)), NULL,
					   count > 0 ? palloc(Min(count, 2) * sizeof(Subset)) : NULL};
	for (int i = 0; i < count; i++)
		filter->conditions[i] = expression_compile(evaluator, list_nth(conditions, i));
	return filter;
}

VECTORIZED bool
condition_bits(Expression *condition, const Rows *rows, uint64 *bits)
{
	uint64 present[WINDOW_WORDS];
	int count = rows->count;
	const int64 *values;
	Vector *truth;

	if (compare_into_bits(condition, rows, bits))
		truth = condition->args[condition->args[0]->is_constant]->result;
	else if ((truth = expression_evaluate(condition, rows)) == NULL)
		return false;
	else
	{
		values = vector_flatten(truth)->values;
		SET_BITS(bits, count, values[i] != 0);
	}
	if (truth->nulls == NULL)
		return true;
	bits_of_present(truth->nulls, count, present);
	for (int word = 0; word * 64 < count; word++)
		bits[word] &= present[word];
	return true;
}

static const Rows *
choose(Filter *filter, const Rows *rows, const uint64 *bits)
{
	return subset_choose_bits(&filter->subsets[rows == &filter->subsets[0].rows], rows, bits);
}

VECTORIZED const Rows *
filter_apply(Filter *filter, const Rows *rows, int *applied)
{
	static const Rows none = {0};
	uint64 passed[WINDOW_WORDS];
	uint64 bits[WINDOW_WORDS];
	int left = rows->count;
	int next;

	for (next = 0; next < filter->count && left > 0; next++)
	{
		Expression *condition = filter->conditions[next];
		bool is_first;

		if (filter->holds != NULL && filter->holds[next])
			continue;
		if (left < rows->count && (!condition->is_cheap || left * CHOSEN_ROW_COST < rows->count))
			rows = choose(filter, rows, passed);
		if (!condition_bits(condition, rows, bits))
			break;
		is_first = left == rows->count;
		left = 0;
		for (int word = 0; word * 64 < rows->count; word++)
			left += __builtin_popcountll(passed[word] =
											 is_first ? bits[word] : bits[word] & passed[word]);
	}
	*applied = next;
	return left == 0 ? &none : left < rows->count ? choose(filter, rows, passed) : rows;
}
