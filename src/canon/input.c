/* Recognising inputs, and making their terms. value.c finds their values. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "canon/convert.h"
#include "canon/input.h"
#include "common/guard.h"
#include "compat.h"

bool
is_value_expression(const Node *node)
{
	return !IsA(node, List) && !IsA(node, TargetEntry) && !IsA(node, CaseWhen) &&
		   !IsA(node, NamedArgExpr) && !IsA(node, SortGroupClause) && !IsA(node, WindowClause) &&
		   !is_sql_json_clause(node);
}

Node *
sublink_plain_value(SubLink *link)
{
	Query *query = (Query *) link->subselect;

	if (link->subLinkType != EXPR_SUBLINK || query->rtable != NIL || !is_simple_query(query) ||
		query->jointree->quals != NULL || query->cteList != NIL)
		return NULL;
	return (Node *) linitial_node(TargetEntry, query->targetList)->expr;
}

/* They are labelled STABLE, but an id can be assigned, and show, between two rows. */
static bool
concerns_own_xid(Oid function)
{
	return function == F_PG_CURRENT_XACT_ID || function == F_PG_CURRENT_XACT_ID_IF_ASSIGNED ||
		   function == F_TXID_CURRENT || function == F_TXID_CURRENT_IF_ASSIGNED;
}

/* `placeholder` is whether a CaseTestExpr here stands for something inside the expression. */
static bool
reads_row(Node *node, void *placeholder)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		case T_Aggref:
		case T_WindowFunc:
		case T_GroupingFunc:
		case T_CoerceToDomainValue:
		case T_CurrentOfExpr:
		case T_SetToDefault:
			return true;
		case T_Param:
			return ((Param *) node)->paramkind != PARAM_EXTERN;
		case T_CaseTestExpr:
			return placeholder == NULL;
		case T_SubLink:
		{
			Node *value = sublink_plain_value((SubLink *) node);

			return value == NULL || reads_row(value, NULL);
		}
		case T_CaseExpr:
			if (((CaseExpr *) node)->arg == NULL)
				break;
			return reads_row((Node *) ((CaseExpr *) node)->arg, placeholder) ||
				   reads_row((Node *) ((CaseExpr *) node)->args, node) ||
				   reads_row((Node *) ((CaseExpr *) node)->defresult, node);
		case T_CaseWhen:
			return reads_row((Node *) ((CaseWhen *) node)->expr, placeholder) ||
				   reads_row((Node *) ((CaseWhen *) node)->result, placeholder);
		case T_ArrayCoerceExpr:
			return reads_row((Node *) ((ArrayCoerceExpr *) node)->arg, placeholder);
		case T_FuncExpr:
			if (((FuncExpr *) node)->funcretset || concerns_own_xid(((FuncExpr *) node)->funcid))
				return true;
			break;
		case T_OpExpr:
			if (((OpExpr *) node)->opretset)
				return true;
			break;
		default:
			if (is_old_or_new(node) || is_json_table_document(node))
				return true;
	}
	return expression_tree_walker(node, reads_row, placeholder);
}

/* The type numbers inside an anonymous record mean nothing to another backend. */
static bool
is_anonymous_record(Node *node)
{
	Oid type = exprType(node);

	return type == RECORDOID || type == RECORDARRAYOID;
}

bool
is_input_leaf(Node *node)
{
	return (IsA(node, Const) || (IsA(node, Param) && !reads_row(node, NULL))) &&
		   !is_anonymous_record(node);
}

bool
is_input(Node *node)
{
	if (IsA(node, Var) || IsA(node, NamedArgExpr))
		return false;
	return is_input_leaf(node) || (!reads_row(node, NULL) && !is_anonymous_record(node) &&
								   !contain_volatile_functions(node));
}

/* Any other cast to a user's type, or by a user's function, may run that user's code. */
static Node *
without_built_in_casts(Node *node)
{
	if (IsA(node, RelabelType))
		return without_built_in_casts((Node *) ((RelabelType *) node)->arg);
	if (IsA(node, CoerceViaIO) && is_built_in(exprType(node)))
		return without_built_in_casts((Node *) ((CoerceViaIO *) node)->arg);
	if (IsA(node, ArrayCoerceExpr) && is_built_in(exprType(node)) &&
		is_built_in(exprType((Node *) ((ArrayCoerceExpr *) node)->arg)))
		return without_built_in_casts((Node *) ((ArrayCoerceExpr *) node)->arg);
	if (IsA(node, FuncExpr) && is_built_in(((FuncExpr *) node)->funcid) &&
		(((FuncExpr *) node)->funcformat == COERCE_IMPLICIT_CAST ||
		 ((FuncExpr *) node)->funcformat == COERCE_EXPLICIT_CAST))
		return without_built_in_casts(linitial(((FuncExpr *) node)->args));
	return node;
}

bool
is_cast_of_leaf(Node *node)
{
	return is_input_leaf(without_built_in_casts(node)) && !is_anonymous_record(node);
}

Param *
as_parameter(Node *node)
{
	node = without_built_in_casts(node);
	return IsA(node, Param) ? (Param *) node : NULL;
}

