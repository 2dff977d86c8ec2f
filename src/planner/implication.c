/* PostgreSQL's own prover does the work, once both sides are written over the same relations. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "canon/input.h"
#include "planner/implication.h"

typedef struct Lowering
{
	Canon *canon;
	Scope *scope;
	bool failed;
} Lowering;

static Node *
give_up(Lowering *lowering, Node *node)
{
	lowering->failed = true;
	return node;
}

/* A Var's number becomes that of its source, and an input becomes its constant. */
static Node *
lower(Node *node, Lowering *lowering)
{
	Scope *outer = lowering->scope;

	if (node == NULL || lowering->failed)
		return node;
	node = canon_resolve(node, &lowering->scope);
	if (IsA(node, Var))
	{
		Var *var = (Var *) node;
		Scope *level = canon_level(lowering->scope, var->varlevelsup);
		Source *source = level ? level->bindings[var->varno].source : NULL;

		node = source == NULL || var->varattno <= 0
				   ? give_up(lowering, node)
				   : (Node *) makeVar(source->number + 1, var->varattno, var->vartype,
									  var->vartypmod, var->varcollid, 0);
	}
	else if (IsA(node, SubLink) || IsA(node, Param) || IsA(node, GroupingFunc) ||
			 (IsA(node, Aggref) && ((Aggref *) node)->agglevelsup > 0))
		give_up(lowering, node);
	else if (is_value_expression(node) && is_input(node))
	{
		Input *input = canon_expression(lowering->canon, node, lowering->scope)->input;

		node = input && input->constant ? (Node *) input->constant : give_up(lowering, node);
	}
	else
		node = expression_tree_mutator(node, lower, lowering);
	lowering->scope = outer;
	return node;
}

/* NULL if nothing can be proved from or about it. */
static Node *
lowered(QueryBlock *block, Term *condition)
{
	/* A definition's own Canon outlives this memory context, so it must not grow in it. */
	Lowering lowering = {&(Canon){.root = block}, condition->scope};
	Node *node;

	/* The same expression may be NULL in one grouping set and not in another. */
	if (block->grouping_keys != NIL && list_member_ptr(block->having, condition))
		return NULL;
	node = lower(condition->node, &lowering);
	if (lowering.failed || contain_mutable_functions(node))
		return NULL;
	if (is_notclause(node))
		return condition->negated ? (Node *) get_notclausearg(node)
								  : negate_clause((Node *) get_notclausearg(node));
	return condition->negated ? negate_clause(node) : node;
}

bool
is_implied(QueryBlock *block, Term *condition, QueryBlock *other, List *known)
{
	Node *wanted = known != NIL ? lowered(block, condition) : NULL;
	List *facts = NIL;
	ListCell *cell;

	if (wanted == NULL)
		return false;
	foreach(cell, known)
	{
		Node *fact = lowered(other, lfirst(cell));

		if (fact != NULL)
			facts = lappend(facts, fact);
	}
	return predicate_implied_by(list_make1(wanted), facts, false);
}
