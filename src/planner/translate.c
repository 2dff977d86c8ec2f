#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "canon/input.h"
#include "common/built_in.h"
#include "compat.h"
#include "planner/rollup.h"
#include "planner/translate.h"

static const char *const OUTER_REFERENCE =
	"a subquery refers to an aggregate or a CTE outside itself";

static bool
is_key_identical(const Term *key)
{
	return equal_means_identical(exprType(key->node), exprCollation(key->node));
}

/* A primary key lets its table's other columns be selected, even if children repeat the key. */
static bool
has_false_dependency(const QueryBlock *block)
{
	ListCell *cell;

	if (block->owners[CLAUSE_GROUP]->query->constraintDeps != NIL)
		foreach(cell, block->sources)
			if (has_inheritance_children(((Source *) lfirst(cell))->rte))
				return true;
	return false;
}

/*
 * A group stores one spelling of its key, say 1.0, for rows that may have had 1.00. That stands for
 * each row only where the spellings are all the same, or where the difference cannot be seen.
 */
static bool
stands_for_each_row(Term *stored, const Translation *translation)
{
	QueryBlock *defined = translation->containment->defined;
	bool all_identical = !has_false_dependency(defined);
	bool found = false;
	ListCell *cell;

	foreach(cell, defined->clauses[CLAUSE_GROUP]->args)
	{
		Term *key = lfirst(cell);
		Oid type = exprType(key->node);
		Oid collation = exprCollation(key->node);
		bool plain = type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID ||
					 type == INTERVALOID ||
					 (type == BPCHAROID && equal_means_identical(TEXTOID, collation));

		all_identical &= is_key_identical(key);
		found |= output_equal_to(defined, term_arg(key, 0)) == stored &&
				 (is_key_identical(key) || (plain && translation->only_equals));
	}
	return all_identical || found;
}

static bool
is_usable(Term *output, Node *node, const Translation *translation)
{
	const Containment *containment = translation->containment;
	const Query *query = containment->given->scope->query;
	bool has_keys = containment->given->clauses[CLAUSE_GROUP]->args != NIL;
	bool regroups = !containment->done[CLAUSE_GROUP] && containment->given->owners[CLAUSE_GROUP];

	if ((output->contains & CONTAINS_WINDOW) && !containment->same_rows)
		return false;
	/* A stored column has no value in a grand total's row, nor where a grouping set nulls it. */
	if (regroups && !IsA(node, Var) && !translation->per_row &&
		(query->groupingSets != NIL || !has_keys))
		return false;
	if (containment->grain == GRAIN_ROW ||
		(containment->grain == GRAIN_GROUP && !translation->per_row))
		return true;
	return !(output->contains & CONTAINS_AGGREGATE) &&
		   (!translation->per_row || stands_for_each_row(output, translation));
}

static Var *
find_stored(Node *node, Translation *translation, bool any_use)
{
	Containment *containment = translation->containment;
	Term *term = canon_expression(containment->canon, node, translation->scope);
	ListCell *cell;

	if (term->input != NULL)
		return NULL;
	foreach(cell, containment->defined->outputs)
	{
		Term *output = lfirst(cell);

		if (term_arg(output, 0)->shape == term->shape && exprType(output->node) == exprType(node) &&
			(any_use || is_usable(output, node, translation)) &&
			terms_equal(&containment->comparison, term_arg(output, 0), term))
			return makeVar(1, (AttrNumber) (output->position + 1), exprType(node), exprTypmod(node),
						   exprCollation(node), 0);
	}
	return NULL;
}

Var *
stored_expression(Node *node, Translation *translation)
{
	return find_stored(node, translation, false);
}

Var *
stored_aggregate(Aggref *call, Translation *translation)
{
	return find_stored((Node *) call, translation, true);
}

static Node *
translate_in(Node *node, Translation *translation, Scope *scope, int depth, bool per_row)
{
	Translation inner = *translation;

	inner.scope = scope;
	inner.depth = depth;
	inner.per_row = per_row;
	node = translate_node(node, &inner);
	translation->computes_windows |= inner.computes_windows;
	return node;
}

