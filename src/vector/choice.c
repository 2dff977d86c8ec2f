/* CASE, COALESCE and NULLIF: each row takes its value from one of several arms. */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "vector/branch.h"

#define MAX_ARMS 200

typedef struct Arm
{
	Expression *condition; /* NULL if it takes every row that is left */
	Expression *value;
	bool unless_null;
	Vector *values; /* for the current rows; NULL if none chose it */
} Arm;

typedef struct Choice
{
	Vector *labels; /* every arm's value, if all are Consts */
	int narms;
	Arm arms[FLEXIBLE_ARRAY_MEMBER];
} Choice;

/* Moves the pending rows that are `offered` to the arm. Returns how many there were. */
VECTORIZED static int
take(int64 arm, const int64 *offered, int64 *pg_restrict pending, int64 *pg_restrict chosen,
	 int count)
{
	int64 taken = 0;

	for (int i = 0; i < count; i++)
	{
		int64 takes = offered[i] & pending[i];

		chosen[i] |= arm & -takes;
		pending[i] ^= takes;
		taken += takes;
	}
	return (int) taken;
}

/* Finds the pending rows that the arm takes, and its values. */
VECTORIZED static bool
offer(Choice *choice, Arm *arm, const Rows *rows, const int64 *pending, int64 *pg_restrict offered)
{
	int count = rows->count;
	const uint8 *nulls;

	if (arm->condition == NULL)
		memcpy(offered, pending, count * sizeof(int64));
	else
	{
		Vector *truth = arm == choice->arms ? expression_evaluate(arm->condition, rows)
											: branch_evaluate(arm->condition, rows, pending);

		if (truth == NULL)
			return false;
		mask_of_truth(vector_flatten(truth), count, offered);
		for (int i = 0; i < count; i++)
			offered[i] &= pending[i];
	}
	if (choice->labels != NULL || mask_count(offered, count) == 0)
		return true;
	if ((arm->values = branch_evaluate(arm->value, rows, offered)) == NULL)
		return false;
	nulls = arm->unless_null ? null_bytes(arm->values) : NULL;
	if (nulls != NULL)
		for (int i = 0; i < count; i++)
			offered[i] &= nulls[i] ^ 1;
	return true;
}

/* The scale at which every arm's numerics are integers, or AS_DATUMS. */
static int
common_scale(Choice *choice, bool *is_uniform)
{
	int scale = 0;

	*is_uniform = true;
	for (int pass = 0; pass < 2; pass++)
		for (Arm *arm = choice->arms; arm < choice->arms + choice->narms; arm++)
		{
			Vector *decimals;
			int64 limit;

			if (arm->values == NULL || (arm->value->is_constant && arm->value->is_null))
				continue;
			if ((decimals = vector_decimals(arm->values)) == NULL)
				return AS_DATUMS;
			scale = Max(scale, decimals->scale);
			limit = PG_INT64_MAX / powers_of_ten[scale - decimals->scale];
			if (!vector_within(decimals, -limit, limit))
				return AS_DATUMS;
			*is_uniform &= decimals->scale == scale && decimals->display == NULL;
		}
	return scale;
}

VECTORIZED static void
blend(Vector *result, Vector *from, const int64 *chosen, int64 arm, int count)
{
	int64 *pg_restrict out = (int64 *) result->values;
	int64 *pg_restrict display = (int64 *) result->display;
	uint8 *pg_restrict nulls = (uint8 *) result->nulls;
	bool is_scaled = result->scale != AS_DATUMS;
	Vector *source = is_scaled ? vector_decimals(from) : from;
	const int64 *values = is_scaled ? source->values : vector_datums(from);
	const int64 *shown = source->display;
	const uint8 *from_nulls = null_bytes(from);
	int64 scale = source->scale;
	int64 factor = is_scaled ? powers_of_ten[result->scale - scale] : 1;

	for (int i = 0; i < count; i++)
		out[i] |= (int64) ((uint64) values[i] * factor) & -(int64) (chosen[i] == arm);
	if (display != NULL)
		for (int i = 0; i < count; i++)
			display[i] |= (shown != NULL ? shown[i] : scale) & -(int64) (chosen[i] == arm);
	if (from_nulls != NULL && nulls != NULL)
		for (int i = 0; i < count; i++)
			nulls[i] |= (chosen[i] == arm) & from_nulls[i];
}

static void
merge_arms(Choice *choice, Vector *result, const int64 *chosen, int count)
{
	bool is_uniform = true;

	memset(vector_own_values(result), 0, count * sizeof(int64));
	if (result->class == CLASS_NUMERIC)
		result->scale = common_scale(choice, &is_uniform);
	if (result->scale != AS_DATUMS && !is_uniform)
		memset(vector_own_display(result), 0, count * sizeof(int64));
	for (int arm = 0; arm < choice->narms; arm++)
	{
		Vector *values = choice->arms[arm].values;

		if (values == NULL)
			continue;
		if (values->nulls != NULL && result->nulls == NULL && !choice->arms[arm].unless_null)
			memset(vector_own_nulls(result), false, count);
		blend(result, values, chosen, arm, count);
	}
}

