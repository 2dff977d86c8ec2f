/* Gates. These run for every statement, so they read nothing but the Query where they can. */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/relcache.h"

#include "canon/convert.h"
#include "canon/input.h"
#include "canon/outline.h"
#include "canon/probes.h"
#include "common/hash.h"

#define MAX_FILTERS 8

typedef enum Gate
{
	GATE_RELATIONS,	 /* all definitions */
	GATE_FILTER,	 /* on one table: a column that the filter must mention, or 0 */
	GATE_EQUALS,	 /* on one table: a column, and the integer that it must equal */
	GATE_EQUALS_ANY, /* the same for any other value, and for parameters */
	GATE_EQUALS_SOME /* either of the last two */
} Gate;

typedef struct Outline
{
	uint64 relations; /* a few bits for each, so that order and repeats do not matter */
	bool grouped;
} Outline;

/* A condition that compares a table's column with a value. */
typedef struct Filter
{
	AttrNumber column;
	Oid op;
	Node *value;
} Filter;

/* A query that reads one table, through simple views at most. */
typedef struct Lookup
{
	Oid table;
	bool other_conditions;
	int count;
	Filter filters[MAX_FILTERS];
} Lookup;

static inline uint64
gate(Gate kind, uint64 relations, bool grouped, AttrNumber column, int64 value)
{
	return hash_mix(relations + kind * 2 + grouped, (uint64) value * 65599 + column);
}

static inline uint64
relation_bits(Oid relation)
{
	uint64 hash = hash_mix(0, relation);

	return hash & (hash * UINT64CONST(0x9E3779B97F4A7C15) >> 7);
}

static void
outline_level(const Query *query, Outline *outline)
{
	ListCell *cell;

	outline->grouped |=
		query->hasAggs || query->groupClause || query->groupingSets || query->distinctClause;
	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_RELATION && rte->relkind != RELKIND_VIEW)
			outline->relations |= relation_bits(rte->relid);
		else if (rte->rtekind == RTE_SUBQUERY)
		{
			check_stack_depth();
			outline_level(rte->subquery, outline);
		}
	}
	foreach(cell, query->cteList)
	{
		check_stack_depth();
		outline_level((Query *) lfirst_node(CommonTableExpr, cell)->ctequery, outline);
	}
}

static RangeTblEntry *
only_source(const Query *query)
{
	List *from = query->jointree->fromlist;

	if (list_length(from) != 1 || !IsA(linitial(from), RangeTblRef))
		return NULL;
	return rt_fetch(((RangeTblRef *) linitial(from))->rtindex, query->rtable);
}

/* The table's column that an expression of a lookup's level is, or 0. */
static AttrNumber
table_column(Node *node, const Query *query)
{
	for (;;)
	{
		RangeTblEntry *rte;
		TargetEntry *target;

		if (IsA(node, RelabelType))
			node = (Node *) ((RelabelType *) node)->arg;
		if (!IsA(node, Var) || ((Var *) node)->varlevelsup > 0)
			return 0;
		rte = rt_fetch(((Var *) node)->varno, query->rtable);
		if (rte->rtekind != RTE_SUBQUERY)
			return ((Var *) node)->varattno;
		query = rte->subquery;
		if ((target = get_tle_by_resno(query->targetList, ((Var *) node)->varattno)) == NULL)
			return 0;
		node = (Node *) target->expr;
	}
}

static void
add_filters(Lookup *lookup, Node *condition, const Query *query)
{
	OpExpr *call = (OpExpr *) condition;
	ListCell *cell;

	if (condition == NULL)
		return;
	if (is_andclause(condition))
	{
		check_stack_depth();
		foreach(cell, ((BoolExpr *) condition)->args)
			add_filters(lookup, lfirst(cell), query);
		return;
	}
	if (IsA(call, OpExpr) && list_length(call->args) == 2 && lookup->count < MAX_FILTERS)
	{
		Filter filter = {table_column(linitial(call->args), query), call->opno,
						 lsecond(call->args)};

		if (filter.column > 0 &&
			(IsA(filter.value, Const) || is_input_leaf(strip_implicit_coercions(filter.value))))
		{
			lookup->filters[lookup->count++] = filter;
			return;
		}
	}
	lookup->other_conditions = true;
}

static bool
as_lookup(const Query *query, Lookup *lookup)
{
	RangeTblEntry *rte = only_source(query);

	if (rte == NULL)
		return false;
	if (rte->rtekind == RTE_RELATION)
		lookup->table = rte->relid;
	else if (rte->rtekind != RTE_SUBQUERY || !is_simple_query(rte->subquery) ||
			 !as_lookup(rte->subquery, lookup))
		return false;
	add_filters(lookup, query->jointree->quals, query);
	return true;
}

/* A definition may be ungrouped whatever the query is, and grouped only if the query is. */
static inline bool
is_any_open(GateTest is_open, Gate kind, uint64 relations, bool grouped, AttrNumber column,
			int64 value)
{
	return is_open(gate(kind, relations, false, column, value)) ||
		   (grouped && is_open(gate(kind, relations, true, column, value)));
}

