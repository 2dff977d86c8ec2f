/* A query level, and the wrapped levels that can be merged with it, as one block. */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "canon/convert.h"

/* What a level does beyond choosing rows and computing columns from each. */
#define DOES_FILTER 0x01
#define DOES_GROUP 0x02
#define DOES_WINDOW 0x04
#define DOES_SETS 0x08
#define DOES_DISTINCT 0x10
#define DOES_SORT 0x20
#define DOES_LIMIT 0x40
#define DOES_DISTINCT_ON 0x80
#define DOES_SUBLINK_FILTER 0x100 /* which may become a join, and lose the order of rows */

static bool
is_unlimited(const Node *limit)
{
	return limit == NULL || (IsA(limit, Const) && ((const Const *) limit)->constisnull);
}

bool
is_zero_offset(Node *offset)
{
	const Const *constant = (const Const *) strip_implicit_coercions(offset);

	return offset == NULL || (IsA(constant, Const) && is_integer_type(constant->consttype) &&
							  constant->constvalue == 0);
}

/* The `1 = 1` that query builders start a filter with. */
static bool
is_always_true(Node *quals)
{
	const OpExpr *call = (const OpExpr *) quals;

	if (quals == NULL || IsA(quals, Const))
		return quals == NULL ||
			   (!((Const *) quals)->constisnull && DatumGetBool(((Const *) quals)->constvalue));
	return IsA(call, OpExpr) && call->opno == Int4EqualOperator &&
		   IsA(linitial(call->args), Const) && !linitial_node(Const, call->args)->constisnull &&
		   equal(linitial(call->args), lsecond(call->args));
}

static int
stages_of(const Query *query)
{
	return (is_always_true(query->jointree->quals) ? 0 : DOES_FILTER) |
		   (query->hasAggs || query->groupClause || query->groupingSets || query->havingQual
				? DOES_GROUP
				: 0) |
		   (query->hasSubLinks && checkExprHasSubLink(query->jointree->quals) ? DOES_SUBLINK_FILTER
																			  : 0) |
		   (query->hasWindowFuncs ? DOES_WINDOW : 0) | (query->hasTargetSRFs ? DOES_SETS : 0) |
		   (query->distinctClause ? DOES_DISTINCT : 0) |
		   (query->hasDistinctOn ? DOES_DISTINCT_ON : 0) | (query->sortClause ? DOES_SORT : 0) |
		   (!is_unlimited(query->limitCount) || !is_zero_offset(query->limitOffset) ? DOES_LIMIT
																					: 0);
}

bool
is_simple_query(const Query *query)
{
	return (stages_of(query) & ~(DOES_FILTER | DOES_SUBLINK_FILTER)) == 0;
}

/* Whether the outer stages, run after the inner ones, are still in a block's order. */
static bool
can_follow(int outer, int inner)
{
	int conflicts = 0;

	if (outer & (DOES_GROUP | DOES_WINDOW | DOES_SETS))
		return false;
	if (outer & DOES_FILTER)
		conflicts |= DOES_WINDOW | DOES_SETS | DOES_DISTINCT | DOES_LIMIT;
	if (outer & DOES_SUBLINK_FILTER)
		conflicts |= DOES_SORT;
	/* Within one level, PostgreSQL may expand sets after DISTINCT ON. */
	if (outer & DOES_DISTINCT_ON)
		conflicts |= DOES_SETS;
	if (outer & DOES_DISTINCT)
		conflicts |= DOES_DISTINCT | DOES_SORT | DOES_LIMIT;
	if (outer & DOES_SORT)
		conflicts |= DOES_DISTINCT_ON | DOES_SORT | DOES_LIMIT;
	if (outer & DOES_LIMIT)
		conflicts |= DOES_LIMIT;
	return (inner & conflicts) == 0;
}

Scope *
scope_make(Query *query, Scope *parent, QueryBlock *block)
{
	Scope *scope = palloc0(sizeof(Scope) + (list_length(query->rtable) + 1) * sizeof(Binding));

	*scope = (Scope){query, parent, block, (Binding *) (scope + 1)};
	return scope;
}

/* The block's levels, outermost first. The last has the FROM clause. */
static List *
unwrap(Scope *scope)
{
	List *levels = list_make1(scope);
	int stages = stages_of(scope->query);

	while (list_length(scope->query->jointree->fromlist) == 1 &&
		   IsA(linitial(scope->query->jointree->fromlist), RangeTblRef) &&
		   list_length(levels) <= CANON_MAX_QUERY_DEPTH)
	{
		int index = linitial_node(RangeTblRef, scope->query->jointree->fromlist)->rtindex;
		Scope *inner = mergeable_level(scope, rt_fetch(index, scope->query->rtable));

		if (inner == NULL || !can_follow(stages, stages_of(inner->query)))
			break;
		scope = scope->bindings[index].merged = inner;
		stages |= stages_of(inner->query);
		levels = lappend(levels, inner);
	}
	return levels;
}

