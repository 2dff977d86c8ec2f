/* Only built-in comparisons that cannot raise are used: they see values of any row. */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/transam.h"
#include "catalog/pg_collation_d.h"
#include "catalog/pg_operator_d.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "columnar/format.h"
#include "common/built_in.h"
#include "compat.h"
#include "scan/skip.h"
#include "vector/kernel.h"

#define NOT_EQUAL (BTMaxStrategyNumber + 1)

/* AND is the least of its parts and OR the greatest. Each counts the bounds that pass: 0 to 2. */
typedef enum Verdict
{
	NO_ROW,
	SOME_ROWS,
	EVERY_ROW
} Verdict;

typedef enum BoundsKind
{
	BOUNDS_OF_TYPE,
	BOUNDS_BYTEWISE,
	BOUNDS_OF_INTEGERS
} BoundsKind;

typedef struct Test
{
	Verdict (*judge)(struct Test *test, const Batch *batch);
	List *parts;
	int column;
	int operation; /* a btree strategy, a BoolExprType or a NullTestType */
	BoundsKind bounds;
	FmgrInfo compare;
	Oid collation;
	Expression *value;
	bool is_zoned; /* a timestamp column with a timestamptz value, which do not quite sort alike */
	bool is_pattern;
} Test;

struct BatchFilter
{
	Evaluator *evaluator;
	const int *stored_as;
	List *tests; /* one for each condition; NULL if it says nothing */
};

static Test *test_for(BatchFilter *filter, Node *condition);

static inline Verdict
judge(Test *test, const Batch *batch)
{
	return test != NULL ? test->judge(test, batch) : SOME_ROWS;
}

static Verdict
judge_junction(Test *test, const Batch *batch)
{
	Verdict decisive = test->operation == OR_EXPR ? EVERY_ROW : NO_ROW;
	Verdict verdict = EVERY_ROW - decisive;

	for (int i = 0; verdict != decisive && i < list_length(test->parts); i++)
	{
		Verdict part = judge(list_nth(test->parts, i), batch);

		verdict = decisive == EVERY_ROW ? Max(verdict, part) : Min(verdict, part);
	}
	return verdict;
}

static Verdict
count_nulls(const Test *test, const Batch *batch)
{
	int nulls = batch_column(batch, test->column)->info.null_count;

	return nulls == 0 ? NO_ROW : nulls == batch->nrows ? EVERY_ROW : SOME_ROWS;
}

static Verdict
judge_nulls(Test *test, const Batch *batch)
{
	return test->operation == IS_NULL ? count_nulls(test, batch)
									  : EVERY_ROW - count_nulls(test, batch);
}

static bool
find_bounds(const Test *test, const Batch *batch, Datum bounds[2])
{
	if (test->bounds == BOUNDS_BYTEWISE)
		return batch_column_bytewise_bounds(batch, test->column, &bounds[0], &bounds[1]);
	if (test->bounds == BOUNDS_OF_TYPE)
		return batch_column_bounds(batch, test->column, &bounds[0], &bounds[1]);
	bounds[0] = batch_column(batch, test->column)->min;
	bounds[1] = batch_column(batch, test->column)->max;
	return true;
}

static Verdict
judge_value(Test *test, const Datum bounds[2], Datum value)
{
	int least;
	int greatest;

	if (test->is_zoned && !time_convert_comparand((int64 *) &value, TIMESTAMPTZOID, TIMESTAMPOID))
		return SOME_ROWS;
	least = DatumGetInt32(FunctionCall2Coll(&test->compare, test->collation, bounds[0], value));
	greatest = DatumGetInt32(FunctionCall2Coll(&test->compare, test->collation, bounds[1], value));
	switch (test->operation)
	{
		case BTLessStrategyNumber:
			return (least < 0) + (greatest < 0);
		case BTLessEqualStrategyNumber:
			return (least <= 0) + (greatest <= 0);
		case BTGreaterEqualStrategyNumber:
			return (least >= 0) + (greatest >= 0);
		case BTGreaterStrategyNumber:
			return (least > 0) + (greatest > 0);
		case BTEqualStrategyNumber:
			return (least <= 0 && greatest >= 0) + (least == 0 && greatest == 0);
		default:
			return (least > 0 || greatest < 0) + (least != 0 || greatest != 0);
	}
}

static Verdict
judge_members(Test *test, const Datum bounds[2], Datum array)
{
	ArrayIterator members = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
	Verdict verdict = NO_ROW;
	Datum member;
	bool null;

	while (verdict == NO_ROW && array_iterate(members, &member, &null))
		if (!null)
			verdict = judge_value(test, bounds, member);
	return verdict;
}