static bool
evaluate_choice(Expression *expression, const Rows *rows)
{
	Choice *choice = expression->state;
	Vector *result = expression->result;
	int64 pending[WINDOW_ROWS];
	int64 offered[WINDOW_ROWS];
	int64 *chosen;
	int left = rows->count;

	vector_reset(result, rows->count);
	chosen = memset(vector_room(result, ROOM_CODES), 0, rows->count * sizeof(int64));
	for (int i = 0; i < rows->count; i++)
		pending[i] = 1;
	for (int arm = 0; arm < choice->narms; arm++)
	{
		choice->arms[arm].values = NULL;
		if (left == 0)
			continue;
		if (!offer(choice, &choice->arms[arm], rows, pending, offered))
			return false;
		left -= take(arm, offered, pending, chosen, rows->count);
	}
	if (choice->labels != NULL)
		vector_set_dictionary(result, choice->labels, chosen);
	else
		merge_arms(choice, result, chosen, rows->count);
	return true;
}

static Arm *
add_arm(Expression *expression, Expr *condition, Expr *value)
{
	Choice *choice = expression->state;
	Arm *arm = &choice->arms[choice->narms];

	if (condition != NULL)
		arm->condition = (choice->narms == 0 ? expression_add_argument
											 : expression_add_branch)(expression, condition);
	arm->value = expression_add_branch(expression, value);
	choice->narms++;
	return arm;
}

static bool
begin_choice(Expression *expression, int narms)
{
	if (narms > MAX_ARMS)
		return false;
	expression->state = palloc0(offsetof(Choice, arms) + narms * sizeof(Arm));
	expression->control = evaluate_choice;
	expression->is_step_safe = expression->is_cheap = true;
	return true;
}

static bool
has_placeholder(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, CaseTestExpr) || expression_tree_walker(node, has_placeholder, unused));
}

/* A simple CASE's test with its subject put in, or NULL if the test has an unusual shape. */
static Expr *
with_subject(Expr *test, Expr *subject)
{
	Expr *copy = copyObject(test);
	Expr **place = &copy;

	while (!IsA(*place, CaseTestExpr))
		if (IsA(*place, RelabelType))
			place = &((RelabelType *) *place)->arg;
		else if (IsA(*place, OpExpr))
			place = (Expr **) &linitial(((OpExpr *) *place)->args);
		else if (IsA(*place, FuncExpr) && ((FuncExpr *) *place)->args != NIL)
			place = (Expr **) &linitial(((FuncExpr *) *place)->args);
		else
			return NULL;
	*place = subject;
	return has_placeholder((Node *) copy, NULL) ? NULL : copy;
}

static void
list_labels(Expression *expression)
{
	Choice *choice = expression->state;
	Vector *labels = vector_create_like(expression->result);

	vector_reset_for_put(labels, choice->narms);
	vector_renew_identity(labels);
	for (int i = 0; i < choice->narms; i++)
	{
		Const *label = (Const *) choice->arms[i].value->source;

		if (!IsA(label, Const))
			return;
		vector_put(labels, i, label->constvalue, label->constisnull);
	}
	if (labels->class == CLASS_NUMERIC && vector_decimals(labels) != NULL)
		vector_renew_identity(labels = vector_decimals(labels));
	vector_tighten(labels);
	choice->labels = labels;
}

static bool
prepare_case(Expression *expression, CaseExpr *source)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, source->args)
	{
		Expr *test = lfirst_node(CaseWhen, cell)->expr;

		if (source->arg != NULL && (test = with_subject(test, source->arg)) == NULL)
			return false;
		conditions = lappend(conditions, test);
	}
	if (!begin_choice(expression, list_length(conditions) + 1))
		return false;
	foreach(cell, source->args)
		add_arm(expression, list_nth(conditions, foreach_current_index(cell)),
				lfirst_node(CaseWhen, cell)->result);
	add_arm(expression, NULL, source->defresult);
	list_labels(expression);
	return true;
}

bool
prepare_choice(Expression *expression)
{
	Node *source = (Node *) expression->source;
	ListCell *cell;

	if (IsA(source, CaseExpr))
		return prepare_case(expression, (CaseExpr *) source);
	if (IsA(source, NullIfExpr) && begin_choice(expression, 2))
	{
		OpExpr *equality = (OpExpr *) copyObject(source);

		NodeSetTag(equality, T_OpExpr);
		equality->opresulttype = BOOLOID;
		add_arm(expression, (Expr *) equality,
				(Expr *) makeNullConst(exprType(source), -1, exprCollation(source)));
		add_arm(expression, NULL, linitial(equality->args));
		return true;
	}
	if (!IsA(source, CoalesceExpr) ||
		!begin_choice(expression, list_length(((CoalesceExpr *) source)->args)))
		return false;
	foreach(cell, ((CoalesceExpr *) source)->args)
		add_arm(expression, NULL, lfirst(cell))->unless_null =
			lnext(((CoalesceExpr *) source)->args, cell) != NULL;
	return true;
}