/* A Var that is not itself stored. */
static Node *
translate_column(Var *var, Translation *translation)
{
	Containment *containment = translation->containment;
	Scope *scope = translation->scope;
	Scope *level = canon_level(scope, var->varlevelsup);
	Node *behind = canon_resolve((Node *) var, &scope);
	RangeTblEntry *rte;
	const char *name;

	if (level == NULL)
	{
		var = copyObject(var);
		for (; scope->parent != NULL; scope = scope->parent)
			var->varlevelsup--;
		return (Node *) var;
	}
	if (behind != (Node *) var)
		return translate_in(behind, translation, scope, 0, translation->per_row);
	if (var->varattno == 0)
		return cannot_contain(
			containment,
			"the query needs a whole row, and the definition does not return one with the same fields and field names");
	rte = rt_fetch(var->varno, level->query->rtable);
	name = get_rte_attribute_name(rte, var->varattno);
	if (list_length(containment->given->sources) > 1)
		name = psprintf("%s.%s", rte->eref->aliasname, name);
	if (translation->in_window)
		return cannot_contain(
			containment,
			psprintf(
				"the query has a window of its own, or over other rows, and the definition does not return column \"%s\" for it",
				name));
	return cannot_contain(
		containment,
		psprintf(
			containment->grain == GRAIN_ROW
				? "the query needs column \"%s\", which the definition does not return"
				: "the query needs column \"%s\", which the definition does not group by and return exactly",
			name));
}

/* Inside a subquery, only what refers to the levels being replaced is of interest. */
static Node *
translate_in_subquery(Node *node, Translation *translation)
{
	int depth = translation->depth;

	if (IsA(node, Var) && ((Var *) node)->varlevelsup >= depth)
	{
		Var *var = copyObject((Var *) node);

		var->varlevelsup -= depth;
		node = translate_in((Node *) var, translation, translation->scope, 0, translation->per_row);
		if (checkExprHasSubLink(node))
			return cannot_contain(translation->containment, OUTER_REFERENCE);
		node = copyObject(node);
		IncrementVarSublevelsUp(node, depth, 0);
		return node;
	}
	if ((IsA(node, Aggref) && ((Aggref *) node)->agglevelsup >= depth) ||
		(IsA(node, GroupingFunc) && ((GroupingFunc *) node)->agglevelsup >= depth))
		return cannot_contain(translation->containment, OUTER_REFERENCE);
	return expression_tree_mutator(node, translate_node, translation);
}

static Node *
translate_subquery(Query *query, Translation *translation)
{
	Translation inner = *translation;
	ListCell *cell;

	inner.depth++;
	inner.only_equals = false;
	foreach(cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_CTE &&
			lfirst_node(RangeTblEntry, cell)->ctelevelsup >= inner.depth)
			return cannot_contain(translation->containment, OUTER_REFERENCE);
	return (Node *) query_tree_mutator(query, translate_node, &inner, 0);
}

static Node *
translate_arguments(Node *node, Translation *translation, bool per_row, bool only_equals)
{
	Translation inner = *translation;

	inner.per_row = per_row;
	inner.only_equals = only_equals;
	node = expression_tree_mutator(node, translate_node, &inner);
	translation->computes_windows |= inner.computes_windows;
	return node;
}

static bool
keeps_row_order(Translation *translation, Oid aggregate, bool sorts)
{
	Containment *containment = translation->containment;

	if (containment->defined->owners[CLAUSE_SORT] == NULL || sorts || ignores_order(aggregate))
		return true;
	cannot_contain(
		containment,
		psprintf("%s() depends on the order of rows, which the definition's ORDER BY changes",
				 get_func_name(aggregate)));
	return false;
}

