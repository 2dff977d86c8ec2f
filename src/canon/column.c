/* Column references: through views and joins, to the sources behind them. */
#include "postgres.h"

#include "catalog/heap.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "canon/convert.h"
#include "compat.h"

Scope *
canon_level(Scope *scope, Index levels_up)
{
	while (scope != NULL && levels_up-- > 0)
		scope = scope->parent;
	return scope;
}

/* One step of canon_resolve, or NULL. */
static Node *
expression_behind(Scope **level, int varno, AttrNumber attno)
{
	RangeTblEntry *rte = rt_fetch(varno, (*level)->query->rtable);
	Scope *merged = (*level)->bindings[varno].merged;
	TargetEntry *target;

	if (attno <= 0)
		return NULL;
	if (rte->rtekind == RTE_JOIN)
		return list_nth(rte->joinaliasvars, attno - 1);
	if (list_length(group_entry_keys(rte)) > 0)
		return list_nth(group_entry_keys(rte), attno - 1);
	if (merged == NULL || (target = get_tle_by_resno(merged->query->targetList, attno)) == NULL)
		return NULL;
	*level = merged;
	return (Node *) target->expr;
}

static bool
owns_grouping_sets(const Scope *scope)
{
	return scope->block->grouping_keys != NIL && scope == scope->block->owners[CLAUSE_GROUP];
}

Node *
canon_resolve(Node *expression, Scope **scope)
{
	while (IsA(expression, Var))
	{
		Var *var = (Var *) expression;
		Scope *level = canon_level(*scope, var->varlevelsup);
		Node *behind = level && !owns_grouping_sets(level)
						   ? expression_behind(&level, var->varno, var->varattno)
						   : NULL;

		if (behind == NULL)
			break;
		expression = behind;
		*scope = level;
	}
	return expression;
}

/* Two keys with one value, or a key and its twin in an outer level, are not nulled together. */
Term *
mark_grouping_key(Canon *canon, Term *term, Node *node, Scope *scope)
{
	ListCell *cell;

	if (!owns_grouping_sets(scope))
		return term;
	foreach(cell, scope->block->grouping_keys)
	{
		if (!equal(node, lfirst(cell)))
			continue;
		if (term->input != NULL && !IsA(node, Var))
			return refuse(canon, "its grouping sets have a key that reads no column");
		return term_add(TERM(canon, TERM_GROUPING_KEY, foreach_current_index(cell)), term);
	}
	return term;
}

static Term *
column_of(Canon *canon, Source *source, AttrNumber attno, Oid type)
{
	Term *column = TERM(canon, TERM_COLUMN, attno, type);

	column->source = source;
	return column;
}

static bool
is_column(const Term *term, const Source *source, AttrNumber attno)
{
	return term->source == source && column_number(term) == attno;
}

static List *
class_of(const Source *source, AttrNumber attno)
{
	ListCell *class;
	ListCell *member;

	foreach(class, source->block->equal_columns)
		foreach(member, (List *) lfirst(class))
			if (is_column(lfirst(member), source, attno))
				return lfirst(class);
	return NIL;
}

static Term *
source_column(Canon *canon, Source *source, AttrNumber attno, Oid type)
{
	List *class = class_of(source, attno);
	Term *term;
	ListCell *cell;

	if (class == NIL)
		return column_of(canon, source, attno, type);
	term = term_list(canon, TERM_EQUAL_COLUMNS, true);
	foreach(cell, class)
	{
		Term *member = lfirst(cell);

		term_add(term, column_of(canon, member->source, column_number(member), type));
	}
	return term;
}

static Term *
convert_whole_row(Canon *canon, Var *var, Scope *level)
{
	RangeTblEntry *rte = rt_fetch(var->varno, level->query->rtable);
	Binding *binding = &level->bindings[var->varno];
	Term *row = TERM(canon, T_Var, var->vartype);

	/* An anonymous row takes its field names from the alias, and JSON shows them. */
	if (var->vartype == RECORDOID)
		term_add(row, term_names(canon, rte->eref->colnames));
	if (binding->source != NULL)
	{
		ListCell *cell;

		foreach(cell, rte->functions)
			note_type(canon, exprType(lfirst_node(RangeTblFunction, cell)->funcexpr));
		return term_add(row, column_of(canon, binding->source, 0, var->vartype));
	}

	/* A row of NULLs is not a NULL row. */
	if (binding->nullable)
	{
		canon->needs_nullable_subqueries = true;
		return refuse(canon, "it has a whole-row reference to the nullable side of an outer join");
	}
	for (int attno = 1; attno <= list_length(rte->eref->colnames); attno++)
	{
		Scope *inner = level;
		Node *field = expression_behind(&inner, var->varno, (AttrNumber) attno);

		term_add(row, term_add(TERM(canon, TERM_OUTPUT, exprCollation(field)),
							   convert(canon, field, inner)));
	}
	return row;
}

