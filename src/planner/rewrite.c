#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "compat.h"
#include "planner/rewrite.h"
#include "planner/translate.h"

/* In the rewritten query's range table. */
#define GROUP_ENTRY 2

static const char *const VOLATILE_KEY = "a volatile key has to be computed for each row";

static List *
translate_conditions(List *conditions, bool per_row, Translation *translation)
{
	Containment *containment = translation->containment;
	List *translated = NIL;
	ListCell *cell;

	foreach(cell, conditions)
	{
		Term *condition = lfirst(cell);
		Translation own = {containment, condition->scope, .per_row = per_row};
		Expr *test = (Expr *) translate_node(condition->node, &own);

		if (containment->reason != NULL)
			return NIL;
		if (per_row &&
			(containment->grain != GRAIN_ROW || list_length(containment->given->sources) > 1) &&
			contain_volatile_functions((Node *) test))
			return cannot_contain(
				containment, "a volatile condition has to be checked before joining or grouping");
		translated = lappend(translated, condition->negated ? make_notclause(test) : test);
	}
	return translated;
}

static Bitmapset *
add_sources(const Term *term, const QueryBlock *block, Bitmapset *sources)
{
	ListCell *cell;

	if (term->kind == TERM_COLUMN && term->source->block == block)
		return bms_add_member(sources, term->source->number);
	foreach(cell, term->args)
		/* Any one of them would do. */
		if (term->kind != TERM_EQUAL_COLUMNS || foreach_current_index(cell) == 0)
			sources = add_sources(lfirst(cell), block, sources);
	return sources;
}

static bool
reads_nullable_source(const Term *term, const QueryBlock *block)
{
	ListCell *cell;

	if (term->kind == TERM_COLUMN && term->source->block == block)
		return term->source->nullable;
	foreach(cell, term->args)
		if (reads_nullable_source(lfirst(cell), block))
			return true;
	return false;
}

/* It has to see an outer join's nulls, or it becomes a join itself. */
static bool
waits_for_joins(const Term *condition, Node *test, const QueryBlock *block)
{
	Node *positive = is_notclause(test) ? (Node *) get_notclausearg(test) : test;

	return IsA(positive, SubLink) ||
		   (reads_nullable_source(condition, block) && find_nonnullable_rels(test) == NULL);
}

/* The planner tests it once, before any row, but only if it finds it in WHERE. */
static bool
reads_no_row(Node *test)
{
	return !contain_vars_of_level(test, 0) && !contain_volatile_functions(test);
}

/*
 * Every plan tests a table's conditions before those of its join, which may be safe only then.
 * Returns lists of the tests, in the order in which they must run. Those that read no row go to
 * `gates` instead.
 */
static List *
in_join_order(List *conditions, List *tests, const QueryBlock *block, List **gates)
{
	int count = list_length(block->sources);
	List **by_sources = palloc0((count + 1) * sizeof(List *));
	List *stages = NIL;

	for (int i = 0; i < list_length(tests); i++)
	{
		Term *condition = list_nth(conditions, i);
		Node *test = list_nth(tests, i);
		int sources = waits_for_joins(condition, test, block)
						  ? count
						  : Max(bms_num_members(add_sources(condition, block, NULL)), 1);
		List **list = reads_no_row(test) ? gates : &by_sources[Min(sources, count)];

		*list = lappend(*list, test);
	}
	for (int sources = 0; sources <= count; sources++)
		if (stages != NIL && !contain_leaked_vars((Node *) by_sources[sources]))
			llast(stages) = list_concat(llast(stages), by_sources[sources]);
		else if (by_sources[sources] != NIL)
			stages = lappend(stages, by_sources[sources]);
	return stages;
}

static Node *
conjunction(List *conditions)
{
	return conditions ? (Node *) make_ands_explicit(conditions) : NULL;
}

static void
add_target(Query *query, TargetEntry *target, Translation *translation)
{
	TargetEntry *copy = flatCopyTargetEntry(target);
	bool in_group_entry = HAS_GROUP_ENTRIES && query->groupingSets != NIL;

	translation->per_row = translation->only_equals =
		is_key_of(target, query->groupClause) && !in_group_entry;
	copy->expr = (Expr *) translate_node((Node *) target->expr, translation);
	copy->resno = (AttrNumber) (list_length(query->targetList) + 1);
	query->targetList = lappend(query->targetList, copy);
	if (translation->per_row && translation->containment->grain != GRAIN_ROW &&
		translation->containment->reason == NULL && contain_volatile_functions((Node *) copy->expr))
		cannot_contain(translation->containment, VOLATILE_KEY);
	translation->per_row = translation->only_equals = false;
}

