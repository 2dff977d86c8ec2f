#include "postgres.h"

#include "vector/branch.h"
#include "vector/filter.h"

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

/* Returns how many rows are left. */
VECTORIZED static int
narrow_mask(int64 *pg_restrict mask, bool is_first, const Vector *truth, int count)
{
	const int64 *values = truth->values;
	const bool *nulls = truth->nulls;
	int64 left = 0;

	for (int i = 0; i < count; i++)
	{
		int64 passes = nulls != NULL ? (values[i] != 0) & !nulls[i] : values[i] != 0;

		left += mask[i] = is_first ? passes : passes & mask[i];
	}
	return (int) left;
}

static const Rows *
choose(Filter *filter, const Rows *rows, const int64 *mask)
{
	return subset_choose(&filter->subsets[rows == &filter->subsets[0].rows], rows, mask);
}

const Rows *
filter_apply(Filter *filter, const Rows *rows, int *applied)
{
	static const Rows none = {0};
	int64 mask[WINDOW_ROWS] pg_attribute_aligned(64);
	int left = rows->count;
	int next;

	for (next = 0; next < filter->count && left > 0; next++)
	{
		Expression *condition = filter->conditions[next];
		Vector *truth;

		if (filter->holds != NULL && filter->holds[next])
			continue;
		if (left < rows->count &&
			(!expression_is_cheap(condition) || left * CHOSEN_ROW_COST < rows->count))
			rows = choose(filter, rows, mask);
		if ((truth = expression_evaluate(condition, rows)) == NULL)
			break;
		left = narrow_mask(mask, left == rows->count, vector_flatten(truth), rows->count);
	}
	*applied = next;
	return left == 0 ? &none : left < rows->count ? choose(filter, rows, mask) : rows;
}
