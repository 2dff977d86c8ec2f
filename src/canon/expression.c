/* Expressions. Only the nodes listed here are understood; any other refuses the query. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "canon/convert.h"
#include "canon/input.h"
#include "compat.h"

#define CONVERT(node) convert(canon, (Node *) (node), scope)

Term *
convert_each(Canon *canon, Term *parent, List *nodes, Scope *scope)
{
	ListCell *cell;

	foreach(cell, nodes)
		term_add(parent, CONVERT(lfirst(cell)));
	return parent;
}

Term *
convert_list(Canon *canon, List *nodes, Scope *scope)
{
	return convert_each(canon, term_list(canon, TERM_LIST, false), nodes, scope);
}

/* Keys that group have no order among themselves, and no direction. */
Term *
convert_keys(Canon *canon, List *clauses, List *targets, Scope *scope, bool ordering)
{
	Term *keys = term_list(canon, TERM_LIST, !ordering);
	ListCell *cell;

	foreach(cell, clauses)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *node = get_sortgroupclause_expr(clause, targets);
		Oid op = ordering ? clause->sortop : clause->eqop;
		Term *key = TERM(canon, TERM_KEY, op, exprCollation(node), ordering && clause->nulls_first);

		note_operator(canon, op);
		key->node = node;
		term_add(keys, term_add(key, CONVERT(node)));
	}
	return keys;
}

/* Marks a term that the block of an enclosing level computes, wherever it is mentioned. */
static Term *
computed_by(Canon *canon, Term *term, Scope *scope, Index levels_up, int contains)
{
	Scope *level = canon_level(scope, levels_up);

	if (level == NULL)
		return refuse(canon, "it refers to an outer query");
	term->block = level->block;
	term->contains |= contains;
	return term;
}

static Term *
convert_function(Canon *canon, FuncExpr *call, Scope *scope)
{
	Term *term = TERM(canon, T_FuncExpr, call->funcid, call->funcresulttype, call->inputcollid,
					  call->funcvariadic);
	bool record_known = canon->record_columns_known == (Node *) call;
	ListCell *cell;

	foreach(cell, call->args)
	{
		Node *argument = lfirst(cell);
		Oid unprintable = canon->unprintable;

		term_add(term, CONVERT(argument));
		/* A text search function never prints the name of its configuration. */
		if (canon->unprintable != unprintable && !IsA(argument, FuncExpr) &&
			exprType(argument) == canon->unprintable && is_text_search_function(call->funcid))
			canon->unprintable = unprintable;
	}
	note_call(canon, call->funcid, call->funcresulttype, record_known);
	return call->funcretset ? computed_by(canon, term, scope, 0, 0) : term;
}

static bool
counts_every_row(Aggref *call)
{
	Node *argument;

	if (call->aggfnoid != F_COUNT_ANY || call->aggdistinct != NIL || call->aggorder != NIL)
		return call->aggfnoid == F_COUNT_;
	argument = (Node *) linitial_node(TargetEntry, call->args)->expr;
	return IsA(argument, Const) && !((Const *) argument)->constisnull;
}

static Term *
convert_aggregate(Canon *canon, Aggref *call, Scope *scope)
{
	bool count_all = counts_every_row(call);
	Term *term = count_all ? TERM(canon, T_Aggref, F_COUNT_)
						   : TERM(canon, T_Aggref, call->aggfnoid, call->aggtype, call->inputcollid,
								  call->aggvariadic, list_length(call->aggdirectargs));
	List *arguments = list_copy(call->aggdirectargs);
	ListCell *cell;

	foreach(cell, call->args)
		if (!count_all && !lfirst_node(TargetEntry, cell)->resjunk)
			arguments = lappend(arguments, lfirst_node(TargetEntry, cell)->expr);
	convert_each(canon, term, arguments, scope);
	if (call->aggorder != NIL || call->aggdistinct != NIL || call->aggfilter != NULL)
	{
		Term *filter = term_list(canon, TERM_AND, true);

		add_conditions(canon, filter, (Node *) call->aggfilter, scope);
		term_add(term, filter);
		term_add(term, convert_keys(canon, call->aggorder, call->args, scope, true));
		/* DISTINCT sorts, and the order shows in the likes of array_agg. */
		term_add(term, convert_keys(canon, call->aggdistinct, call->args, scope, true));
	}
	note_aggregate(canon, call->aggfnoid);
	return computed_by(canon, term, scope, call->agglevelsup, CONTAINS_AGGREGATE);
}