/* Junk columns go along only if a clause that remains refers to them. */
static void
translate_targets(Query *query, List *targets, Translation *translation)
{
	List *postponed = NIL;
	ListCell *cell;

	query->targetList = NIL;
	foreach(cell, targets)
	{
		TargetEntry *target = lfirst(cell);

		if (!target->resjunk || is_key_of(target, query->groupClause) ||
			is_key_of(target, query->distinctClause) || is_key_of(target, query->sortClause) ||
			(query->hasTargetSRFs && expression_returns_set((Node *) target->expr)))
			add_target(query, target, translation);
		else
			postponed = lappend(postponed, target);
	}

	translation->in_window = query->hasWindowFuncs = translation->computes_windows;
	query->windowClause = query->hasWindowFuncs
							  ? (List *) translate_node((Node *) query->windowClause, translation)
							  : NIL;
	foreach(cell, postponed)
		if (translation->containment->reason == NULL &&
			is_window_key(lfirst(cell), query->windowClause))
			add_target(query, lfirst(cell), translation);
}

static void
drop_what_is_done(Query *query, const bool *done)
{
	query_drop_range_table(query);
	query->cteList = query->constraintDeps = NIL;
	query->setOperations = NULL;
	query->hasRecursive = false;
	if (done[CLAUSE_GROUP])
	{
		query->groupClause = query->groupingSets = NIL;
		query->hasAggs = query->groupDistinct = false;
	}
	if (done[CLAUSE_SETS])
		query->hasTargetSRFs = false;
	if (done[CLAUSE_DISTINCT])
	{
		query->distinctClause = NIL;
		query->hasDistinctOn = false;
	}
	if (done[CLAUSE_LIMIT])
	{
		query->limitCount = query->limitOffset = NULL;
		query->limitOption = LIMIT_OPTION_COUNT;
	}
}

/* Whether the rewritten query returns rows in the order in which it reads them. */
static bool
keeps_stored_order(const Query *query, const Containment *containment)
{
	return containment->done[CLAUSE_SORT] && !query->hasAggs && !query->groupClause &&
		   !query->groupingSets && !query->hasWindowFuncs && !query->distinctClause &&
		   query->limitOption != LIMIT_OPTION_WITH_TIES &&
		   !checkExprHasSubLink(query->jointree->quals);
}

static bool
refers_outward(Node *node, int *depth)
{
	bool found;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varlevelsup > *depth;
	if (!IsA(node, Query))
		return expression_tree_walker(node, refers_outward, depth);
	++*depth;
	found = query_tree_walker((Query *) node, refers_outward, depth, 0);
	--*depth;
	return found;
}

/* Notes why, if translation has left a node that PostgreSQL would misread. */
static bool
is_malformed(Node *node, Containment *containment)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, is_malformed, containment, 0);
	/* It counts levels, and the merged ones are gone. */
	if (is_old_or_new(node))
		cannot_contain(containment, "the query refers to OLD or NEW of a view");
	else if (json_aggregate_call(node) != NULL && IsA(json_aggregate_call(node), Var))
		cannot_contain(containment, "the definition has a JSON aggregate in another spelling");
	return containment->reason != NULL || expression_tree_walker(node, is_malformed, containment);
}

static Query *
rewrite(Containment *containment, bool sorts)
{
	Scope *scope = containment->given->scope;
	Translation translation = {containment, scope};
	Query *query = makeNode(Query);
	RangeTblRef *stored = makeNode(RangeTblRef);
	List *where = translate_conditions(containment->where, true, &translation);
	List *having = translate_conditions(containment->having, false, &translation);
	List *gates = NIL;
	List *stages = in_join_order(containment->where, where, containment->given, &gates);
	ListCell *cell;

	*query = *scope->query;
	if (containment->given->owners[CLAUSE_GROUP] == scope && containment->given->groups_by_distinct)
	{
		query->groupClause = query->distinctClause;
		query->distinctClause = NIL;
	}
	drop_what_is_done(query, containment->done);
	if (!sorts)
		query->sortClause = NIL;
	/* WHERE must still come before whatever looks at a group. */
	if (containment->done[CLAUSE_GROUP])
		stages = lappend(stages, having);
	where = list_concat(gates, stages != NIL ? llast(stages) : NIL);
	containment->first_conditions = NIL;
	foreach(cell, list_delete_last(stages))
		containment->first_conditions =
			lappend(containment->first_conditions, conjunction(lfirst(cell)));
	if (containment->reason == NULL &&
		refers_outward((Node *) containment->first_conditions, &(int){0}))
		return cannot_contain(containment,
							  "a subquery's filter refers to an outer query, and has to run first");
	stored->rtindex = 1;
	query->jointree = makeFromExpr(list_make1(stored), conjunction(where));
	query->havingQual = containment->done[CLAUSE_GROUP] ? NULL : conjunction(having);
	/* HAVING true alone makes a grand total. */
	if (!containment->done[CLAUSE_GROUP] && scope->query->havingQual && !query->havingQual)
		query->havingQual = makeBoolConst(true, false);

	/* Without it, the planner would take what holds for the rows to hold for nulled keys. */
	if (containment->set_key_values != NIL)
		query_add_group_entry(query, containment->set_key_values);

	translate_targets(query, scope->query->targetList, &translation);
	query->limitCount = translate_node(query->limitCount, &translation);
	query->limitOffset = translate_node(query->limitOffset, &translation);
	if (containment->reason != NULL ||
		is_malformed((Node *) list_make2(query, containment->first_conditions), containment))
		return NULL;
	if (!sorts && containment->given->owners[CLAUSE_SORT] &&
		!keeps_stored_order(query, containment))
		return cannot_contain(containment,
							  "the query needs an order that the definition does not have");
	query->hasSubLinks = checkExprHasSubLink((Node *) query) ||
						 checkExprHasSubLink((Node *) containment->first_conditions);
	return query;
}

