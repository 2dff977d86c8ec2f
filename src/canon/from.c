/*
 * FROM clauses. Inner joins become one unordered list of items and one of conditions. The
 * nullable side of an outer join is an item too: it extends each combination of the others.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "canon/convert.h"

typedef struct Product
{
	Term *items;
	Term *conditions;
	bool nullable;
} Product;

static void add_tree(Canon *canon, Node *tree, Scope *scope, Product *product);

static Term *
convert_relation(Canon *canon, RangeTblEntry *rte, Scope *scope)
{
	const char *refusal = family_refusal(canon, rte);
	Term *policy = term_list(canon, TERM_AND, true);
	ListCell *cell;

	if (refusal != NULL)
		return refuse(canon, "%s", refusal);
	if (rte->tablesample != NULL)
		return refuse(canon, "it uses TABLESAMPLE");
	note_virtual_columns(canon, rte->relid);
	foreach(cell, rte->securityQuals)
		add_conditions(canon, policy, lfirst(cell), scope);
	policy->kind = TERM_POLICY;
	policy->contains = 0;
	return term_add(TERM(canon, TERM_RELATION, rte->relid, rte->inh), policy);
}

static Term *
convert_functions(Canon *canon, RangeTblEntry *rte, Scope *scope)
{
	Term *term = TERM(canon, T_RangeTblFunction, rte->funcordinality);
	ListCell *cell;
	ListCell *type;

	foreach(cell, rte->functions)
	{
		RangeTblFunction *function = lfirst(cell);
		bool parses = IsA(function->funcexpr, FuncExpr) &&
					  parses_json_into_record(((FuncExpr *) function->funcexpr)->funcid);

		canon->record_columns_known = function->funccolnames != NIL ? function->funcexpr : NULL;
		term_add(term, convert(canon, function->funcexpr, scope));
		term_add(term, term_names(canon, function->funccolnames));
		term_add(term, term_oids(canon, function->funccoltypes));
		term_add(term, term_oids(canon, function->funccoltypmods));
		term_add(term, term_oids(canon, function->funccolcollations));
		foreach(type, function->funccoltypes)
		{
			note_type(canon, lfirst_oid(type));
			if (parses)
				note_parsing(canon, lfirst_oid(type));
		}
	}
	return term;
}

static Term *
convert_table_function(Canon *canon, TableFunc *table, Scope *scope)
{
	Term *term = TERM(canon, T_TableFunc, table->ordinalitycol);
	List *lists[] = {table->ns_uris, table->colexprs, table->coldefexprs};
	ListCell *cell;

	canon->exposure.session |= SESSION_XML | SESSION_FLOAT_DIGITS;
	term_add(term, convert(canon, table->docexpr, scope));
	term_add(term, convert(canon, table->rowexpr, scope));
	for (size_t i = 0; i < lengthof(lists); i++)
		term_add(term, convert_list(canon, lists[i], scope));
	add_json_table(canon, term, table, scope);
	term_add(term, term_names(canon, table->ns_names));
	term_add(term, term_names(canon, table->colnames));
	foreach(cell, table->coltypes)
	{
		int column = foreach_current_index(cell);

		note_type(canon, lfirst_oid(cell));
		note_parsing(canon, lfirst_oid(cell));
		term_add(term,
				 TERM(canon, TERM_OUTPUT, lfirst_oid(cell), list_nth_int(table->coltypmods, column),
					  bms_is_member(column, table->notnulls)));
	}
	return term;
}

static Term *
convert_values(Canon *canon, RangeTblEntry *rte, Scope *scope)
{
	Term *term =
		term_add(term_list(canon, TERM_VALUES, false), term_oids(canon, rte->colcollations));
	ListCell *cell;

	foreach(cell, rte->values_lists)
		term_add(term, convert_list(canon, lfirst(cell), scope));
	return term;
}

/* Also moves `scope` to the level that has the WITH clause. */
static CommonTableExpr *
find_cte(Scope **scope, const RangeTblEntry *rte)
{
	ListCell *cell;

	*scope = canon_level(*scope, rte->ctelevelsup);
	if (*scope != NULL)
		foreach(cell, (*scope)->query->cteList)
			if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, rte->ctename) == 0)
				return lfirst(cell);
	return NULL;
}

/* Whether two runs of a query over the same rows may keep different ones. */
static bool
may_choose_rows(Node *node, void *unused)
{
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, may_choose_rows, unused);
	return query->limitCount || query->limitOffset || query->hasDistinctOn ||
		   query->hasWindowFuncs || query_tree_walker(query, may_choose_rows, unused, 0);
}