/* Two keys may have one value, so under grouping sets it is their places that tell them apart. */
static Term *
convert_grouping_call(Canon *canon, GroupingFunc *call, Scope *scope)
{
	Term *term = convert_each(canon, term_list(canon, T_GroupingFunc, false), call->args, scope);
	Scope *level = canon_level(scope, call->agglevelsup);
	ListCell *cell;

	if (level != NULL && level->query->groupingSets != NIL)
		foreach(cell, call->refs)
			term_add(term,
					 TERM(canon, TERM_GROUPING_KEY, key_position(level->query, lfirst_int(cell))));
	return computed_by(canon, term, scope, call->agglevelsup, CONTAINS_AGGREGATE);
}

WindowClause *
window_of(const WindowFunc *call, const Query *query)
{
	ListCell *cell;

	foreach(cell, query->windowClause)
		if (lfirst_node(WindowClause, cell)->winref == call->winref)
			return lfirst(cell);
	elog(ERROR, "window %u is not defined", call->winref);
}

static Term *
convert_window(Canon *canon, WindowFunc *call, Scope *scope)
{
	List *targets = scope->query->targetList;
	WindowClause *window = window_of(call, scope->query);
	Term *term;

	term = TERM(canon, T_WindowFunc, call->winfnoid, call->wintype, call->inputcollid,
				window->frameOptions & ~(FRAMEOPTION_NONDEFAULT | FRAMEOPTION_BETWEEN),
				window->startInRangeFunc, window->endInRangeFunc);
	term_add(term, convert_list(canon, call->args, scope));
	term_add(term, CONVERT(call->aggfilter));
	term_add(term, convert_keys(canon, window->partitionClause, targets, scope, false));
	term_add(term, convert_keys(canon, window->orderClause, targets, scope, true));
	term_add(term, CONVERT(window->startOffset));
	term_add(term, CONVERT(window->endOffset));

	if (OidIsValid(window->startInRangeFunc))
		note_call(canon, window->startInRangeFunc, BOOLOID, false);
	if (OidIsValid(window->endInRangeFunc))
		note_call(canon, window->endInRangeFunc, BOOLOID, false);
	if (call->winagg)
		note_aggregate(canon, call->winfnoid);
	else
		note_call(canon, call->winfnoid, call->wintype, false);
	return computed_by(canon, term, scope, 0, CONTAINS_WINDOW);
}

Query *
sublink_query(const SubLink *link)
{
	Query *query = (Query *) link->subselect;

	if (link->subLinkType != EXISTS_SUBLINK || !is_simple_query(query) || query->setOperations ||
		query->limitOffset)
		return query;
	query = memcpy(palloc(sizeof(Query)), query, sizeof(Query));
	query->targetList = NIL;
	return query;
}

static Term *
convert_sublink(Canon *canon, SubLink *link, Scope *scope)
{
	Node *value = sublink_plain_value(link);
	Term *term;

	if (canon->in_input && value != NULL)
		return CONVERT(value);
	term = TERM(canon, T_SubLink, link->subLinkType);
	term_add(term, CONVERT(link->testexpr));
	return term_add(term, convert_block(canon, sublink_query(link), scope)->term);
}

static Term *
convert_row(Canon *canon, RowExpr *row, Scope *scope)
{
	Term *term =
		term_add(TERM(canon, T_RowExpr, row->row_typeid), term_names(canon, row->colnames));
	ListCell *cell;

	/* A row's fields bring their collations to a comparison of the whole. */
	foreach(cell, row->args)
		term_add(term, term_add(TERM(canon, TERM_OUTPUT, exprCollation(lfirst(cell))),
								CONVERT(lfirst(cell))));
	return term;
}

static Term *
convert_row_comparison(Canon *canon, RowCompareExpr *comparison, Scope *scope)
{
	Term *term = TERM(canon, T_RowCompareExpr, comparison->cmptype);
	ListCell *cell;

	foreach(cell, comparison->opnos)
		note_call(canon, get_opcode(lfirst_oid(cell)), BOOLOID, false);
	term_add(term, term_oids(canon, comparison->opnos));
	term_add(term, term_oids(canon, comparison->opfamilies));
	term_add(term, term_oids(canon, comparison->inputcollids));
	term_add(term, convert_list(canon, comparison->largs, scope));
	return term_add(term, convert_list(canon, comparison->rargs, scope));
}