int
key_position(const Query *query, Index reference)
{
	ListCell *cell;

	foreach(cell, query->groupClause)
		if (lfirst_node(SortGroupClause, cell)->tleSortGroupRef == reference)
			return foreach_current_index(cell);
	return -1;
}

static Term *
convert_grouping_set(Canon *canon, const Query *query, GroupingSet *set)
{
	Term *term = TERM(canon, T_GroupingSet, set->kind);
	ListCell *cell;

	check_stack_depth();
	foreach(cell, set->content)
		term_add(term, set->kind == GROUPING_SET_SIMPLE
						   ? TERM(canon, TERM_GROUPING_KEY, key_position(query, lfirst_int(cell)))
						   : convert_grouping_set(canon, query, lfirst(cell)));
	return term;
}

static Term *
convert_grouping(Canon *canon, Scope *scope)
{
	Query *query = scope->query;
	Term *keys = convert_keys(canon, query->groupClause, query->targetList, scope, false);
	ListCell *cell;

	if (query->groupingSets == NIL)
		return keys;
	keys->unordered = false;
	term_add(keys, TERM(canon, T_GroupingSet, -1, query->groupDistinct));
	foreach(cell, query->groupingSets)
		term_add(keys, convert_grouping_set(canon, query, lfirst(cell)));
	scope->block->grouping_keys = get_sortgrouplist_exprs(query->groupClause, query->targetList);
	if (list_length(list_concat_unique(NIL, scope->block->grouping_keys)) <
		list_length(query->groupClause))
		term_add(scope->block->clauses[CLAUSE_FROM],
				 refuse(canon, "its grouping sets have one expression as two keys"));
	return keys;
}

bool
is_key_of(const TargetEntry *target, List *clauses)
{
	return targetIsInSortList((TargetEntry *) target, InvalidOid, clauses);
}

bool
is_window_key(const TargetEntry *target, List *windows)
{
	ListCell *cell;

	foreach(cell, windows)
		if (is_key_of(target, lfirst_node(WindowClause, cell)->partitionClause) ||
			is_key_of(target, lfirst_node(WindowClause, cell)->orderClause))
			return true;
	return false;
}

/* These multiply rows even when an outer level does not select them. */
static Term *
convert_set_returning(Canon *canon, Scope *scope)
{
	Term *sets = term_list(canon, TERM_LIST, true);
	ListCell *cell;

	foreach(cell, scope->query->targetList)
	{
		TargetEntry *target = lfirst(cell);

		if (!expression_returns_set((Node *) target->expr))
			continue;
		/* It would multiply the rows of every other window, but only if its own is used. */
		if (is_window_key(target, scope->query->windowClause))
			term_add(scope->block->clauses[CLAUSE_FROM],
					 refuse(canon, "a window's key is a set-returning function"));
		term_add(sets, convert(canon, (Node *) target->expr, scope));
	}
	return sets;
}

static Term *
convert_limit(Canon *canon, Scope *scope)
{
	Query *query = scope->query;
	Term *limit = TERM(canon, TERM_LIST, query->limitOption == LIMIT_OPTION_WITH_TIES);
	Node *all = (Node *) makeNullConst(INT8OID, -1, InvalidOid);
	Node *zero = (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false,
									FLOAT8PASSBYVAL);

	/* A first page is written without OFFSET, and must have the shape of the others. */
	term_add(limit, convert(canon, query->limitCount ? query->limitCount : all, scope));
	return term_add(limit, convert(canon, query->limitOffset ? query->limitOffset : zero, scope));
}

static void
convert_later_stages(Canon *canon, QueryBlock *block, Scope *scope)
{
	Query *query = scope->query;
	int stages = stages_of(query);

	if (stages & DOES_SETS)
	{
		block->owners[CLAUSE_SETS] = scope;
		block->clauses[CLAUSE_SETS] = convert_set_returning(canon, scope);
	}
	if (stages & DOES_DISTINCT)
	{
		Clause clause = block->groups_by_distinct ? CLAUSE_GROUP : CLAUSE_DISTINCT;

		block->owners[clause] = scope;
		block->clauses[clause] =
			convert_keys(canon, query->distinctClause, query->targetList, scope, false);
	}
	if (stages & DOES_SORT)
	{
		block->owners[CLAUSE_SORT] = scope;
		block->clauses[CLAUSE_SORT] =
			convert_keys(canon, query->sortClause, query->targetList, scope, true);
		block->clauses[CLAUSE_SORT]->contains |= CONTAINS_SORT;
	}
	if (stages & DOES_LIMIT)
	{
		block->owners[CLAUSE_LIMIT] = scope;
		block->clauses[CLAUSE_LIMIT] = convert_limit(canon, scope);
	}
}

