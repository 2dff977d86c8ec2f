#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "planner/rewrite.h"
#include "planner/translate.h"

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
		if (per_row && containment->grain != GRAIN_ROW && contain_volatile_functions((Node *) test))
			return cannot_contain(containment,
								  "a volatile condition has to be checked for each row");
		translated = lappend(translated, condition->negated ? make_notclause(test) : test);
	}
	return translated;
}

static Node *
conjunction(List *conditions)
{
	return conditions ? (Node *) make_ands_explicit(conditions) : NULL;
}

static bool
is_key_of(const TargetEntry *target, List *clauses)
{
	return target->ressortgroupref != 0 &&
		   get_sortgroupref_clause_noerr(target->ressortgroupref, clauses) != NULL;
}

static bool
is_window_key(const TargetEntry *target, List *windows)
{
	ListCell *cell;

	foreach(cell, windows)
		if (is_key_of(target, lfirst_node(WindowClause, cell)->partitionClause) ||
			is_key_of(target, lfirst_node(WindowClause, cell)->orderClause))
			return true;
	return false;
}

static void
add_target(Query *query, TargetEntry *target, Translation *translation)
{
	TargetEntry *copy = flatCopyTargetEntry(target);

	translation->per_row = translation->only_equals = is_key_of(target, query->groupClause);
	copy->expr = (Expr *) translate_node((Node *) target->expr, translation);
	copy->resno = (AttrNumber) (list_length(query->targetList) + 1);
	query->targetList = lappend(query->targetList, copy);
	if (translation->per_row && translation->containment->grain != GRAIN_ROW &&
		contain_volatile_functions((Node *) target->expr))
		cannot_contain(translation->containment, "a volatile key has to be computed for each row");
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
	query->cteList = query->rtable = query->constraintDeps = NIL;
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

static Query *
rewrite(Containment *containment, bool sorts)
{
	Scope *scope = containment->given->scope;
	Translation translation = {containment, scope};
	Query *query = makeNode(Query);
	RangeTblRef *stored = makeNode(RangeTblRef);
	List *where = translate_conditions(containment->where, true, &translation);
	List *having = translate_conditions(containment->having, false, &translation);

	*query = *scope->query;
	if (containment->given->owners[CLAUSE_GROUP] == scope && containment->given->groups_by_distinct)
	{
		query->groupClause = query->distinctClause;
		query->distinctClause = NIL;
	}
	drop_what_is_done(query, containment->done);
	if (!sorts)
		query->sortClause = NIL;
	if (containment->done[CLAUSE_GROUP])
		where = list_concat(where, having);
	stored->rtindex = 1;
	query->jointree = makeFromExpr(list_make1(stored), conjunction(where));
	query->havingQual = containment->done[CLAUSE_GROUP] ? NULL : conjunction(having);
	/* HAVING true alone makes a grand total. */
	if (!containment->done[CLAUSE_GROUP] && scope->query->havingQual && !query->havingQual)
		query->havingQual = makeBoolConst(true, false);

	translate_targets(query, scope->query->targetList, &translation);
	query->limitCount = translate_node(query->limitCount, &translation);
	query->limitOffset = translate_node(query->limitOffset, &translation);
	if (containment->reason != NULL)
		return NULL;
	if (!sorts && containment->given->owners[CLAUSE_SORT] &&
		!keeps_stored_order(query, containment))
		return cannot_contain(containment,
							  "the query needs an order that the definition does not have");
	query->hasSubLinks = checkExprHasSubLink((Node *) query);
	return query;
}

/* Two of a view's columns may be one stored column, and grouping sets must null them apart. */
static bool
has_merged_levels(const Scope *scope)
{
	for (int i = 1; i <= list_length(scope->query->rtable); i++)
		if (scope->bindings[i].merged != NULL)
			return true;
	return false;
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
	Block *given = containment->given;
	List *grouping_keys = given->grouping_keys;
	List *equal_columns = given->equal_columns;
	bool sorts = given->owners[CLAUSE_SORT] == given->scope;
	Query *query;

	if (grouping_keys != NIL && !containment->done[CLAUSE_GROUP])
	{
		if (has_merged_levels(given->scope))
			return cannot_contain(containment,
								  "the query has grouping sets over a view or subquery");
		given->grouping_keys = NIL;
	}
	given->equal_columns = defined_equal_columns(containment);
	query = rewrite(containment, sorts);

	/* The keys of an order that the entry has anyway need not be stored. */
	if (query == NULL && sorts && containment->done[CLAUSE_SORT])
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
