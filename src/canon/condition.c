/*
 * Conditions and operators in normal form: NOT is pushed down, AND and OR are flat and unordered,
 * an input stands on the right, and integers compare as bigint. Arithmetic is never regrouped.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_operator.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "canon/convert.h"
#include "canon/input.h"

#define INT8_EQUAL 410
#define INT8_NOT_EQUAL 411
#define INT8_GREATER 413
#define INT8_LESS_OR_EQUAL 414
#define INT8_GREATER_OR_EQUAL 415

typedef struct Operator
{
	Oid oid;
	Oid function;
	Oid commutator;
	Oid estimator;
	bool integer;
} Operator;

static Term *convert_condition(Canon *canon, Node *node, Scope *scope, bool negate);

static Oid
as_bigint_comparison(const char *name)
{
	static const struct
	{
		const char *name;
		Oid oid;
	} comparisons[] = {{"=", INT8_EQUAL},		   {"<>", INT8_NOT_EQUAL},
					   {"<", Int8LessOperator},	   {">", INT8_GREATER},
					   {"<=", INT8_LESS_OR_EQUAL}, {">=", INT8_GREATER_OR_EQUAL}};

	for (size_t i = 0; i < lengthof(comparisons); i++)
		if (strcmp(name, comparisons[i].name) == 0)
			return comparisons[i].oid;
	return InvalidOid;
}

static Operator
look_up(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(oid));
	Form_pg_operator row;
	Operator found;
	Oid widened = InvalidOid;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", oid);
	row = (Form_pg_operator) GETSTRUCT(tuple);
	found = (Operator){oid, row->oprcode, row->oprcom, row->oprrest};
	if (is_built_in(oid) && is_integer_type(row->oprleft) && is_integer_type(row->oprright))
		widened = as_bigint_comparison(NameStr(row->oprname));
	ReleaseSysCache(tuple);

	if (OidIsValid(widened) && widened != oid)
	{
		Oid function = found.function;

		found = look_up(widened);
		found.function = function;
	}
	found.integer = OidIsValid(widened);
	return found;
}

static Node *
without_widening(Node *node)
{
	while (IsA(node, FuncExpr) && (((FuncExpr *) node)->funcid == F_INT4_INT2 ||
								   ((FuncExpr *) node)->funcid == F_INT8_INT2 ||
								   ((FuncExpr *) node)->funcid == F_INT8_INT4))
		node = linitial(((FuncExpr *) node)->args);
	return node;
}

static Term *
convert_operand(Canon *canon, const Operator *op, Node *node, Scope *scope)
{
	/* An input stays whole, because key_apply replaces the largest that it finds. */
	bool widens = op->integer && scope->block->grouping_keys == NIL &&
				  without_widening(node) != node && !is_input(node);
	Term *term = convert(canon, widens ? without_widening(node) : node, scope);

	if (op->integer && term->input != NULL && is_integer_type(exprType(node)))
		input_set_form(term, INPUT_VALUE, true);
	return term;
}

static Term *
make_any(Canon *canon, Oid op, Oid collation, bool any, Term *value, Term *set)
{
	return term_add(term_add(TERM(canon, TERM_ANY, op, collation, any), value), set);
}

/* Swapping the operands of other built-in operators, such as geometric ones, may round apart. */
static bool
commutes_exactly(const OpExpr *call)
{
	Oid type = call->opresulttype;

	return type == BOOLOID ||
		   (is_built_in(call->opno) &&
			(is_integer_type(type) || type == NUMERICOID || type == DATEOID ||
			 type == INTERVALOID ||
			 ((type == FLOAT8OID || type == FLOAT4OID) && exprType(linitial(call->args)) == type)));
}

static Term *
convert_call(Canon *canon, Operator op, OpExpr *call, Scope *scope)
{
	Term *left;
	Term *right;
	Term *term;

	note_call(canon, op.function, call->opresulttype, false);
	if (list_length(call->args) != 2)
		return convert_each(canon, TERM(canon, TERM_OPERATOR, op.oid, call->inputcollid),
							call->args, scope);

	left = convert_operand(canon, &op, linitial(call->args), scope);
	right = convert_operand(canon, &op, lsecond(call->args), scope);
	if (!commutes_exactly(call))
		op.commutator = InvalidOid;
	if (OidIsValid(op.commutator) &&
		((left->input != NULL) != (right->input != NULL) ? left->input != NULL
														 : op.commutator < op.oid))
	{
		Term *swapped = left;

		left = right;
		right = swapped;
		op = look_up(op.commutator);
	}

	/* `x = 1` is `x IN (1)`, so that lists of any length share a shape. */
	if (right->input != NULL && call->opresulttype == BOOLOID && !call->opretset &&
		(op.estimator == F_EQSEL || op.estimator == F_NEQSEL))
	{
		input_set_form(right, INPUT_SET_OF_ONE, op.integer);
		return make_any(canon, op.oid, call->inputcollid, op.estimator == F_EQSEL, left, right);
	}
	term = TERM(canon, TERM_OPERATOR, op.oid, call->inputcollid);
	term->unordered = op.commutator == op.oid && right->input == NULL;
	return term_add(term_add(term, left), right);
}

Term *
convert_operator(Canon *canon, OpExpr *call, Scope *scope)
{
	return convert_call(canon, look_up(call->opno), call, scope);
}

