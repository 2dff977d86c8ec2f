/*
 * The best rows' keys so far are kept in a heap. Kernels compare a window's first two keys with the
 * worst of those, and only what gets past them is looked at row by row.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "executor/executor.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "vector/convert.h"
#include "vector/filter.h"
#include "vector/top.h"

#define FILTERED_KEYS 2

struct Top
{
	MemoryContext context;
	Evaluator *evaluator;
	int nkeys;
	List *keys;
	List *clauses;
	Expression **columns;
	SortSupport orders;
	bool with_ties;
	binaryheap *best;
	NullableDatum *candidate;
	Cutoff *cutoff;

	/* The worst keys are parameters. There is a filter for each way in which they may be null. */
	ParamListInfo worst;
	Filter *filters[1 << FILTERED_KEYS];
	Subset chosen;
};

static int
compare_rows(Datum a, Datum b, void *argument)
{
	Top *top = argument;
	const NullableDatum *x = (const NullableDatum *) a;
	const NullableDatum *y = (const NullableDatum *) b;
	int order = 0;

	for (int key = 0; order == 0 && key < top->nkeys; key++)
		order = ApplySortComparator(x[key].value, x[key].isnull, y[key].value, y[key].isnull,
									&top->orders[key]);
	return order;
}

Top *
top_create(ColumnSource *source, List *keys, List *clauses, int limit, bool with_ties,
		   Cutoff *cutoff)
{
	Top *top = palloc(sizeof(Top));
	int nkeys = list_length(keys);
	ExprContext parameters = {.ecxt_param_list_info = makeParamList(FILTERED_KEYS),
							  .ecxt_per_query_memory = CurrentMemoryContext};

	*top = (Top){CurrentMemoryContext,
				 evaluator_create(source, NULL, &parameters),
				 nkeys,
				 keys,
				 clauses,
				 palloc(nkeys * sizeof(Expression *)),
				 palloc0(nkeys * sizeof(SortSupportData)),
				 with_ties,
				 binaryheap_allocate(limit, compare_rows, top),
				 palloc(nkeys * sizeof(NullableDatum)),
				 cutoff,
				 parameters.ecxt_param_list_info};
	for (int key = 0; key < nkeys; key++)
	{
		SortGroupClause *clause = list_nth(clauses, key);

		top->columns[key] = expression_compile(top->evaluator, list_nth(keys, key));
		top->orders[key].ssup_cxt = CurrentMemoryContext;
		top->orders[key].ssup_collation = exprCollation(list_nth(keys, key));
		top->orders[key].ssup_nulls_first = clause->nulls_first;
		PrepareSortSupportFromOrderingOp(clause->sortop, &top->orders[key]);
	}
	*cutoff = (Cutoff){top->orders};
	return top;
}

static Expr *
compare_with_worst(const Top *top, int key, Oid operator)
{
	Var *column = list_nth(top->keys, key);
	Param *worst = makeNode(Param);
	OpExpr *comparison;

	*worst = (Param){.xpr.type = T_Param,
					 .paramkind = PARAM_EXTERN,
					 .paramid = key + 1,
					 .paramtype = column->vartype,
					 .paramtypmod = -1,
					 .paramcollid = column->varcollid};
	comparison = (OpExpr *) make_opclause(operator, BOOLOID, false, (Expr *) worst, (Expr *) column,
										  InvalidOid, column->varcollid);
	set_opfuncid(comparison);
	return (Expr *) comparison;
}

static Expr *
null_test(const Top *top, int key, NullTestType type)
{
	NullTest *test = makeNode(NullTest);

	test->arg = list_nth(top->keys, key);
	test->nulltesttype = type;
	return (Expr *) test;
}

static Expr *
boolean_test(Expr *argument, BoolTestType type)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = argument;
	test->booltesttype = type;
	return (Expr *) test;
}

/* True where the key does not come after the worst one. NULL if it never does. */
static Expr *
not_after(const Top *top, int key, bool worst_is_null)
{
	SortGroupClause *clause = list_nth(top->clauses, key);

	if (worst_is_null)
		return clause->nulls_first ? null_test(top, key, IS_NULL) : NULL;
	return boolean_test(compare_with_worst(top, key, clause->sortop),
						clause->nulls_first ? IS_NOT_TRUE : IS_FALSE);
}