Term *
convert_column(Canon *canon, Var *var, Scope *scope)
{
	Scope *level = canon_level(scope, var->varlevelsup);
	Scope *inner = level;
	Node *behind;
	Term *term;
	Var at_own_level;

	if (level == NULL)
		return refuse(canon, "it refers to an outer query");
	if (var->varattno < 0)
		return refuse(canon, "it reads system column \"%s\"",
					  NameStr(SystemAttributeDefinition(var->varattno)->attname));

	if (var->varattno == 0)
		term = convert_whole_row(canon, var, level);
	else if ((behind = expression_behind(&inner, var->varno, var->varattno)) != NULL)
		term = convert(canon, behind, inner);
	else if (level->bindings[var->varno].source != NULL)
		term =
			source_column(canon, level->bindings[var->varno].source, var->varattno, var->vartype);
	else
		return refuse(canon, "it refers to a column that no longer exists");

	if (likely(!owns_grouping_sets(level)))
		return term;
	at_own_level = *var;
	at_own_level.varlevelsup = 0;
	return mark_grouping_key(canon, term, (Node *) &at_own_level, level);
}

bool
equal_means_identical(Oid type, Oid collation)
{
	switch (type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case OIDOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case UUIDOID:
		case BYTEAOID:
		case MONEYOID:
			return true;
		case TEXTOID:
		case VARCHAROID:
		case NAMEOID:
			return is_bytewise(collation);
		default:
			return !is_built_in(type) &&
				   (type_is_enum(type) || (get_typtype(type) == TYPTYPE_DOMAIN &&
										   equal_means_identical(getBaseType(type), collation)));
	}
}

static Term *
own_column(QueryBlock *block, Term *term)
{
	if (term->kind == T_RelabelType)
		term = term_arg(term, 0);
	return term->kind == TERM_COLUMN && term->source->block == block ? term : NULL;
}

static bool
makes_identical(QueryBlock *block, Term *condition)
{
	Term *left;
	Term *right;
	Oid compared;

	if (condition->kind != TERM_OPERATOR || !condition->unordered ||
		!is_built_in(comparison_operator(condition)))
		return false;
	left = own_column(block, term_arg(condition, 0));
	right = own_column(block, term_arg(condition, 1));
	if (left == NULL || right == NULL || column_type(left) != column_type(right))
		return false;
	compared =
		term_arg(condition, 0) == left ? column_type(left) : cast_type(term_arg(condition, 0));
	return equal_means_identical(column_type(left), comparison_collation(condition)) &&
		   equal_means_identical(compared, comparison_collation(condition)) &&
		   op_mergejoinable(comparison_operator(condition), compared);
}

/* After `a.id = b.id`, it does not matter which of the two the rest of the block mentions. */
void
find_equal_columns(Canon *canon, QueryBlock *block)
{
	Term *where = block->clauses[CLAUSE_WHERE];
	ListCell *cell;

	foreach(cell, block->where)
	{
		Term *condition = lfirst(cell);
		List *merged = NIL;

		if (!makes_identical(block, condition))
			continue;
		where->args = list_delete_ptr(where->args, condition);
		for (int side = 0; side < 2; side++)
		{
			Term *column = own_column(block, term_arg(condition, side));
			List *class = class_of(column->source, column_number(column));

			block->equal_columns = list_delete_ptr(block->equal_columns, class);
			block->equal_columns = list_delete_ptr(block->equal_columns, merged);
			if (class == NIL || class != merged)
				merged = list_concat(merged, class ? class : list_make1(column));
			block->equal_columns = lappend(block->equal_columns, merged);
		}
	}

	/* Nor does it matter which pairs of a chain were compared: the class is the condition. */
	foreach(cell, block->equal_columns)
	{
		Term *member = linitial((List *) lfirst(cell));

		term_add(where,
				 source_column(canon, member->source, column_number(member), column_type(member)));
	}
}

bool
is_equated_in(QueryBlock *block, Term *condition, QueryBlock *owner)
{
	List *classes[2];

	if (!makes_identical(owner, condition))
		return false;
	for (int side = 0; side < 2; side++)
	{
		Term *column = own_column(owner, term_arg(condition, side));

		classes[side] =
			class_of(list_nth(block->sources, column->source->number), column_number(column));
	}
	return classes[0] != NIL && classes[0] == classes[1];
}
