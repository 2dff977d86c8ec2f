/* An input's value for one execution: computing it, and writing it down for a key. */
#include "postgres.h"

#include "executor/executor.h"
#include "lib/qunique.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "canon/input.h"

static Const *
make_constant(Node *like, Datum value, bool null)
{
	int16 length;
	bool by_value;

	get_typlenbyval(exprType(like), &length, &by_value);
	/* makeConst detoasts, and flattens what is expanded. */
	return makeConst(exprType(like), exprTypmod(like), exprCollation(like), length,
					 null ? (Datum) 0 : datumCopy(value, by_value, length), null, by_value);
}

static Const *
parameter_value(Param *parameter, ParamListInfo parameters, bool for_planning)
{
	ParamExternData workspace;
	ParamExternData *bound;

	if (parameters == NULL || parameter->paramid < 1 || parameter->paramid > parameters->numParams)
		return NULL;
	bound = parameters->paramFetch
				? parameters->paramFetch(parameters, parameter->paramid, true, &workspace)
				: &parameters->params[parameter->paramid - 1];
	if (bound->ptype != parameter->paramtype ||
		(for_planning && !(bound->pflags & PARAM_FLAG_CONST)))
		return NULL;
	return make_constant((Node *) parameter, bound->value, bound->isnull);
}

typedef struct Binder
{
	ParamListInfo parameters;
	bool for_planning;
	bool unwrap_sublinks;
	bool missing;
} Binder;

static Node *
bind(Node *node, Binder *binder)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN)
	{
		Const *value = parameter_value((Param *) node, binder->parameters, binder->for_planning);

		if (value != NULL)
			return (Node *) value;
		binder->missing = true;
	}
	if (IsA(node, SubLink) && binder->unwrap_sublinks)
		return bind(sublink_plain_value((SubLink *) node), binder);
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, bind, binder, 0);
	return expression_tree_mutator(node, bind, binder);
}

Node *
bind_parameters(Node *node, ParamListInfo parameters, bool for_planning)
{
	return copyObject(bind(node, &(Binder){parameters, for_planning}));
}

Const *
expression_value(Expr *expr, ParamListInfo parameters)
{
	Binder binder = {.parameters = parameters, .unwrap_sublinks = true};
	Expr *bound = (Expr *) bind((Node *) expr, &binder);
	ExprContext *context;
	Const *value;
	Datum datum;
	bool null;

	if (binder.missing)
		return NULL;
	if (IsA(bound, Const))
		return (Const *) bound;
	if (expression_may_raise((Node *) bound))
		bound = expression_planner(bound);
	context = CreateStandaloneExprContext();
	datum = ExecEvalExpr(ExecInitExpr(bound, NULL), context, &null);
	value = make_constant((Node *) expr, datum, null);
	FreeExprContext(context, true);
	return value;
}

static void
write_value(StringInfo out, Datum value, bool null, int typlen, bool by_value)
{
	const char *bytes = DatumGetPointer(value);
	int32 length = typlen;

	if (null)
		length = -1;
	else if (by_value)
	{
		/* This also makes integers of every width look alike. */
		value = typlen == 1	  ? (Datum) DatumGetChar(value)
				: typlen == 2 ? Int64GetDatum(DatumGetInt16(value))
				: typlen == 4 ? Int64GetDatum(DatumGetInt32(value))
							  : value;
		bytes = (const char *) &value;
		length = sizeof(value);
	}
	else if (typlen == -1)
	{
		struct varlena *flat = PG_DETOAST_DATUM_PACKED(value);

		bytes = VARDATA_ANY(flat);
		length = (int32) VARSIZE_ANY_EXHDR(flat);
	}
	else if (typlen == -2)
		length = (int32) strlen(bytes);

	appendBinaryStringInfoNT(out, (char *) &length, sizeof(length));
	if (!null)
		appendBinaryStringInfoNT(out, bytes, length);
}

/* Compares two values as write_value left them. */
static int
compare_written(const void *left, const void *right, void *text)
{
	const char *a = (const char *) text + *(const int *) left;
	const char *b = (const char *) text + *(const int *) right;
	int32 lengths[2];

	memcpy(&lengths[0], a, sizeof(int32));
	memcpy(&lengths[1], b, sizeof(int32));
	if (lengths[0] != lengths[1])
		return lengths[0] < lengths[1] ? -1 : 1;
	return memcmp(a + sizeof(int32), b + sizeof(int32), Max(lengths[0], 0));
}

static int32
write_elements(StringInfo out, ArrayType *array)
{
	int16 typlen;
	bool by_value;
	char alignment;
	Datum *elements;
	bool *nulls;
	int count;
	int *offsets;
	StringInfoData written;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &typlen, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), typlen, by_value, alignment, &elements, &nulls,
					  &count);
	offsets = palloc(count * sizeof(int));
	initStringInfo(&written);
	for (int i = 0; i < count; i++)
	{
		offsets[i] = written.len;
		write_value(&written, elements[i], nulls[i], typlen, by_value);
	}
	qsort_arg(offsets, count, sizeof(int), compare_written, written.data);
	count = (int) qunique_arg(offsets, count, sizeof(int), compare_written, written.data);

	for (int i = 0; i < count; i++)
	{
		int32 length;

		memcpy(&length, written.data + offsets[i], sizeof(length));
		appendBinaryStringInfoNT(out, written.data + offsets[i],
								 (int) sizeof(length) + Max(length, 0));
	}
	return count;
}

void
input_write(const Input *input, const Const *value, StringInfo out)
{
	int start = out->len;
	int32 count = 1;

	if (input->form != INPUT_VALUE)
		appendBinaryStringInfoNT(out, (char *) &count, sizeof(count));
	if (input->form != INPUT_SET)
	{
		write_value(out, value->constvalue, value->constisnull, value->constlen, value->constbyval);
		return;
	}
	count = value->constisnull ? -1 : write_elements(out, DatumGetArrayTypeP(value->constvalue));
	memcpy(out->data + start, &count, sizeof(count));
}