static Filter *
filter_for(Top *top, int nulls)
{
	MemoryContext caller = MemoryContextSwitchTo(top->context);
	Oid equality = linitial_node(SortGroupClause, top->clauses)->eqop;
	Expr *first = not_after(top, 0, nulls & 1);
	Expr *second = top->nkeys > 1 ? not_after(top, 1, nulls & 2) : NULL;
	Expr *untied = nulls & 1 ? null_test(top, 0, IS_NOT_NULL)
							 : boolean_test(compare_with_worst(top, 0, equality), IS_NOT_TRUE);
	List *conditions = first != NULL ? list_make1(first) : NIL;

	if (second != NULL)
		conditions = lappend(conditions, make_orclause(list_make2(untied, second)));
	else if (top->nkeys == 1 && !top->with_ties)
		conditions = lappend(conditions, untied);
	top->filters[nulls] = filter_create(top->evaluator, conditions);
	MemoryContextSwitchTo(caller);
	return top->filters[nulls];
}

static inline bool
is_full(const Top *top)
{
	return top->best->bh_size == top->best->bh_space;
}

static const Rows *
filter_by_worst(Top *top, const Rows *rows)
{
	int nulls = top->worst->params[0].isnull | (top->nkeys > 1 && top->worst->params[1].isnull)
												   << 1;
	int applied;

	return filter_apply(top->filters[nulls] ? top->filters[nulls] : filter_for(top, nulls), rows,
						&applied);
}

static void
publish_worst(Top *top)
{
	const NullableDatum *worst = (const NullableDatum *) binaryheap_first(top->best);

	for (int key = 0; key < Min(top->nkeys, FILTERED_KEYS); key++)
		top->worst->params[key] = (ParamExternData){worst[key].value, worst[key].isnull, 0,
													exprType(list_nth(top->keys, key))};
	*top->cutoff = (Cutoff){top->orders, true, worst[0].value, worst[0].isnull};
	evaluator_rescan(top->evaluator);
}

static void
keep_candidate(Top *top, Vector **keys)
{
	MemoryContext caller = MemoryContextSwitchTo(top->context);
	bool replaces = is_full(top);
	NullableDatum *kept = replaces ? (NullableDatum *) binaryheap_first(top->best)
								   : palloc(top->nkeys * sizeof(NullableDatum));

	for (int key = 0; key < top->nkeys; key++)
	{
		if (replaces && !kept[key].isnull && !keys[key]->byval)
			pfree(DatumGetPointer(kept[key].value));
		kept[key] = top->candidate[key];
		if (!kept[key].isnull)
			kept[key].value = datumCopy(kept[key].value, keys[key]->byval, keys[key]->typlen);
	}
	(replaces ? binaryheap_replace_first : binaryheap_add)(top->best, PointerGetDatum(kept));
	MemoryContextSwitchTo(caller);
}

static Datum
take_candidate(Top *top, Vector **keys, int row, NullableDatum *into)
{
	for (int key = 0; key < top->nkeys; key++)
	{
		bool null = vector_is_null(keys[key], row);

		into[key] = (NullableDatum){null ? 0 : vector_datum(keys[key], row), null};
	}
	return PointerGetDatum(into);
}

/* Whether the rows seem to get better as they go, so that each would displace the one before. */
static bool
improves(Top *top, Vector **keys, int count)
{
	NullableDatum *other = palloc(top->nkeys * sizeof(NullableDatum));

	return count > WINDOW_ROWS / 2 && is_full(top) &&
		   compare_rows(take_candidate(top, keys, count - 1, other),
						take_candidate(top, keys, 0, top->candidate), top) < 0;
}

const Rows *
top_choose(Top *top, const Rows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(top->evaluator->window);
	int64 mask[WINDOW_ROWS];
	Vector **keys;
	bool backwards;
	bool changed = false;

	MemoryContextReset(top->evaluator->window);
	if (is_full(top) && (rows = filter_by_worst(top, rows))->count == 0)
	{
		MemoryContextSwitchTo(caller);
		return rows;
	}
	keys = palloc(top->nkeys * sizeof(Vector *));
	for (int key = 0; key < top->nkeys; key++)
		keys[key] = expression_evaluate(top->columns[key], rows);
	backwards = improves(top, keys, rows->count);
	for (int i = 0; i < rows->count; i++)
	{
		int row = backwards ? rows->count - 1 - i : i;
		Datum candidate = take_candidate(top, keys, row, top->candidate);
		int order = is_full(top) ? compare_rows(candidate, binaryheap_first(top->best), top) : -1;

		mask[row] = order < 0 || (order == 0 && top->with_ties);
		changed |= order < 0;
		if (order < 0)
			keep_candidate(top, keys);
	}
	if (changed && is_full(top))
		publish_worst(top);
	MemoryContextSwitchTo(caller);
	return subset_choose(&top->chosen, rows, mask);
}