static Term *
convert_any(Canon *canon, ScalarArrayOpExpr *call, Oid operator_oid, bool any, Scope *scope)
{
	Operator op = look_up(operator_oid);
	Term *value = convert_operand(canon, &op, linitial(call->args), scope);
	Term *set = convert(canon, lsecond(call->args), scope);

	note_call(canon, op.function, BOOLOID, false);
	if (set->input != NULL)
		input_set_form(set, INPUT_SET, op.integer);
	return make_any(canon, op.oid, call->inputcollid, any, value, set);
}

/*
 * A folded `5 IS NULL` stays, because `$1 IS NULL OR x = $1` is how an optional filter is
 * defined, and literals must have the same shape.
 */
static bool
is_constant_truth(const Term *term, bool truth)
{
	const Const *constant = term->input ? term->input->constant : NULL;

	return constant != NULL && !constant->constisnull && !IsA(term->input->expr, NullTest) &&
		   DatumGetBool(constant->constvalue) == truth;
}

static void
add_flattened(Term *junction, Term *term)
{
	ListCell *cell;

	if (term->kind == junction->kind)
		foreach(cell, term->args)
			term_add(junction, lfirst(cell));
	else if (!is_constant_truth(term, junction->kind == TERM_AND))
		term_add(junction, term);
}

static Term *
convert_junction(Canon *canon, BoolExpr *junction, Scope *scope, bool negate)
{
	Term *term =
		term_list(canon, (junction->boolop == AND_EXPR) != negate ? TERM_AND : TERM_OR, true);
	ListCell *cell;

	foreach(cell, junction->args)
		add_flattened(term, convert_condition(canon, lfirst(cell), scope, negate));
	return list_length(term->args) == 1 ? term_arg(term, 0) : term;
}

/* The negator, or the operator itself if not `negate`; invalid if there is none. */
static Oid
operator_for(Canon *canon, Oid op, bool negate)
{
	if (!negate)
		return op;
	note_call(canon, get_opcode(op), BOOLOID, false);
	return get_negator(op);
}

static Term *
negated_if(Canon *canon, Term *term, bool negate)
{
	return negate ? term_add(term_list(canon, TERM_NOT, false), term) : term;
}

/* Whether the node has to go through convert() as a whole. */
static bool
is_indivisible(Canon *canon, Node *node, Scope *scope)
{
	return (!canon->in_input && is_input(node)) || list_member(scope->block->grouping_keys, node);
}

static Term *
convert_test(Canon *canon, Node *node, Scope *scope, bool negate)
{
	Term *term;
	Oid op;

	switch (nodeTag(node))
	{
		case T_BoolExpr:
			if (((BoolExpr *) node)->boolop == NOT_EXPR)
				return convert_condition(canon, linitial(((BoolExpr *) node)->args), scope,
										 !negate);
			return convert_junction(canon, (BoolExpr *) node, scope, negate);
		case T_OpExpr:
			op = operator_for(canon, ((OpExpr *) node)->opno, negate);
			if (!OidIsValid(op) || ((OpExpr *) node)->opretset)
				break;
			return convert_call(canon, look_up(op), (OpExpr *) node, scope);
		case T_ScalarArrayOpExpr:
		{
			ScalarArrayOpExpr *call = (ScalarArrayOpExpr *) node;

			op = operator_for(canon, call->opno, negate);
			if (!OidIsValid(op))
				break;
			return convert_any(canon, call, op, call->useOr != negate, scope);
		}
		case T_NullTest:
		{
			NullTest *test = (NullTest *) node;

			/* A row can be neither NULL nor NOT NULL. */
			if (negate && test->argisrow)
				break;
			term =
				TERM(canon, T_NullTest, (test->nulltesttype == IS_NULL) != negate, test->argisrow);
			return term_add(term, convert(canon, (Node *) test->arg, scope));
		}
		default:
			break;
	}

	term = convert(canon, node, scope);
	if (term->kind == TERM_COLUMN)
	{
		Term *truth = convert(canon, makeBoolConst(!negate, false), scope);

		input_set_form(truth, INPUT_SET_OF_ONE, false);
		return make_any(canon, BooleanEqualOperator, InvalidOid, true, term, truth);
	}
	return negated_if(canon, term, negate);
}

static Term *
condition_term(Canon *canon, Node *node, Scope *scope, bool negate, bool whole)
{
	Term *term;

	check_stack_depth();
	canon->depth++;
	if (over_limit(canon))
		term = term_list(canon, TERM_OPAQUE, false);
	else if (whole)
		term = negated_if(canon, convert(canon, node, scope), negate);
	else
		term = convert_test(canon, node, scope, negate);
	canon->depth--;

	if (term->node == NULL)
	{
		term->node = node;
		term->scope = scope;
		term->negated = negate;
	}
	return term;
}

static Term *
convert_condition(Canon *canon, Node *node, Scope *scope, bool negate)
{
	node = canon_resolve(node, &scope);
	return condition_term(canon, node, scope, negate, is_indivisible(canon, node, scope));
}

Term *
convert_logic(Canon *canon, Node *node, Scope *scope)
{
	return condition_term(canon, node, scope, false, false);
}

void
add_conditions(Canon *canon, Term *conjunction, Node *quals, Scope *scope)
{
	if (quals != NULL)
		add_flattened(conjunction, convert_condition(canon, quals, scope, false));
}