/* The root's columns can be handed out in any order; a subquery's are known by their place. */
static Term *
convert_outputs(Canon *canon, QueryBlock *block, bool root)
{
	Term *outputs = term_list(canon, TERM_LIST, root);
	ListCell *cell;

	foreach(cell, block->scope->query->targetList)
	{
		TargetEntry *target = lfirst(cell);
		Term *output;

		if (target->resjunk)
			continue;
		output = TERM(canon, TERM_OUTPUT, root ? 0 : exprCollation((Node *) target->expr));
		output->node = (Node *) target->expr;
		term_add(outputs, term_add(output, convert(canon, output->node, block->scope)));
	}
	block->outputs = list_copy(outputs->args);
	return outputs;
}

/* The outer levels' filters, innermost first. */
static void
add_outer_filters(Canon *canon, List *levels, Term *conjunction)
{
	for (int i = list_length(levels) - 2; i >= 0; i--)
	{
		Scope *scope = list_nth(levels, i);

		add_conditions(canon, conjunction, scope->query->jointree->quals, scope);
	}
}

static void
convert_clauses(Canon *canon, QueryBlock *block, List *levels, bool root)
{
	Scope *core = llast(levels);
	int stages = stages_of(core->query);
	bool grouped = stages & DOES_GROUP;
	ListCell *cell;

	convert_from(canon, core);
	if (!grouped)
		add_outer_filters(canon, levels, block->clauses[CLAUSE_WHERE]);
	block->where = list_copy(block->clauses[CLAUSE_WHERE]->args);
	if (core->query->groupingSets == NIL)
		find_equal_columns(canon, block);

	if (grouped)
	{
		block->owners[CLAUSE_GROUP] = core;
		block->clauses[CLAUSE_GROUP] = convert_grouping(canon, core);
		add_conditions(canon, block->clauses[CLAUSE_HAVING], core->query->havingQual, core);
		add_outer_filters(canon, levels, block->clauses[CLAUSE_HAVING]);
		block->having = list_copy(block->clauses[CLAUSE_HAVING]->args);
	}
	foreach(cell, levels)
		stages |= stages_of(((Scope *) lfirst(cell))->query);
	block->groups_by_distinct =
		(stages & (DOES_GROUP | DOES_WINDOW | DOES_SETS | DOES_DISTINCT | DOES_DISTINCT_ON)) ==
		DOES_DISTINCT;
	foreach(cell, levels)
		convert_later_stages(canon, block, lfirst(cell));
	block->clauses[CLAUSE_OUTPUT] = convert_outputs(canon, block, root);
}

QueryBlock *
convert_block(Canon *canon, Query *query, Scope *parent)
{
	QueryBlock *block = palloc0(sizeof(QueryBlock));
	Term *absent = term_list(canon, TERM_LIST, false);
	List *levels;

	check_stack_depth();
	block->scope = scope_make(query, parent, block);
	for (Clause clause = 0; clause < CLAUSE_COUNT; clause++)
		block->clauses[clause] = absent;
	block->clauses[CLAUSE_FROM] = term_list(canon, TERM_LIST, true);
	block->clauses[CLAUSE_WHERE] = term_list(canon, TERM_AND, true);
	block->clauses[CLAUSE_HAVING] = term_list(canon, TERM_AND, true);

	levels = unwrap(block->scope);
	block->nesting = canon->nesting++;
	canon->query_depth += list_length(levels);
	if (query->commandType != CMD_SELECT || query->hasModifyingCTE)
		term_add(block->clauses[CLAUSE_FROM], refuse(canon, "it has a data-modifying WITH clause"));
	else if (query->rowMarks != NIL)
		term_add(block->clauses[CLAUSE_FROM],
				 refuse(canon, "it locks rows with FOR UPDATE or FOR SHARE"));
	else if (over_limit(canon))
		term_add(block->clauses[CLAUSE_FROM], term_list(canon, TERM_OPAQUE, false));
	else
		convert_clauses(canon, block, levels, parent == NULL);
	canon->query_depth -= list_length(levels);
	canon->nesting--;

	block->term = TERM(canon, TERM_BLOCK, block->owners[CLAUSE_GROUP] != NULL);
	block->term->block = block;
	for (Clause clause = 0; clause < CLAUSE_COUNT; clause++)
		term_add(block->term, block->clauses[clause]);
	block_number_sources(block);
	return block;
}