static Verdict
judge_prefix(Test *test, const Datum bounds[2], Datum pattern)
{
	const struct varlena *text = varlena_of((int64) pattern);
	const char *prefix = VARDATA_ANY(text);
	Size length = 0;
	int orders[2];

	while (length < VARSIZE_ANY_EXHDR(text) &&
		   !(test->is_pattern && strchr("%_\\", prefix[length]) != NULL))
		length++;
	for (int i = 0; i < 2; i++)
	{
		Size size = VARSIZE_ANY_EXHDR(bounds[i]);

		orders[i] = memcmp(VARDATA_ANY(bounds[i]), prefix, Min(size, length));
		if (orders[i] == 0 && size < length)
			orders[i] = -1;
	}
	return orders[0] <= 0 && orders[1] >= 0 ? SOME_ROWS : NO_ROW;
}

static Verdict
judge_strict(Test *test, const Batch *batch, Verdict (*by_bounds)(Test *, const Datum[2], Datum))
{
	Verdict not_null = EVERY_ROW - count_nulls(test, batch);
	Verdict verdict;
	Datum bounds[2];
	Datum value;
	bool null;

	if (not_null == NO_ROW)
		return NO_ROW;
	if (!expression_peek(test->value, &value, &null))
		return SOME_ROWS;
	if (null)
		return NO_ROW;
	if (!find_bounds(test, batch, bounds))
		return SOME_ROWS;
	verdict = by_bounds(test, bounds, value);
	return Min(verdict, not_null);
}

static Verdict
judge_comparison(Test *test, const Batch *batch)
{
	return judge_strict(test, batch, judge_value);
}

static Verdict
judge_list(Test *test, const Batch *batch)
{
	return judge_strict(test, batch, judge_members);
}

static Verdict
judge_pattern(Test *test, const Batch *batch)
{
	return judge_strict(test, batch, judge_prefix);
}

static Var *
column_in(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return IsA(node, Var) ? (Var *) node : NULL;
}

static Test *
test_of_column(BatchFilter *filter, const Var *column,
			   Verdict (*judge_batch)(Test *, const Batch *))
{
	Test *test = palloc0(sizeof(Test));

	test->judge = judge_batch;
	test->column = filter->stored_as[column->varattno - 1];
	return test;
}

/*
 * Finds bounds that are in the operator's order, and how to compare with them. Text has those of
 * the default collation or none, whatever collation the query gives its column.
 */
static bool
choose_comparison(Test *test, Oid op, const Var *column, Oid collation)
{
	Oid type = getBaseType(column->vartype);
	Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	bool is_equality;
	Oid left;
	Oid right;
	Oid compare;

	test->operation = get_op_opfamily_strategy(op, family);
	if (test->operation == InvalidStrategy &&
		get_op_opfamily_strategy(get_negator(op), family) == BTEqualStrategyNumber)
		test->operation = NOT_EQUAL;
	if (test->operation == InvalidStrategy)
		return false;
	is_equality = test->operation == BTEqualStrategyNumber || test->operation == NOT_EQUAL;
	op_input_types(op, &left, &right);
	test->is_zoned = left == TIMESTAMPOID && right == TIMESTAMPTZOID;
	compare = get_opfamily_proc(family, left, test->is_zoned ? left : right, BTORDER_PROC);
	test->collation = collation;

	if (left == ANYENUMOID && is_equality)
	{
		test->bounds = BOUNDS_OF_INTEGERS;
		compare = F_BTINT4CMP;
	}
	else if (left != (type == VARCHAROID ? TEXTOID : type) || !OidIsValid(compare))
		return false;
	else if (OidIsValid(collation) &&
			 (is_equality ? is_bytewise(collation) : collation_is_c(collation)))
	{
		test->bounds = BOUNDS_BYTEWISE;
		test->collation = C_COLLATION_OID;
	}
	else if (collation != (type_is_collatable(type) ? DEFAULT_COLLATION_OID : InvalidOid))
		return false;
	fmgr_info(compare, &test->compare);
	return true;
}

static Test *
test_of_operator(BatchFilter *filter, Oid op, Oid collation, List *args, bool is_list)
{
	bool mirrored = !is_list && list_length(args) == 2 && column_in(linitial(args)) == NULL;
	Var *column = list_length(args) == 2 ? column_in(list_nth(args, mirrored)) : NULL;
	Test *test;

	if (mirrored)
		op = get_commutator(op);
	if (column == NULL || !OidIsValid(op) || !is_built_in(op) ||
		columns_read(list_nth(args, !mirrored), NULL) != NULL)
		return NULL;
	test = test_of_column(filter, column, is_list ? judge_list : judge_comparison);
	test->value = expression_compile(filter->evaluator, list_nth(args, !mirrored));
	return choose_comparison(test, op, column, collation) ? test : NULL;
}