static bool
finds_parameter(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind == PARAM_EXTERN;
	return IsA(node, Query) ? query_tree_walker((Query *) node, finds_parameter, unused, 0)
							: expression_tree_walker(node, finds_parameter, unused);
}

bool
has_parameters(Node *node)
{
	return finds_parameter(node, NULL);
}

Param *
parameter_like(Node *node, int number)
{
	Param *parameter = makeNode(Param);

	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = number;
	parameter->paramtype = exprType(node);
	parameter->paramtypmod = exprTypmod(node);
	parameter->paramcollid = exprCollation(node);
	parameter->location = -1;
	return parameter;
}

static bool
shows_clock(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, SQLValueFunction))
		return exprType(node) != DATEOID && exprType(node) != NAMEOID;
	if (IsA(node, SubLink))
		return shows_clock(sublink_plain_value((SubLink *) node), unused);
	if (IsA(node, OpExpr) && exprType(node) == BOOLOID)
		return false;
	if (IsA(node, FuncExpr) && is_built_in(((FuncExpr *) node)->funcid))
	{
		static const char *const coarsening[] = {"date",	   "date_bin", "date_part",
												 "date_trunc", "extract",  "to_char"};
		Oid function = ((FuncExpr *) node)->funcid;
		const char *name = get_func_name(function);

		if (function == F_NOW || function == F_STATEMENT_TIMESTAMP ||
			function == F_TRANSACTION_TIMESTAMP)
			return true;
		for (size_t i = 0; i < lengthof(coarsening); i++)
			if (strcmp(name, coarsening[i]) == 0)
				return false;
	}
	return expression_tree_walker(node, shows_clock, unused);
}

bool
input_never_repeats(Node *node)
{
	return shows_clock(node, NULL);
}

static bool
may_raise(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_FuncExpr:
			switch (((FuncExpr *) node)->funcid)
			{
				case F_INT4_INT2:
				case F_INT8_INT2:
				case F_INT8_INT4:
				case F_NUMERIC_INT2:
				case F_NUMERIC_INT4:
				case F_NUMERIC_INT8:
				case F_FLOAT8_INT2:
				case F_FLOAT8_INT4:
				case F_FLOAT8_INT8:
				case F_NOW:
					break;
				default:
					return true;
			}
			break;
		case T_ArrayExpr:
			if (((ArrayExpr *) node)->multidims)
				return true;
			break;
		case T_SQLValueFunction:
			return ((SQLValueFunction *) node)->op == SVFOP_CURRENT_SCHEMA;
		case T_List:
		case T_Const:
		case T_Param:
		case T_RelabelType:
		case T_ArrayCoerceExpr:
		case T_CaseTestExpr:
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, may_raise, unused);
}

bool
expression_may_raise(Node *node)
{
	return may_raise(node, NULL);
}

static void
write_constant(Input *input)
{
	StringInfoData out = {.data = palloc(32), .maxlen = 32};

	input_write(input, input->constant, &out);
	input->bytes = out.data;
	input->length = out.len;
}

/* The label is the type of the value or of the set's elements, and whether it is a set. */
void
input_set_form(Term *term, InputForm form, bool integer)
{
	Input *input = term->input;
	Oid type = exprType((Node *) input->expr);

	input->form = form;
	term->label[0] = integer ? INT8OID : form == INPUT_SET ? get_base_element_type(type) : type;
	term->label[1] = form != INPUT_VALUE;
	if (input->constant != NULL)
		write_constant(input);
}

static void
fold(void *argument)
{
	Input *input = argument;

	input->constant = expression_value(input->expr, NULL);
}

Term *
convert_input(Canon *canon, Node *node, Scope *scope)
{
	Term *term = TERM(canon, TERM_INPUT, exprType(node), false);
	Input *input = palloc0(sizeof(Input));

	term->input = input;
	term->contains = CONTAINS_INPUT;
	input->expr = (Expr *) node;
	if (IsA(node, Const))
		input->constant = (Const *) node;
	else if (IsA(node, Param))
		term->contains |= CONTAINS_PARAMETER;
	else
	{
		/* Its value is in the key, so what it depends on need not be. */
		Exposure outside = canon->exposure;
		bool nested = canon->in_input;
		Exposure inside;

		canon->exposure = (Exposure){0};
		canon->in_input = true;
		term->structure = convert_node(canon, node, scope);
		canon->in_input = nested;
		inside = canon->exposure;
		canon->exposure = outside;

		term->contains |= term->structure->contains;
		input->may_raise = expression_may_raise(node);
		input->reads_session =
			inside.session || inside.code || inside.enums || inside.prints || inside.varies;
		canon->exposure.varies |= nested && input->reads_session;
		if (!nested && input->reads_session)
			note_calls_on_clock(node, canon);
		if (!(term->contains & CONTAINS_PARAMETER) && !input->reads_session && !over_limit(canon))
		{
			if (input->may_raise)
				guard_run(fold, input, GUARD_KEEP_LOCKS);
			else
				fold(input);
		}
	}

	if (input->constant != NULL)
		write_constant(input);
	else if (canon->in_constraint && !canon->in_input)
		return refuse(canon, "it checks a domain constraint that is not immutable");
	return term;
}