static bool
has_only_columns(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		Var *var = (Var *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(var, Var) || var->varlevelsup > 0)
			return false;
	}
	return true;
}

/* All the references to such a CTE read one choice of rows; copies of it would not. */
static bool
is_shared_choice(CommonTableExpr *cte)
{
	return cte->cterefcount > 1 && may_choose_rows(cte->ctequery, NULL);
}

Scope *
mergeable_level(Scope *scope, RangeTblEntry *rte)
{
	Scope *parent = scope;
	Query *query = rte->subquery;
	bool fence = rte->security_barrier;
	Scope *level;

	if (rte->rtekind == RTE_CTE)
	{
		CommonTableExpr *cte = find_cte(&parent, rte);

		if (cte == NULL || cte->cterecursive || is_shared_choice(cte))
			return NULL;
		query = (Query *) cte->ctequery;
		fence = cte->ctematerialized == CTEMaterializeAlways || cte->cterefcount > 1;
		/* A materialized CTE computes even the columns that nobody selects, which may raise. */
		if (fence && !has_only_columns(query))
			return NULL;
	}
	else if (rte->rtekind != RTE_SUBQUERY)
		return NULL;

	if (query->commandType != CMD_SELECT || query->rowMarks != NIL || query->hasModifyingCTE ||
		(!has_only_columns(query) && contain_volatile_functions((Node *) query->targetList)))
		return NULL;
	level = scope_make(query, parent, scope->block);
	/* OFFSET 0 and LIMIT ALL are customary ways to keep outer conditions out. */
	level->fenced = fence || scope->fenced || query->limitOffset || query->limitCount;
	return level;
}

static Term *
convert_cte(Canon *canon, RangeTblEntry *rte, Scope *scope)
{
	CommonTableExpr *cte = find_cte(&scope, rte);
	Term *term;
	ListCell *cell;

	if (cte == NULL)
		return refuse(canon, "it refers to an outer query");
	foreach(cell, canon->recursive_ctes)
		if (lfirst(cell) == cte)
			return TERM(canon, TERM_WORK_TABLE, foreach_current_index(cell));

	if (cte->cterecursive)
		canon->recursive_ctes = lcons(cte, canon->recursive_ctes);
	term = TERM(canon, TERM_SUBQUERY, cte->cterecursive, is_shared_choice(cte));
	term_add(term, convert_block(canon, (Query *) cte->ctequery, scope)->term);
	if (cte->cterecursive)
		canon->recursive_ctes = list_delete_first(canon->recursive_ctes);
	return term;
}

static Term *
convert_set_operation(Canon *canon, Node *node, Scope *scope)
{
	SetOperationStmt *operation = (SetOperationStmt *) node;
	Term *term;
	ListCell *cell;

	if (IsA(node, RangeTblRef))
		return convert_block(
				   canon, rt_fetch(((RangeTblRef *) node)->rtindex, scope->query->rtable)->subquery,
				   scope)
			->term;
	check_stack_depth();
	term = TERM(canon, T_SetOperationStmt, operation->op, operation->all);
	term_add(term, term_oids(canon, operation->colTypes));
	term_add(term, term_oids(canon, operation->colCollations));
	foreach(cell, operation->groupClauses)
	{
		note_operator(canon, lfirst_node(SortGroupClause, cell)->eqop);
		term_add(term, TERM(canon, TERM_KEY, lfirst_node(SortGroupClause, cell)->eqop));
	}
	term_add(term, convert_set_operation(canon, operation->larg, scope));
	return term_add(term, convert_set_operation(canon, operation->rarg, scope));
}

static Term *
convert_source(Canon *canon, RangeTblEntry *rte, Scope *scope)
{
	if (scope->query->setOperations != NULL)
		return term_add(term_list(canon, TERM_SUBQUERY, false),
						convert_set_operation(canon, scope->query->setOperations, scope));
	switch (rte->rtekind)
	{
		case RTE_RELATION:
			return convert_relation(canon, rte, scope);
		case RTE_SUBQUERY:
			return term_add(TERM(canon, TERM_SUBQUERY, false, false),
							convert_block(canon, rte->subquery, scope)->term);
		case RTE_CTE:
			return convert_cte(canon, rte, scope);
		case RTE_FUNCTION:
			return convert_functions(canon, rte, scope);
		case RTE_TABLEFUNC:
			return convert_table_function(canon, rte->tablefunc, scope);
		case RTE_VALUES:
			return convert_values(canon, rte, scope);
		default:
			return refuse(canon, "it reads transition table \"%s\"", rte->eref->aliasname);
	}
}