static Node *
translate_aggregate(Aggref *call, Translation *translation)
{
	Containment *containment = translation->containment;
	Node *rolled_up;

	if (call->agglevelsup > 0)
		return cannot_contain(containment, OUTER_REFERENCE);
	if (containment->grain == GRAIN_FINER_GROUP && (rolled_up = roll_up(call, translation)) != NULL)
		return rolled_up;
	if (containment->grain == GRAIN_ROW ||
		(containment->grain == GRAIN_FINER_GROUP && ignores_repeats(call) &&
		 containment->defined->clauses[CLAUSE_GROUP]->args != NIL &&
		 !contain_volatile_functions((Node *) call)))
		return keeps_row_order(translation, call->aggfnoid, call->aggorder || call->aggdistinct)
				   ? translate_arguments((Node *) call, translation, true, false)
				   : NULL;
	return cannot_contain(
		containment,
		psprintf(
			"the query needs %s(), which the definition does not return and which cannot be computed exactly from its aggregates",
			get_func_name(call->aggfnoid)));
}

static bool
is_plain_comparison(Node *node)
{
	Oid op = IsA(node, OpExpr)				? ((OpExpr *) node)->opno
			 : IsA(node, ScalarArrayOpExpr) ? ((ScalarArrayOpExpr *) node)->opno
											: InvalidOid;

	return IsA(node, NullTest) ||
		   (OidIsValid(op) && is_built_in(op) && get_op_index_interpretation(op) != NIL);
}

/* An expression that is not itself stored. */
static Node *
translate_parts(Node *node, Translation *translation)
{
	Containment *containment = translation->containment;
	bool outermost = translation->scope == containment->given->scope;

	if (containment->done[CLAUSE_GROUP] && list_member(containment->given->grouping_keys, node) &&
		translation->scope == containment->given->owners[CLAUSE_GROUP])
		return cannot_contain(
			containment,
			"the query needs a key of its grouping sets that the definition does not return");
	if (IsA(node, Var))
		return translate_column((Var *) node, translation);
	if (IsA(node, Aggref))
		return translate_aggregate((Aggref *) node, translation);
	if (IsA(node, GroupingFunc) &&
		(containment->done[CLAUSE_GROUP] || ((GroupingFunc *) node)->agglevelsup > 0))
		return cannot_contain(containment,
							  "the query needs a GROUPING() that the definition does not return");
	if (IsA(node, WindowFunc))
	{
		if (!outermost || containment->sealed)
			return cannot_contain(
				containment,
				"the query needs a window function that the definition does not return");
		if (!keeps_row_order(
				translation, ((WindowFunc *) node)->winfnoid,
				!((WindowFunc *) node)->winagg &&
					window_of((WindowFunc *) node, translation->scope->query)->orderClause))
			return NULL;
		translation->computes_windows = true;
	}
	if (containment->sealed && ((IsA(node, FuncExpr) && ((FuncExpr *) node)->funcretset) ||
								(IsA(node, OpExpr) && ((OpExpr *) node)->opretset)))
		return cannot_contain(
			containment,
			"the query needs a set-returning function that the definition does not return");
	return translate_arguments(node, translation, translation->per_row, is_plain_comparison(node));
}

/* Every mention of a grouping set's key has to come out the same, to be nulled with it. */
static Node *
translated_set_key(Node *node, const Translation *translation)
{
	const Containment *containment = translation->containment;
	ListCell *given;
	ListCell *translated;

	if (!translation->per_row && translation->scope == containment->given->scope)
		forboth(given, containment->set_keys, translated, containment->translated_set_keys)
			if (equal(node, lfirst(given)))
				return lfirst(translated);
	return NULL;
}

Node *
translate_node(Node *node, Translation *translation)
{
	Node *stored;

	if (node == NULL || translation->containment->reason != NULL)
		return node;
	if (IsA(node, Query))
		return translate_subquery((Query *) node, translation);
	if (translation->depth > 0)
		return translate_in_subquery(node, translation);
	if (!is_value_expression(node))
		return expression_tree_mutator(node, translate_node, translation);
	if (is_input(node))
		return node;
	if ((stored = translated_set_key(node, translation)) != NULL ||
		(stored = (Node *) stored_expression(node, translation)) != NULL ||
		(IsA(node, FuncExpr) && (stored = roll_up_period((FuncExpr *) node, translation)) != NULL))
		return stored;
	return translate_parts(node, translation);
}
