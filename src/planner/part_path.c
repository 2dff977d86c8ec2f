#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/rel.h"

#include "canon/compare.h"
#include "planner/part_path.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"
#include "scan/cache_scan.h"

/* No SQL identifier is this long, so no transition table has such a name. */
#define PART_PREFIX \
	"cachemgr: a part of the statement that a definition's entry stands for, number "

const PartStatistics *planned_parts;

RangeTblEntry *
stored_relation(const char *name, const Query *query, const QueryKey *key)
{
	RangeTblEntry *rte = makeNode(RangeTblEntry);
	TargetEntry **targets = palloc(key->ncolumns * sizeof(TargetEntry *));

	rte->rtekind = RTE_NAMEDTUPLESTORE;
	rte->enrname = pstrdup(name);
	rte->eref = makeAlias(name, NIL);
	rte->inFromCl = true;
	for (int i = 0; i < key->ncolumns; i++)
		targets[key->columns[i]] = list_nth(query->targetList, i);
	for (int i = 0; i < key->ncolumns; i++)
	{
		Node *expression = (Node *) targets[i]->expr;

		rte->eref->colnames =
			lappend(rte->eref->colnames,
					makeString(pstrdup(targets[i]->resname ? targets[i]->resname : "?column?")));
		rte->coltypes = lappend_oid(rte->coltypes, exprType(expression));
		rte->coltypmods = lappend_int(rte->coltypmods, exprTypmod(expression));
		rte->colcollations = lappend_oid(rte->colcollations, exprCollation(expression));
	}
	return rte;
}

RangeTblEntry *
part_relation(const Analysis *definition, int number)
{
	RangeTblEntry *rte = stored_relation(definition->name, definition->query, definition->key);

	rte->enrname = psprintf(PART_PREFIX "%d", number);
	return rte;
}

static int
part_number(const RangeTblEntry *rte)
{
	if (likely(planned_parts == NULL) || rte->rtekind != RTE_NAMEDTUPLESTORE ||
		strncmp(rte->enrname, PART_PREFIX, strlen(PART_PREFIX)) != 0)
		return -1;
	return (int) strtol(rte->enrname + strlen(PART_PREFIX), NULL, 10);
}

bool
find_part_statistics(const RangeTblEntry *rte, AttrNumber column, VariableStatData *out)
{
	int number = part_number(rte);
	const Entry *entry = number >= 0 ? planned_parts[number].entry : NULL;
	Datum values[Natts_pg_statistic] = {0};
	bool nulls[Natts_pg_statistic] = {0};
	Relation catalog;

	if (entry == NULL)
		return false;
	values[Anum_pg_statistic_stadistinct - 1] =
		Float4GetDatum((float4) entry->columns[column - 1].distinct);
	for (int i = Anum_pg_statistic_stanumbers1 - 1; i < Natts_pg_statistic; i++)
		nulls[i] = true;
	catalog = table_open(StatisticRelationId, AccessShareLock);
	out->statsTuple = heap_form_tuple(RelationGetDescr(catalog), values, nulls);
	out->freefunc = heap_freetuple;
	table_close(catalog, AccessShareLock);
	return true;
}

/* The leading keys of the definition's ORDER BY that it also returns. */
static List *
stored_order(PlannerInfo *root, RelOptInfo *rel, const Analysis *definition)
{
	const QueryBlock *block = definition->canon->root;
	const Scope *sorter = block->owners[CLAUSE_SORT];
	List *clauses = NIL;
	List *targets = NIL;

	for (int i = 0; sorter != NULL && i < list_length(sorter->query->sortClause); i++)
	{
		SortGroupClause *clause = copyObject(list_nth(sorter->query->sortClause, i));
		Term *key = term_arg(block->clauses[CLAUSE_SORT], i);
		Term *output = output_equal_to(definition->canon->root, term_arg(key, 0));
		TargetEntry *target;

		if (output == NULL)
			break;
		target =
			makeTargetEntry((Expr *) makeVar((int) rel->relid, (AttrNumber) (output->position + 1),
											 exprType(key->node), exprTypmod(key->node),
											 exprCollation(key->node), 0),
							(AttrNumber) (i + 1), NULL, false);
		target->ressortgroupref = clause->tleSortGroupRef;
		targets = lappend(targets, target);
		clauses = lappend(clauses, clause);
	}
	return truncate_useless_pathkeys(root, rel,
									 make_pathkeys_for_sortclauses(root, clauses, targets));
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *conditions,
		  List *children)
{
	int number = intVal(linitial(path->custom_private));
	List *quals = extract_actual_clauses(conditions, false);
	List *scanned = NIL;
	Bitmapset *seen = NULL;
	CustomScan *scan;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) list_make2(rel->reltarget->exprs, quals),
								  PVC_RECURSE_PLACEHOLDERS))
	{
		Var *var = lfirst_node(Var, cell);

		if (var->varno != rel->relid)
			continue;
		/* Only a repeat is searched for, or a wide row would take quadratic time. */
		scanned = bms_is_member(var->varattno, seen) ? list_append_unique(scanned, var)
													 : lappend(scanned, var);
		seen = bms_add_member(seen, var->varattno);
	}
	scan = cache_scan_make(number, planned_parts[number].definition->name, scanned, NULL);
	scan->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	scan->scan.plan.targetlist = targets;
	scan->scan.plan.qual = quals;
	return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {"CacheScan", make_plan};

static void
set_widths(RelOptInfo *rel, const Entry *entry)
{
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		Var *var = lfirst(cell);
		int32 width;

		if (!IsA(var, Var) || var->varno != rel->relid)
			continue;
		width = (int32) Max(entry->columns[var->varattno - 1].raw_bytes / entry->rows, 1);
		rel->reltarget->width += width - rel->attr_widths[var->varattno - rel->min_attr];
		rel->attr_widths[var->varattno - rel->min_attr] = width;
	}
}

static void
add_stored_path(PlannerInfo *root, RelOptInfo *rel, int number)
{
	const PartStatistics *part = &planned_parts[number];
	CustomPath *custom = vector_path_make(&path_methods, rel, rel->reltarget, NIL);
	Path *path = &custom->path;

	if (part->entry != NULL && part->entry->rows > 0)
		set_widths(rel, part->entry);
	path->parallel_safe = false;
	path->param_info = get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	path->rows = path->param_info ? path->param_info->ppi_rows : rel->rows;
	path->startup_cost = rel->baserestrictcost.startup;
	path->total_cost = stored_scan_cost(root, rel, rel->tuples, path->rows);
	path->pathkeys = stored_order(root, rel, part->definition);
	custom->custom_private = list_make1(makeInteger(number));

	/* The tuplestore scan that is there already would find no tuplestore. */
	rel->pathlist = NIL;
	add_path(rel, path);
}

bool
add_part_path(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte)
{
	int number = part_number(rte);

	if (number < 0 || IS_DUMMY_REL(rel))
		return false;
	add_stored_path(root, rel, number);
	return true;
}

static bool
set_row_counts(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		int number = part_number((RangeTblEntry *) node);

		if (number >= 0)
			((RangeTblEntry *) node)->enrtuples = planned_parts[number].rows;
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, set_row_counts, unused, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, set_row_counts, unused);
}

void
set_part_row_counts(Query *query)
{
	set_row_counts((Node *) query, NULL);
}
