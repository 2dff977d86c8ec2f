/* Any other aggregate: its own transition function is called for each row, as Agg would. */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "parser/parse_agg.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "vector/accumulator.h"
#include "vector/convert.h"

typedef struct CallState
{
	Datum value;
	bool is_null;
	bool is_started;  /* a strict function with no initial value takes its first input as it is */
	bool is_finished; /* the value is the result: a final function may spoil the state */
} CallState;

typedef struct CallStates
{
	Accumulator base;
	CallState *states;
	CallState initial;
	int16 typlen;
	bool byval;
	FunctionCallInfo transition;
	FunctionCallInfo final; /* NULL if there is none */
	MemoryContext scratch;
} CallStates;

static Datum
keep(CallStates *calls, Datum value, bool byval, int typlen)
{
	MemoryContext caller = MemoryContextSwitchTo(calls->base.context);

	value = datumCopy(value, byval, typlen);
	MemoryContextSwitchTo(caller);
	return value;
}

static void
grow(Accumulator *base, int from, int to)
{
	CallStates *calls = (CallStates *) base;

	calls->states = accumulator_grow_array(base, calls->states, sizeof(CallState), from, to);
	for (int group = from; group < to; group++)
	{
		calls->states[group] = calls->initial;
		if (!calls->initial.is_null)
			calls->states[group].value =
				keep(calls, calls->initial.value, calls->byval, calls->typlen);
	}
}

static void
advance(CallStates *calls, CallState *state)
{
	FunctionCallInfo call = calls->transition;
	Datum next;

	if (call->flinfo->fn_strict)
	{
		for (int i = 1; i < call->nargs; i++)
			if (call->args[i].isnull)
				return;
		if (!state->is_started)
		{
			*state = (CallState){keep(calls, call->args[1].value, calls->byval, calls->typlen),
								 .is_started = true};
			return;
		}
		if (state->is_null)
			return;
	}
	call->args[0] = (NullableDatum){state->value, state->is_null};
	call->isnull = false;
	next = FunctionCallInvoke(call);
	if (!calls->byval && (next != state->value || call->isnull))
	{
		next = call->isnull ? 0 : keep(calls, next, false, calls->typlen);
		if (!state->is_null)
			pfree(DatumGetPointer(state->value));
	}
	state->value = next;
	state->is_null = call->isnull;
}

static void
add(Accumulator *base, const Groups *groups, Vector **args, const int64 *counts)
{
	CallStates *calls = (CallStates *) base;
	FunctionCallInfo call = calls->transition;
	MemoryContext caller = MemoryContextSwitchTo(calls->scratch);

	for (int row = 0; row < groups->count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 1; i < call->nargs; i++)
		{
			bool null = vector_is_null(args[i - 1], row);

			call->args[i] = (NullableDatum){null ? 0 : vector_datum(args[i - 1], row), null};
		}
		advance(calls, &calls->states[groups->ids[row]]);
		MemoryContextReset(calls->scratch);
	}
	MemoryContextSwitchTo(caller);
}

static void
finish(CallStates *calls, CallState *state)
{
	FunctionCallInfo call = calls->final;

	state->is_finished = true;
	call->args[0] = (NullableDatum){state->value, state->is_null};
	for (int i = 1; i < call->nargs; i++)
		call->args[i] = (NullableDatum){0, true};
	call->isnull = call->flinfo->fn_strict && (state->is_null || call->nargs > 1);
	if (!call->isnull)
		state->value = FunctionCallInvoke(call);
	state->is_null = call->isnull;
}

/* A result lives in the caller's memory, which lasts as long as the window that has its group. */
static void
emit(Accumulator *base, const int64 *groups, int count, const int64 *counts, Vector *out)
{
	CallStates *calls = (CallStates *) base;

	vector_reset_for_put(out, count);
	for (int i = 0; i < count; i++)
	{
		CallState *state = &calls->states[groups[i]];

		if (calls->final != NULL && !state->is_finished)
		{
			finish(calls, state);
			if (!state->is_null)
				state->value = datumCopy(state->value, out->byval, out->typlen);
		}
		vector_put(out, i, state->value, state->is_null);
	}
}

static const AccumulatorMethods methods = {grow, add, emit, .takes_nulls = true};

static FunctionCallInfo
prepare_call(const Accumulator *base, Oid function, Expr *expression, int nargs)
{
	FunctionCallInfo call = palloc(SizeForFunctionCallInfo(nargs));
	FmgrInfo *info = palloc(sizeof(FmgrInfo));

	fmgr_info(function, info);
	info->fn_expr = (Node *) expression;
	InitFunctionCallInfoData(*call, info, nargs, base->aggregate->inputcollid,
							 accumulator_caller(base->context), NULL);
	return call;
}

static CallState
initial_state(HeapTuple catalog_row, Oid type)
{
	bool null;
	Datum written = SysCacheGetAttr(AGGFNOID, catalog_row, Anum_pg_aggregate_agginitval, &null);
	Oid input;
	Oid parameter;

	if (null)
		return (CallState){.is_null = true};
	getTypeInputInfo(type, &input, &parameter);
	return (CallState){OidInputFunctionCall(input, TextDatumGetCString(written), parameter, -1),
					   .is_started = true};
}

Accumulator *
accumulator_by_calls(const Accumulator *base, HeapTuple catalog_row)
{
	CallStates *calls = accumulator_extend(base, sizeof(CallStates), &methods);
	Aggref *aggregate = base->aggregate;
	Oid types[FUNC_MAX_ARGS];
	int nargs = get_aggregate_argtypes(aggregate, types);
	int final_args =
		!base->is_partial && ((Form_pg_aggregate) GETSTRUCT(catalog_row))->aggfinalextra ? nargs + 1
																						 : 1;
	Expr *expression;

	get_typlenbyval(aggregate->aggtranstype, &calls->typlen, &calls->byval);
	calls->initial = initial_state(catalog_row, aggregate->aggtranstype);
	calls->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr transition", ALLOCSET_DEFAULT_SIZES);
	build_aggregate_transfn_expr(types, nargs, 0, aggregate->aggvariadic, aggregate->aggtranstype,
								 aggregate->inputcollid, base->transition, InvalidOid, &expression,
								 NULL);
	calls->transition = prepare_call(base, base->transition, expression, nargs + 1);
	if (!OidIsValid(base->final))
		return &calls->base;

	if (base->is_partial)
		build_aggregate_serialfn_expr(base->final, &expression);
	else
		build_aggregate_finalfn_expr(types, final_args, aggregate->aggtranstype, aggregate->aggtype,
									 aggregate->inputcollid, base->final, &expression);
	calls->final = prepare_call(base, base->final, expression, final_args);
	return &calls->base;
}
