#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"

#include "canon/canon.h"
#include "canon/input.h"
#include "definition/generalize.h"

typedef struct Generalized
{
	Node *user; /* the comparison that has the constant, or NULL */
	int location;
	Param *parameter;
	Const *sample;
} Generalized;

static bool
is_literal(Node *node)
{
	ListCell *cell;

	node = strip_implicit_coercions(node);
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcformat == COERCE_EXPLICIT_CAST)
		return is_literal(linitial(((FuncExpr *) node)->args));
	if (!IsA(node, ArrayExpr))
		return IsA(node, Const) && is_input(node);
	foreach(cell, ((ArrayExpr *) node)->elements)
		if (!is_literal(lfirst(cell)))
			return false;
	return true;
}

/* Equal comparisons share a parameter, or a grouping key would stop being equal to its mentions. */
static Node *
to_parameter(Node *literal, Node *user, List **found)
{
	Generalized *made;
	ListCell *cell;

	if (literal == NULL || !is_literal(literal) || !is_input(literal))
		return literal;
	foreach(cell, *found)
		if (user != NULL && equal(user, ((Generalized *) lfirst(cell))->user))
			return (Node *) ((Generalized *) lfirst(cell))->parameter;

	made = palloc(sizeof(Generalized));
	*made = (Generalized){user, exprLocation(literal), parameter_like(literal, 0),
						  expression_value((Expr *) literal, NULL)};
	*found = lappend(*found, made);
	return (Node *) made->parameter;
}

static Node *
generalize(Node *node, List **found)
{
	Node *copy;
	List *operands;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
	{
		Query *query = query_tree_mutator((Query *) node, generalize, found, 0);

		query->limitCount = to_parameter(query->limitCount, NULL, found);
		/* OFFSET 0 by itself is no limit, and a parameter in its place would be one. */
		if (query->limitCount != NULL || !is_zero_offset(query->limitOffset))
			query->limitOffset = to_parameter(query->limitOffset, NULL, found);
		return (Node *) query;
	}

	copy = expression_tree_mutator(node, generalize, found);
	operands = IsA(copy, ScalarArrayOpExpr)						? ((ScalarArrayOpExpr *) copy)->args
			   : IsA(copy, OpExpr) && exprType(copy) == BOOLOID ? ((OpExpr *) copy)->args
																: NIL;
	/* `1 = 1` compares nothing. */
	if (list_length(operands) == 2 &&
		is_literal(linitial(operands)) != is_literal(lsecond(operands)))
	{
		linitial(operands) = to_parameter(linitial(operands), node, found);
		lsecond(operands) = to_parameter(lsecond(operands), node, found);
	}
	return copy;
}

static int
compare_locations(const ListCell *left, const ListCell *right)
{
	return ((Generalized *) lfirst(left))->location - ((Generalized *) lfirst(right))->location;
}

void
generalize_constants(Parsed *parsed)
{
	List *found = NIL;
	Oid *types;
	ListCell *cell;

	parsed->query = (Query *) generalize((Node *) parsed->query, &found);
	list_sort(found, compare_locations);
	types = palloc((parsed->nparameters + list_length(found)) * sizeof(Oid));
	for (int i = 0; i < parsed->nparameters; i++)
		types[i] = parsed->types[i];
	parsed->types = types;
	foreach(cell, found)
	{
		Generalized *made = lfirst(cell);

		types[parsed->nparameters++] = made->parameter->paramtype;
		made->parameter->paramid = parsed->nparameters;
		parsed->samples = lappend(parsed->samples, made->sample);
	}
}
