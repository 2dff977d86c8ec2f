#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/syscache.h"

#include "compat.h"
#include "definition/expand.h"

typedef struct Collection
{
	RTEKind kind;
	List *found;
} Collection;

static bool
collect(Node *node, Collection *collection)
{
	Query *query = (Query *) node;
	ListCell *cell;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, collect, collection);

	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);
		RangeTblEntry *found = collection->kind == RTE_RELATION
								   ? relation_entry(rte, query_permissions(query))
							   : rte->rtekind == collection->kind ? rte
																  : NULL;

		if (found != NULL)
			collection->found = lappend(collection->found, found);
		if (rte->rtekind == RTE_SUBQUERY)
		{
			check_stack_depth();
			collect((Node *) rte->subquery, collection);
		}
	}
	return (query->hasSubLinks || query->cteList != NIL) &&
		   query_tree_walker(query, collect, collection, QTW_IGNORE_RT_SUBQUERIES);
}

List *
query_range_table(Query *query, RTEKind kind)
{
	Collection collection = {kind};

	collect((Node *) query, &collection);
	return collection.found;
}

Oid
expandable_function(const RangeTblEntry *rte)
{
	FuncExpr *call = (FuncExpr *) linitial_node(RangeTblFunction, rte->functions)->funcexpr;
	HeapTuple tuple;
	Form_pg_proc function;
	bool expandable;

	if (!IsA(call, FuncExpr) || !call->funcretset || call->funcid < FirstNormalObjectId ||
		!HeapTupleIsValid(tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid))))
		return InvalidOid;
	function = (Form_pg_proc) GETSTRUCT(tuple);
	expandable =
		function->prolang == SQLlanguageId && function->provolatile != PROVOLATILE_VOLATILE;
	ReleaseSysCache(tuple);
	return expandable ? call->funcid : InvalidOid;
}

static void
expand(Query *query, PlannerGlobal *dependencies)
{
	PlannerInfo root = {T_PlannerInfo, .parse = query, .glob = dependencies, .query_level = 1,
						.planner_cxt = CurrentMemoryContext};
	ListCell *cell;

	check_stack_depth();
	foreach(cell, query_range_table(query, RTE_FUNCTION))
	{
		RangeTblEntry *rte = lfirst(cell);
		RangeTblEntry call = *rte;
		Query *body;

		if (!OidIsValid(expandable_function(rte)))
			continue;
		/* This puts named and default arguments in their places. */
		call.functions = (List *) eval_const_expressions(&root, (Node *) rte->functions);
		if ((body = inline_set_returning_function(&root, &call)) == NULL)
			continue;
		expand(body, dependencies);
		rte->rtekind = RTE_SUBQUERY;
		rte->subquery = body;
		rte->functions = NIL;
	}
}

PlannerGlobal *
expand_functions(Query *query)
{
	PlannerGlobal *dependencies = makeNode(PlannerGlobal);

	expand(query, dependencies);
	return dependencies;
}