static Test *
test_of_prefix(BatchFilter *filter, Oid function, Oid collation, List *args)
{
	Var *column = column_in(linitial(args));
	Test *test;

	if (column == NULL || type_class(getBaseType(column->vartype)) != CLASS_TEXT ||
		!is_bytewise(collation))
		return NULL;
	test = test_of_column(filter, column, judge_pattern);
	test->bounds = BOUNDS_BYTEWISE;
	test->is_pattern = function == F_TEXTLIKE;
	test->value = expression_compile(filter->evaluator, lsecond(args));
	return test;
}

static Test *
test_of_boolean(BatchFilter *filter, Node *column, bool value)
{
	return test_of_operator(filter, BooleanEqualOperator, InvalidOid,
							list_make2(column, makeBoolConst(value, false)), false);
}

static Test *
test_of_junction(BatchFilter *filter, BoolExpr *junction)
{
	Test *test;
	ListCell *cell;

	if (junction->boolop == NOT_EXPR)
		return IsA(linitial(junction->args), Var)
				   ? test_of_boolean(filter, linitial(junction->args), false)
				   : NULL;
	test = palloc0(sizeof(Test));
	test->judge = judge_junction;
	test->operation = junction->boolop;
	foreach(cell, junction->args)
		test->parts = lappend(test->parts, test_for(filter, lfirst(cell)));
	return test;
}

static Test *
test_for(BatchFilter *filter, Node *condition)
{
	OpExpr *operation = (OpExpr *) condition;
	FuncExpr *call = (FuncExpr *) condition;
	ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) condition;
	NullTest *null_test = (NullTest *) condition;
	Test *test;

	check_stack_depth();
	if (IsA(condition, OpExpr) &&
		(operation->opfuncid == F_TEXTLIKE || operation->opfuncid == F_STARTS_WITH))
		return test_of_prefix(filter, operation->opfuncid, operation->inputcollid, operation->args);
	if (IsA(condition, FuncExpr) && call->funcid == F_STARTS_WITH)
		return test_of_prefix(filter, call->funcid, call->inputcollid, call->args);
	if (IsA(condition, OpExpr))
		return test_of_operator(filter, operation->opno, operation->inputcollid, operation->args,
								false);
	if (IsA(condition, ScalarArrayOpExpr) && list->useOr)
		return test_of_operator(filter, list->opno, list->inputcollid, list->args, true);
	if (IsA(condition, BoolExpr))
		return test_of_junction(filter, (BoolExpr *) condition);
	if (IsA(condition, Var))
		return test_of_boolean(filter, condition, true);
	if (!IsA(condition, NullTest) || null_test->argisrow || !column_in((Node *) null_test->arg))
		return NULL;
	test = test_of_column(filter, column_in((Node *) null_test->arg), judge_nulls);
	test->operation = null_test->nulltesttype;
	return test;
}

BatchFilter *
batch_filter_create(Evaluator *evaluator, List *conditions, const int *stored_as)
{
	BatchFilter *filter = palloc(sizeof(BatchFilter));
	ListCell *cell;

	*filter = (BatchFilter){evaluator, stored_as};
	foreach(cell, conditions)
		filter->tests = lappend(filter->tests, test_for(filter, lfirst(cell)));
	return filter;
}

bool
batch_filter_excludes(BatchFilter *filter, const Batch *batch, bool *holds)
{
	Verdict verdict = SOME_ROWS;

	for (int i = 0; verdict != NO_ROW && i < list_length(filter->tests); i++)
	{
		verdict = judge(list_nth(filter->tests, i), batch);
		holds[i] = verdict == EVERY_ROW;
	}
	return verdict == NO_ROW;
}

bool
cutoff_excludes(const Cutoff *cutoff, const Batch *batch, int column)
{
	int nulls = batch_column(batch, column)->info.null_count;
	Datum bounds[2];

	if (!cutoff->is_set || (nulls > 0 && ApplySortComparator(0, true, cutoff->value,
															 cutoff->is_null, cutoff->order) <= 0))
		return false;
	return nulls == batch->nrows ||
		   (batch_column_bounds(batch, column, &bounds[0], &bounds[1]) &&
			ApplySortComparator(bounds[cutoff->order->ssup_reverse], false, cutoff->value,
								cutoff->is_null, cutoff->order) > 0);
}

bool
key_bounds_exclude(const KeyBounds *bounds, const Batch *batch, int column)
{
	const BatchColumn *stored = batch_column(batch, column);

	return bounds->are_set && (stored->info.null_count == batch->nrows ||
							   (stored->mapping == MAPPING_DATUM &&
								(stored->max < bounds->min || stored->min > bounds->max)));
}
