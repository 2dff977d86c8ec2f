#include "postgres.h"

#include "access/relation.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "common/built_in.h"
#include "compat.h"
#include "planner/rollup.h"

/* Sums that never round. A float's does, so its groups cannot be added in another order. */
typedef struct ExactSum
{
	Oid sum;
	Oid type;
	Oid sum_of_sums;
	Oid average; /* that is the sum divided by the count, as numerics */
} ExactSum;

static const ExactSum exact_sums[] = {
	{F_SUM_INT2, INT8OID, F_SUM_INT8, F_AVG_INT2},
	{F_SUM_INT4, INT8OID, F_SUM_INT8, F_AVG_INT4},
	{F_SUM_INT8, NUMERICOID, F_SUM_NUMERIC, F_AVG_INT8},
	{F_SUM_NUMERIC, NUMERICOID, F_SUM_NUMERIC, F_AVG_NUMERIC},
	{F_SUM_INTERVAL, INTERVALOID, F_SUM_INTERVAL, InvalidOid},
	{F_SUM_MONEY, MONEYOID, F_SUM_MONEY, InvalidOid},
};

static const ExactSum *
exact_sum_for(Oid aggregate)
{
	for (size_t i = 0; i < lengthof(exact_sums); i++)
		if (exact_sums[i].sum == aggregate || exact_sums[i].average == aggregate)
			return &exact_sums[i];
	return NULL;
}