static bool
has_merged_levels(const Scope *scope)
{
	for (int i = 1; i <= list_length(scope->query->rtable); i++)
		if (scope->bindings[i].merged != NULL)
			return true;
	return false;
}

/* Two keys may be one stored column, through a view or a join, and could not be nulled apart. */
static void
translate_set_keys(Containment *containment, List *keys)
{
	Translation translation = {containment, containment->given->scope, .per_row = true,
							   .only_equals = true};
	Bitmapset *taken = NULL;
	ListCell *cell;

	containment->set_keys = keys;
	foreach(cell, keys)
	{
		Node *key = translate_node(lfirst(cell), &translation);
		Bitmapset *columns = NULL;

		if (containment->reason != NULL)
			return;
		pull_varattnos(checkExprHasSubLink(key) ? NULL : key, 1, &columns);
		/* A view's computed column is nulled as a whole, which its bare expression would not be. */
		if (columns == NULL || bms_overlap(columns, taken) ||
			(!IsA(key, Var) && has_merged_levels(containment->given->scope)))
			cannot_contain(
				containment,
				"each key of the query's grouping sets needs a column of its own in the definition");
		if (containment->grain != GRAIN_ROW && contain_volatile_functions(key))
			cannot_contain(containment, VOLATILE_KEY);
		taken = bms_join(taken, columns);
		containment->set_key_values = lappend(containment->set_key_values, key);
		containment->translated_set_keys = lappend(
			containment->translated_set_keys,
			group_entry_column(GROUP_ENTRY, foreach_current_index(cell) + 1, key, lfirst(cell)));
	}
}

/* Only the equalities that the definition has applied hold in its rows. */
static List *
defined_equal_columns(const Containment *containment)
{
	List *classes = NIL;
	ListCell *class;
	ListCell *member;

	foreach(class, containment->defined->equal_columns)
	{
		List *columns = NIL;

		foreach(member, (List *) lfirst(class))
		{
			const Term *defined = lfirst(member);
			Size size = offsetof(Term, label) + defined->nlabel * sizeof(uint32);
			Term *column = memcpy(palloc(size), defined, size);

			column->source = list_nth(containment->given->sources, defined->source->number);
			columns = lappend(columns, column);
		}
		classes = lappend(classes, columns);
	}
	return classes;
}

Query *
rewrite_over_definition(Containment *containment)
{
	QueryBlock *given = containment->given;
	List *grouping_keys = given->grouping_keys;
	List *equal_columns = given->equal_columns;
	bool sorts = given->owners[CLAUSE_SORT] == given->scope;
	Query *query;

	given->equal_columns = defined_equal_columns(containment);
	if (grouping_keys != NIL && !containment->done[CLAUSE_GROUP])
	{
		given->grouping_keys = NIL;
		translate_set_keys(containment, grouping_keys);
	}
	query = rewrite(containment, sorts);

	/* The keys of an order that the entry has anyway need not be stored. */
	if (query == NULL && sorts && containment->done[CLAUSE_SORT] && containment->set_keys == NIL)
	{
		const char *reason = containment->reason;

		containment->reason = NULL;
		if ((query = rewrite(containment, false)) == NULL)
			containment->reason = reason;
	}
	given->grouping_keys = grouping_keys;
	given->equal_columns = equal_columns;
	return query;
}
