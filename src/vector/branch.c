#include "postgres.h"

#include "vector/branch.h"

typedef struct Branch
{
	Subset subset;
	Vector *spread;
} Branch;

Vector *
branch_evaluate(Expression *branch, const Rows *rows, const int64 *mask)
{
	int64 indexes[WINDOW_ROWS];
	const Rows *reached = rows;
	Vector *result;

	if (!branch->is_cheap && !branch->is_constant)
	{
		if (branch->branch == NULL)
		{
			MemoryContext caller = MemoryContextSwitchTo(branch->evaluator->memory);

			branch->branch = palloc(sizeof(Branch));
			branch->branch->spread = vector_create_like(branch->result);
			MemoryContextSwitchTo(caller);
		}
		reached = subset_choose(&branch->branch->subset, rows, mask);
	}
	if ((result = expression_evaluate(branch, reached)) == NULL)
		return NULL;
	if (reached == rows)
		return vector_flatten(result);

	memset(indexes, 0, rows->count * sizeof(int64));
	for (int i = 0; i < reached->count; i++)
		indexes[branch->branch->subset.indexes[i]] = i;
	vector_gather(branch->branch->spread, result, indexes, rows->count);
	return vector_flatten(branch->branch->spread);
}

VECTORIZED void
mask_of_truth(const Vector *flat, int count, int64 *pg_restrict mask)
{
	const int64 *values = flat->values;
	const uint8 *nulls = null_bytes(flat);

	for (int i = 0; i < count; i++)
		mask[i] = nulls != NULL ? (values[i] != 0) & (nulls[i] ^ 1) : values[i] != 0;
}