/* Those for which f(f(a), f(b)) is f(a, b), and f(a, a) is f(a). */
static bool
is_idempotent(Oid aggregate)
{
	static const char *const names[] = {"min",	 "max",		"bool_and", "bool_or",
										"every", "bit_and", "bit_or"};
	const char *name = is_built_in(aggregate) ? get_func_name(aggregate) : "";

	for (size_t i = 0; i < lengthof(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static bool
is_count(Oid aggregate)
{
	return aggregate == F_COUNT_ || aggregate == F_COUNT_ANY;
}

bool
ignores_repeats(const Aggref *call)
{
	return call->aggdistinct != NIL || is_idempotent(call->aggfnoid);
}

bool
ignores_order(Oid aggregate)
{
	return is_count(aggregate) || exact_sum_for(aggregate) != NULL || is_idempotent(aggregate);
}

static Aggref *
aggregate_of(Oid function, Oid type, Var *stored)
{
	Aggref *call = makeNode(Aggref);

	call->aggfnoid = function;
	call->aggtype = type;
	call->aggargtypes = list_make1_oid(stored->vartype);
	call->args = list_make1(makeTargetEntry((Expr *) stored, 1, NULL, false));
	call->aggkind = AGGKIND_NORMAL;
	call->aggno = call->aggtransno = call->location = -1;
	return call;
}

static Node *
call_function(Oid function, Oid type, List *arguments)
{
	return (Node *) makeFuncExpr(function, type, arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* The stored value of another aggregate over the call's arguments and FILTER. */
static Var *
stored_sibling(const Aggref *call, Oid function, Oid type, Translation *translation)
{
	Aggref sibling = *call;

	sibling.aggfnoid = function;
	sibling.aggtype = type;
	return stored_aggregate(&sibling, translation);
}

static bool
is_never_null(Node *node, Scope *scope)
{
	Var *var = (Var *) canon_resolve(node, &scope);
	Source *source;
	Relation table;
	bool not_null;

	if (!IsA(var, Var) || var->varlevelsup > 0 || var->varattno <= 0)
		return false;
	source = scope->bindings[var->varno].source;
	/* An inheritance child, unlike a partition, can drop the constraint. */
	if (source == NULL || source->nullable || source->term->kind != TERM_RELATION ||
		has_inheritance_children(source->rte))
		return false;
	table = relation_open(source->rte->relid, NoLock);
	not_null = column_has_no_nulls(table, var->varattno);
	relation_close(table, NoLock);
	return not_null;
}

/* As a numeric, and NULL over no groups. */
static Node *
total_count(Aggref *call, Translation *translation)
{
	Var *counts =
		stored_sibling(call, call->aggstar ? F_COUNT_ : F_COUNT_ANY, INT8OID, translation);

	if (counts == NULL && !call->aggstar &&
		is_never_null((Node *) linitial_node(TargetEntry, call->args)->expr, translation->scope))
		counts = stored_sibling(call, F_COUNT_, INT8OID, translation);
	return counts ? (Node *) aggregate_of(F_SUM_INT8, NUMERICOID, counts) : NULL;
}

static Node *
roll_up_count(Aggref *call, Translation *translation)
{
	Node *total = total_count(call, translation);
	CoalesceExpr *count = makeNode(CoalesceExpr);

	if (total == NULL)
		return NULL;
	count->coalescetype = INT8OID;
	count->args = list_make2(call_function(F_INT8_NUMERIC, INT8OID, list_make1(total)),
							 makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0),
									   false, FLOAT8PASSBYVAL));
	count->location = -1;
	return (Node *) count;
}

static Node *
roll_up_sum(Aggref *call, const ExactSum *exact, Translation *translation)
{
	Var *sums = stored_sibling(call, exact->sum, exact->type, translation);
	bool widens = exact->type == INT8OID;
	Node *total;
	Node *count;

	if (sums == NULL)
		return NULL;
	total = (Node *) aggregate_of(exact->sum_of_sums, widens ? NUMERICOID : exact->type, sums);
	if (call->aggfnoid == exact->sum)
		return widens ? call_function(F_INT8_NUMERIC, INT8OID, list_make1(total)) : total;
	count = total_count(call, translation);
	return count ? call_function(F_NUMERIC_DIV, NUMERICOID, list_make2(total, count)) : NULL;
}

Node *
roll_up(Aggref *call, Translation *translation)
{
	const ExactSum *exact = exact_sum_for(call->aggfnoid);
	Var *stored;
	Aggref *again;

	if (is_idempotent(call->aggfnoid) && (stored = stored_aggregate(call, translation)) != NULL)
	{
		again = aggregate_of(call->aggfnoid, call->aggtype, stored);
		again->aggcollid = call->aggcollid;
		again->inputcollid = call->inputcollid;
		return (Node *) again;
	}
	if (call->aggdistinct != NIL || call->aggorder != NIL)
		return NULL;
	if (is_count(call->aggfnoid))
		return roll_up_count(call, translation);
	return exact ? roll_up_sum(call, exact, translation) : NULL;
}

/* Each lies within one of the next. A week only holds whole days. */
static const char *const periods[] = {"second", "minute",  "hour", "day",
									  "month",	"quarter", "year"};
#define DAY 3

Node *
roll_up_period(FuncExpr *call, Translation *translation)
{
	Const *unit = call->args ? linitial(call->args) : NULL;
	bool zoned = call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ;
	const char *name;
	int finer;

	if ((!zoned && call->funcid != F_DATE_TRUNC_TEXT_TIMESTAMP) ||
		translation->containment->defined->grouping_keys != NIL || unit == NULL ||
		!IsA(unit, Const) || unit->constisnull)
		return NULL;
	name = TextDatumGetCString(unit->constvalue);
	finer = strcmp(name, "week") == 0 ? DAY : -1;
	for (int i = 0; i < lengthof(periods); i++)
		if (strcmp(name, periods[i]) == 0)
			finer = i - 1;

	/* Where a zone's offset changes by less than an hour, an hour can start on the day before. */
	for (; finer >= (zoned ? DAY : 0); finer--)
	{
		FuncExpr *truncation = copyObject(call);
		Var *stored;

		linitial_node(Const, truncation->args)->constvalue = CStringGetTextDatum(periods[finer]);
		if ((stored = stored_expression((Node *) truncation, translation)) != NULL)
		{
			truncation->args = list_make2(unit, stored);
			return (Node *) truncation;
		}
	}
	return NULL;
}