static Term *
convert_subscripts(Canon *canon, SubscriptingRef *reference, Scope *scope)
{
	Term *term = TERM(canon, T_SubscriptingRef, reference->refcontainertype, reference->refrestype);

	term_add(term, CONVERT(reference->refexpr));
	term_add(term, convert_list(canon, reference->refupperindexpr, scope));
	term_add(term, convert_list(canon, reference->reflowerindexpr, scope));
	return term_add(term, CONVERT(reference->refassgnexpr));
}

static Term *
convert_case(Canon *canon, CaseExpr *expression, Scope *scope)
{
	Term *term = term_add(TERM(canon, T_CaseExpr, expression->casetype), CONVERT(expression->arg));
	ListCell *cell;

	foreach(cell, expression->args)
	{
		term_add(term, CONVERT(lfirst_node(CaseWhen, cell)->expr));
		term_add(term, CONVERT(lfirst_node(CaseWhen, cell)->result));
	}
	return term_add(term, CONVERT(expression->defresult));
}

static Term *
convert_xml(Canon *canon, XmlExpr *xml, Scope *scope)
{
	Term *term =
		TERM(canon, T_XmlExpr, xml->op, xml->xmloption, xml->type, xml->typmod, xml_indents(xml));

	canon->exposure.prints = true;
	canon->exposure.session |= SESSION_XML;
	term_add(term, term_text(canon, xml->name));
	term_add(term, term_names(canon, xml->arg_names));
	term_add(term, convert_list(canon, xml->named_args, scope));
	return convert_each(canon, term, xml->args, scope);
}

/* Nodes that change a value's type and have one argument. */
static Term *
convert_cast(Canon *canon, Node *node, Scope *scope)
{
	Term *term = TERM(canon, nodeTag(node), exprType(node));

	switch (nodeTag(node))
	{
		case T_RelabelType:
			if (exprType((Node *) ((RelabelType *) node)->arg) == exprType(node))
				return CONVERT(((RelabelType *) node)->arg);
			return term_add(term, CONVERT(((RelabelType *) node)->arg));
		case T_CoerceViaIO:
		{
			Oid function;
			bool varlena;

			getTypeOutputInfo(exprType((Node *) ((CoerceViaIO *) node)->arg), &function, &varlena);
			if (!is_built_in(function))
				note_call(canon, function, CSTRINGOID, false);
			canon->exposure.prints |=
				!is_integer_type(exprType((Node *) ((CoerceViaIO *) node)->arg));
			note_parsing(canon, exprType(node));
			return term_add(term, CONVERT(((CoerceViaIO *) node)->arg));
		}
		case T_ArrayCoerceExpr:
			term_add(term, CONVERT(((ArrayCoerceExpr *) node)->elemexpr));
			return term_add(term, CONVERT(((ArrayCoerceExpr *) node)->arg));
		case T_CoerceToDomain:
			note_domain_checks(canon, exprType(node));
			return term_add(term, CONVERT(((CoerceToDomain *) node)->arg));
		default:
			return term_add(term, CONVERT(castNode(ConvertRowtypeExpr, node)->arg));
	}
}

