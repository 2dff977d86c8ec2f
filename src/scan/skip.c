#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "scan/skip.h"

/* A batch can only have a matching row if `compare(bound, value)` is true. */
typedef struct BoundTest
{
	int column;
	bool of_maximum;
	FmgrInfo compare;
	ExprState *value;
} BoundTest;

struct BatchFilter
{
	List *tests;
	ExprContext *context;
};

/* Only comparisons that cannot raise or run a user's code: they see values of any row. */
static List *
add_tests(List *tests, OpExpr *condition, PlanState *scan, const int *columns)
{
	bool mirrored = !IsA(linitial(condition->args), Var);
	Var *var = list_nth(condition->args, mirrored);
	Node *value = list_nth(condition->args, !mirrored);
	Oid comparison = mirrored ? get_commutator(condition->opno) : condition->opno;
	Oid family;
	int strategy;

	if (!IsA(var, Var) || !(IsA(value, Const) || IsA(value, Param)) ||
		condition->opno >= FirstUnpinnedObjectId || OidIsValid(condition->inputcollid) ||
		op_volatile(condition->opno) != PROVOLATILE_IMMUTABLE)
		return tests;
	family = lookup_type_cache(var->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	strategy = get_op_opfamily_strategy(comparison, family);

	for (int of_maximum = 0; strategy != InvalidStrategy && of_maximum < 2; of_maximum++)
	{
		int16 loose = of_maximum ? BTGreaterEqualStrategyNumber : BTLessEqualStrategyNumber;
		Oid op = strategy == BTEqualStrategyNumber
					 ? get_opfamily_member(family, var->vartype, exprType(value), loose)
					 : comparison;
		BoundTest *test;

		if (!OidIsValid(op) ||
			(of_maximum ? strategy < BTEqualStrategyNumber : strategy > BTEqualStrategyNumber))
			continue;
		test = palloc(sizeof(BoundTest));
		test->column = columns[var->varattno - 1];
		test->of_maximum = of_maximum;
		test->value = ExecInitExpr((Expr *) value, scan);
		fmgr_info(get_opcode(op), &test->compare);
		tests = lappend(tests, test);
	}
	return tests;
}

BatchFilter *
batch_filter_create(PlanState *scan, const int *columns)
{
	List *tests = NIL;
	BatchFilter *filter;
	ListCell *cell;

	foreach(cell, scan->plan->qual)
		if (IsA(lfirst(cell), OpExpr) && list_length(lfirst_node(OpExpr, cell)->args) == 2)
			tests = add_tests(tests, lfirst(cell), scan, columns);
	if (tests == NIL)
		return NULL;
	filter = palloc(sizeof(BatchFilter));
	*filter = (BatchFilter){tests, scan->ps_ExprContext};
	return filter;
}

bool
batch_filter_excludes(BatchFilter *filter, const Batch *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(filter->context->ecxt_per_tuple_memory);
	bool excluded = false;

	for (int i = 0; !excluded && i < list_length(filter->tests); i++)
	{
		BoundTest *test = list_nth(filter->tests, i);
		Datum bounds[2];
		Datum value;
		bool null;

		if (!batch_column_bounds(batch, test->column, &bounds[0], &bounds[1]))
			continue;
		value = ExecEvalExpr(test->value, filter->context, &null);
		excluded =
			null || !DatumGetBool(FunctionCall2(&test->compare, bounds[test->of_maximum], value));
	}
	MemoryContextSwitchTo(caller);
	return excluded;
}