static void
add_source(Canon *canon, int index, Scope *scope, Product *product)
{
	Source *source = palloc0(sizeof(Source));

	source->block = scope->block;
	source->rte = rt_fetch(index, scope->query->rtable);
	source->nullable = product->nullable;
	scope->bindings[index].source = source;
	source->term = convert_source(canon, source->rte, scope);
	source->term->source = source;
	scope->block->sources = lappend(scope->block->sources, source);
	term_add(product->items, source->term);
}

static int
leftmost_arm(Node *node)
{
	while (IsA(node, SetOperationStmt))
		node = ((SetOperationStmt *) node)->larg;
	return castNode(RangeTblRef, node)->rtindex;
}

/* A set operation is one source, whose columns the level refers to as its first arm's. */
static void
add_level(Canon *canon, Scope *scope, Product *product)
{
	if (scope->query->setOperations != NULL)
		add_source(canon, leftmost_arm(scope->query->setOperations), scope, product);
	else
		add_tree(canon, (Node *) scope->query->jointree, scope, product);
}

static void
add_reference(Canon *canon, int index, Scope *scope, Product *product)
{
	Scope *inner = mergeable_level(scope, rt_fetch(index, scope->query->rtable));

	scope->bindings[index].nullable = product->nullable;
	/* On a nullable side, only a column is sure to become NULL with the rest of its row. */
	if (inner == NULL || !is_simple_query(inner->query) ||
		(product->nullable && (canon->keep_nullable_subqueries || !has_only_columns(inner->query))))
	{
		add_source(canon, index, scope, product);
		return;
	}
	scope->bindings[index].merged = inner;
	canon->query_depth++;
	if (over_limit(canon))
		term_add(product->items, term_list(canon, TERM_OPAQUE, false));
	else
		add_level(canon, inner, product);
	canon->query_depth--;
}

static Product
nullable_side(Canon *canon)
{
	return (Product){term_list(canon, TERM_LIST, true), term_list(canon, TERM_AND, true), true};
}

static Term *
optional(Canon *canon, const Product *side)
{
	return term_add(term_add(term_list(canon, TERM_OPTIONAL, false), side->items),
					side->conditions);
}

static void
add_join(Canon *canon, JoinExpr *join, Scope *scope, Product *product)
{
	Product left;
	Product right;

	scope->bindings[join->rtindex].nullable = product->nullable;
	if (join->jointype == JOIN_INNER)
	{
		add_tree(canon, join->larg, scope, product);
		add_tree(canon, join->rarg, scope, product);
		add_conditions(canon, product->conditions, join->quals, scope);
		return;
	}

	left = nullable_side(canon);
	right = nullable_side(canon);
	add_tree(canon, join->larg, scope, join->jointype == JOIN_LEFT ? product : &left);
	add_tree(canon, join->rarg, scope, join->jointype == JOIN_RIGHT ? product : &right);
	if (join->jointype == JOIN_FULL)
	{
		Term *full = term_list(canon, TERM_FULL_JOIN, true);
		Term *conditions = term_list(canon, TERM_AND, true);

		add_conditions(canon, conditions, join->quals, scope);
		term_add(term_add(full, optional(canon, &left)), optional(canon, &right));
		term_add(product->items, term_add(full, conditions));
	}
	else
	{
		Product *side = join->jointype == JOIN_LEFT ? &right : &left;

		add_conditions(canon, side->conditions, join->quals, scope);
		term_add(product->items, optional(canon, side));
	}
}

static void
add_tree(Canon *canon, Node *tree, Scope *scope, Product *product)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(tree, RangeTblRef))
		add_reference(canon, ((RangeTblRef *) tree)->rtindex, scope, product);
	else if (IsA(tree, JoinExpr))
		add_join(canon, (JoinExpr *) tree, scope, product);
	else
	{
		foreach(cell, castNode(FromExpr, tree)->fromlist)
			add_tree(canon, lfirst(cell), scope, product);
		add_conditions(canon, product->conditions, ((FromExpr *) tree)->quals, scope);
	}
}

void
convert_from(Canon *canon, Scope *scope)
{
	Term **clauses = scope->block->clauses;

	add_level(canon, scope, &(Product){clauses[CLAUSE_FROM], clauses[CLAUSE_WHERE], false});
}