Term *
convert_node(Canon *canon, Node *node, Scope *scope)
{
	switch (nodeTag(node))
	{
		case T_Var:
			return convert_column(canon, (Var *) node, scope);
		case T_Const:
			return refuse(canon, "it has a constant of an anonymous record type");
		case T_Param:
			if (((Param *) node)->paramkind != PARAM_SUBLINK)
				return refuse(canon, "it has a parameter of an anonymous record type");
			return TERM(canon, T_Param, ((Param *) node)->paramid);
		case T_FuncExpr:
			return convert_function(canon, (FuncExpr *) node, scope);
		case T_NamedArgExpr:
			return term_add(TERM(canon, T_NamedArgExpr, ((NamedArgExpr *) node)->argnumber),
							CONVERT(((NamedArgExpr *) node)->arg));
		case T_OpExpr:
		{
			Term *term = convert_operator(canon, (OpExpr *) node, scope);

			return ((OpExpr *) node)->opretset ? computed_by(canon, term, scope, 0, 0) : term;
		}
		case T_DistinctExpr:
		case T_NullIfExpr:
		{
			OpExpr *call = (OpExpr *) node;

			note_call(canon, get_opcode(call->opno), BOOLOID, false);
			return convert_each(canon, TERM(canon, nodeTag(node), call->opno, call->inputcollid),
								call->args, scope);
		}
		case T_BoolExpr:
		case T_ScalarArrayOpExpr:
		case T_NullTest:
			return convert_logic(canon, node, scope);
		case T_BooleanTest:
			return term_add(TERM(canon, T_BooleanTest, ((BooleanTest *) node)->booltesttype),
							CONVERT(((BooleanTest *) node)->arg));
		case T_Aggref:
			return convert_aggregate(canon, (Aggref *) node, scope);
		case T_GroupingFunc:
			return convert_grouping_call(canon, (GroupingFunc *) node, scope);
		case T_WindowFunc:
			return convert_window(canon, (WindowFunc *) node, scope);
		case T_SubLink:
			return convert_sublink(canon, (SubLink *) node, scope);
		case T_RelabelType:
		case T_CoerceViaIO:
		case T_ArrayCoerceExpr:
		case T_CoerceToDomain:
		case T_ConvertRowtypeExpr:
			return convert_cast(canon, node, scope);
		case T_CollateExpr:
			/* Whatever a collation affects has it in its own label. */
			return CONVERT(((CollateExpr *) node)->arg);
		case T_CaseExpr:
			return convert_case(canon, (CaseExpr *) node, scope);
		case T_CaseTestExpr:
		case T_CoerceToDomainValue:
			return TERM(canon, nodeTag(node), exprType(node));
		case T_ArrayExpr:
			return convert_each(
				canon, TERM(canon, T_ArrayExpr, exprType(node), ((ArrayExpr *) node)->multidims),
				((ArrayExpr *) node)->elements, scope);
		case T_SubscriptingRef:
			return convert_subscripts(canon, (SubscriptingRef *) node, scope);
		case T_RowExpr:
			return convert_row(canon, (RowExpr *) node, scope);
		case T_RowCompareExpr:
			return convert_row_comparison(canon, (RowCompareExpr *) node, scope);
		case T_FieldSelect:
			return term_add(
				TERM(canon, T_FieldSelect, ((FieldSelect *) node)->fieldnum, exprType(node)),
				CONVERT(((FieldSelect *) node)->arg));
		case T_CoalesceExpr:
			return convert_each(canon, TERM(canon, T_CoalesceExpr, exprType(node)),
								((CoalesceExpr *) node)->args, scope);
		case T_MinMaxExpr:
			return convert_each(canon,
								TERM(canon, T_MinMaxExpr, exprType(node), ((MinMaxExpr *) node)->op,
									 ((MinMaxExpr *) node)->inputcollid),
								((MinMaxExpr *) node)->args, scope);
		case T_XmlExpr:
			return convert_xml(canon, (XmlExpr *) node, scope);
		case T_SQLValueFunction:
			/* It reads no row, so it is always inside an input. */
			canon->exposure.varies = true;
			return TERM(canon, T_SQLValueFunction, ((SQLValueFunction *) node)->op,
						((SQLValueFunction *) node)->typmod);
		case T_NextValueExpr:
			return refuse(canon, "it uses a sequence");
		default:
			return convert_sql_json(canon, node, scope);
	}
}

Term *
convert(Canon *canon, Node *node, Scope *scope)
{
	Term *term;

	if (node == NULL)
		return term_list(canon, TERM_LIST, false);
	if (over_limit(canon))
		return term_list(canon, TERM_OPAQUE, false);
	check_stack_depth();

	canon->depth++;
	if (canon->in_input ? is_cast_of_leaf(node) : is_input(node))
		term = convert_input(canon, node, scope);
	else
		term = convert_node(canon, node, scope);
	canon->depth--;

	if (!canon->in_input)
		note_type(canon, exprType(node));
	if (unlikely(scope->block->grouping_keys != NIL) && !IsA(node, Var))
		return mark_grouping_key(canon, term, node, scope);
	return term;
}