static bool
filter_may_match(const Lookup *lookup, bool grouped, GateTest is_open)
{
	for (int i = 0; i < lookup->count; i++)
		if (is_any_open(is_open, GATE_FILTER, lookup->table, grouped, lookup->filters[i].column, 0))
			return true;
	return lookup->other_conditions ||
		   is_any_open(is_open, GATE_FILTER, lookup->table, grouped, 0, 0);
}

/* One of the conditions that together fix the whole primary key, or NULL. */
static const Filter *
primary_key_filter(const Lookup *lookup)
{
	Relation table = relation_open(lookup->table, NoLock);
	Bitmapset *key = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY);
	const Filter *found = NULL;

	relation_close(table, NoLock);
	for (const Filter *filter = lookup->filters; filter < lookup->filters + lookup->count; filter++)
	{
		int member = filter->column - FirstLowInvalidHeapAttributeNumber;

		if (bms_is_member(member, key) && get_oprrest(filter->op) == F_EQSEL)
		{
			key = bms_del_member(key, member);
			found = filter;
		}
	}
	return bms_is_empty(key) ? found : NULL;
}

static bool
integer_value(const Node *node, int64 *value)
{
	const Const *constant = (const Const *) node;

	if (node == NULL || !IsA(node, Const) || constant->constisnull ||
		!is_integer_type(constant->consttype))
		return false;
	*value = constant->constlen == 2   ? DatumGetInt16(constant->constvalue)
			 : constant->constlen == 4 ? DatumGetInt32(constant->constvalue)
									   : DatumGetInt64(constant->constvalue);
	return true;
}

static bool
is_defined_lookup(Oid table, const Filter *filter, bool grouped, GateTest is_open)
{
	int64 value;

	if (!integer_value(filter->value, &value))
		return is_any_open(is_open, GATE_EQUALS_SOME, table, grouped, filter->column, 0);
	return is_any_open(is_open, GATE_EQUALS, table, grouped, filter->column, value) ||
		   is_any_open(is_open, GATE_EQUALS_ANY, table, grouped, filter->column, 0);
}

Prospect
outline_prospect(Query *query, GateTest is_open)
{
	Outline outline = {0};
	Lookup lookup;
	const Filter *key;

	if (query->commandType != CMD_SELECT)
		return PROSPECT_NONE;
	outline_level(query, &outline);
	if (!is_any_open(is_open, GATE_RELATIONS, outline.relations, outline.grouped, 0, 0))
		return PROSPECT_NONE;

	lookup.count = 0;
	lookup.other_conditions = false;
	if (!as_lookup(query, &lookup))
		return PROSPECT_SOME;
	if (!filter_may_match(&lookup, outline.grouped, is_open))
		return PROSPECT_NONE;

	/* No scan of an entry beats the primary key, so only the lookup's own definition matters. */
	if (lookup.count == 0 || query->hasSubLinks || (key = primary_key_filter(&lookup)) == NULL ||
		is_defined_lookup(lookup.table, key, outline.grouped, is_open))
		return PROSPECT_SOME;
	return PROSPECT_NONE_WITHIN;
}

static bool
has_prospects(Node *node, GateTest *is_open)
{
	Query *query = (Query *) node;
	Prospect prospect;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, has_prospects, is_open);
	if ((prospect = outline_prospect(query, *is_open)) != PROSPECT_NONE)
		return prospect == PROSPECT_SOME;
	if (query->hasSubLinks || query->cteList != NIL)
		return query_tree_walker(query, has_prospects, is_open, 0);

	for (int i = 0; i < list_length(query->rtable); i++)
		if (has_prospects((Node *) list_nth_node(RangeTblEntry, query->rtable, i)->subquery,
						  is_open))
			return true;
	return false;
}

bool
outline_has_prospects(Query *statement, GateTest is_open)
{
	return has_prospects((Node *) statement, &is_open);
}

void
outline_gates(const QueryBlock *definition, Hashes *gates)
{
	Outline outline = {0};
	Source *source = list_length(definition->sources) == 1 ? linitial(definition->sources) : NULL;
	AttrNumber filtered = 0;
	Oid table;
	ListCell *cell;

	outline_level(definition->scope->query, &outline);
	hashes_add(gates, gate(GATE_RELATIONS, outline.relations, outline.grouped, 0, 0));
	if (source == NULL || source->term->kind != TERM_RELATION)
		return;

	table = source->rte->relid;
	foreach(cell, definition->where)
	{
		Term *condition = lfirst(cell);
		Term *compared = compared_column(condition);
		AttrNumber column = compared ? column_number(compared) : 0;
		int64 value = 0;
		Gate kind;

		if (filtered == 0 || (column != 0 && condition->kind == TERM_ANY))
			filtered = column;
		if (column == 0 || condition->kind != TERM_ANY)
			continue;
		kind = integer_value((Node *) term_arg(condition, 1)->input->constant, &value)
				   ? GATE_EQUALS
				   : GATE_EQUALS_ANY;
		hashes_add(gates, gate(kind, table, outline.grouped, column, value));
		hashes_add(gates, gate(GATE_EQUALS_SOME, table, outline.grouped, column, 0));
	}
	hashes_add(gates, gate(GATE_FILTER, table, outline.grouped, filtered, 0));
}
