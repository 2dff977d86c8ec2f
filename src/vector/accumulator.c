/* Choosing an accumulator, and the simplest of them. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "common/built_in.h"
#include "compat.h"
#include "vector/accumulator.h"

static void
emit_counts(Accumulator *accumulator, const int64 *groups, int count, const int64 *counts,
			Vector *out)
{
	vector_reset_for_put(out, count);
	for (int i = 0; i < count; i++)
		vector_put(out, i, counts[groups[i]], false);
}

static const AccumulatorMethods count_methods = {.emit = emit_counts};

/* PostgreSQL sorts distinct values first, which shows unless the result is indifferent to it. */
static bool
supports_distinct(const Aggref *aggregate)
{
	return is_built_in(aggregate->aggfnoid) &&
		   linitial_node(SortGroupClause, aggregate->aggdistinct)->hashable &&
		   (aggregate->aggfnoid == F_COUNT_ANY || aggregate->aggfnoid == F_SUM_INT4 ||
			aggregate->aggfnoid == F_SUM_INT8 || aggregate->aggfnoid == F_SUM_INT2 ||
			aggregate->aggfnoid == F_AVG_INT2 || aggregate->aggfnoid == F_AVG_INT4 ||
			aggregate->aggfnoid == F_AVG_INT8);
}

bool
accumulator_supports(const Aggref *aggregate)
{
	/* A user's function may keep an expanded object, or in C need a whole Agg node as its caller.
	 */
	return aggregate->aggkind == AGGKIND_NORMAL && aggregate->aggorder == NIL &&
		   (aggregate->aggdistinct == NIL || supports_distinct(aggregate)) &&
		   (is_built_in(aggregate->aggfnoid) ||
			(get_typlen(aggregate->aggtranstype) > 0 && aggregate->aggtranstype != INTERNALOID));
}

void
check_execute(Oid function, Oid role, ObjectType type)
{
	AclResult result;

	if (!OidIsValid(function))
		return;
	if ((result = function_aclcheck(function, role)) != ACLCHECK_OK)
		aclcheck_error(result, type, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

static Accumulator *
choose(const Accumulator *base, HeapTuple row)
{
	Oid function = base->aggregate->aggfnoid;
	Accumulator *chosen = NULL;

	if (function == F_COUNT_ || function == F_COUNT_ANY)
		return accumulator_extend(base, sizeof(Accumulator), &count_methods);
	if (is_built_in(function) && (chosen = accumulator_for_decimals(base)) == NULL &&
		(chosen = accumulator_for_floats(base)) == NULL)
		chosen = accumulator_for_extremes(base, ((Form_pg_aggregate) GETSTRUCT(row))->aggsortop);
	return chosen != NULL ? chosen : accumulator_by_calls(base, row);
}

static HeapTuple
catalog_row(int cache, const Aggref *aggregate)
{
	HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(aggregate->aggfnoid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate->aggfnoid);
	return row;
}

static Accumulator
describe(Aggref *aggregate, HeapTuple row)
{
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(row);
	bool is_partial = DO_AGGSPLIT_SKIPFINAL(aggregate->aggsplit);

	return (Accumulator){.aggregate = aggregate,
						 .transition = form->aggtransfn,
						 .final = is_partial ? form->aggserialfn : form->aggfinalfn,
						 .is_partial = is_partial};
}

void
accumulator_check_privileges(Aggref *aggregate)
{
	HeapTuple row = catalog_row(AGGFNOID, aggregate);
	HeapTuple function = catalog_row(PROCOID, aggregate);
	Accumulator described = describe(aggregate, row);
	Oid owner = ((Form_pg_proc) GETSTRUCT(function))->proowner;

	ReleaseSysCache(function);
	ReleaseSysCache(row);
	check_execute(aggregate->aggfnoid, GetUserId(), OBJECT_AGGREGATE);
	check_execute(described.final, owner, OBJECT_FUNCTION);
	check_execute(described.transition, owner, OBJECT_FUNCTION);
}

Accumulator *
accumulator_create(Aggref *aggregate, MemoryContext context)
{
	HeapTuple row = catalog_row(AGGFNOID, aggregate);
	Accumulator base = describe(aggregate, row);
	Accumulator *accumulator;

	base.context = context;
	accumulator = choose(&base, row);
	accumulator->needs_counts |= accumulator->methods == &count_methods;
	ReleaseSysCache(row);
	return accumulator;
}

void *
accumulator_extend(const Accumulator *base, Size size, const AccumulatorMethods *methods)
{
	Accumulator *accumulator = palloc0(size);

	*accumulator = *base;
	accumulator->methods = methods;
	return accumulator;
}

Node *
accumulator_caller(MemoryContext context)
{
	AggState *caller = makeNode(AggState);

	caller->curaggcontext = caller->tmpcontext = makeNode(ExprContext);
	caller->curaggcontext->ecxt_per_tuple_memory = context;
	return (Node *) caller;
}
