#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/rel.h"
#include "utils/selfuncs.h"

#include "canon/compare.h"
#include "common/guard.h"
#include "planner/paths.h"
#include "scan/cache_scan.h"

/* No SQL identifier is this long, so no transition table has such a name. */
#define PART_PREFIX \
	"cachemgr: a part of the statement that a definition's entry stands for, number "

/* Of cpu_tuple_cost: there is no page to pin, no visibility to check and no tuple to take apart. */
#define STORED_ROW_SHARE 0.4

static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_set_rel_pathlist;
static get_relation_stats_hook_type next_get_relation_stats;

/* Of the statement being planned. */
static const PartStatistics *statistics;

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
	if (likely(statistics == NULL) || rte->rtekind != RTE_NAMEDTUPLESTORE ||
		strncmp(rte->enrname, PART_PREFIX, strlen(PART_PREFIX)) != 0)
		return -1;
	return (int) strtol(rte->enrname + strlen(PART_PREFIX), NULL, 10);
}

Cost
stored_rows_cost(double rows)
{
	return rows * cpu_tuple_cost * STORED_ROW_SHARE;
}

static bool
get_relation_stats(PlannerInfo *root, RangeTblEntry *rte, AttrNumber column, VariableStatData *out)
{
	int number = part_number(rte);
	const Entry *entry = number >= 0 ? statistics[number].entry : NULL;
	Datum values[Natts_pg_statistic] = {0};
	bool nulls[Natts_pg_statistic] = {0};
	Relation catalog;

	if (entry == NULL)
		return next_get_relation_stats && next_get_relation_stats(root, rte, column, out);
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
	const Block *block = definition->canon->root;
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
	CustomScan *scan;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) list_make2(rel->reltarget->exprs, quals),
								  PVC_RECURSE_PLACEHOLDERS))
		if (lfirst_node(Var, cell)->varno == rel->relid)
			scanned = list_append_unique(scanned, lfirst(cell));
	scan = cache_scan_make(number, statistics[number].definition->name, scanned, NULL);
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
	const PartStatistics *part = &statistics[number];
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;

	if (part->entry != NULL && part->entry->rows > 0)
		set_widths(rel, part->entry);
	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->param_info = get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	path->rows = path->param_info ? path->param_info->ppi_rows : rel->rows;
	path->startup_cost = rel->baserestrictcost.startup;
	path->total_cost = path->startup_cost + stored_rows_cost(rel->tuples) +
					   rel->baserestrictcost.per_tuple * rel->tuples;
	path->pathkeys = stored_order(root, rel, part->definition);
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_private = list_make1(makeInteger(number));
	custom->methods = &path_methods;

	/* The tuplestore scan that is there already would find no tuplestore. */
	rel->pathlist = NIL;
	add_path(rel, path);
}

static void
set_rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *rte)
{
	int number = part_number(rte);

	if (number >= 0 && !IS_DUMMY_REL(rel))
		add_stored_path(root, rel, number);
	else if (next_set_rel_pathlist != NULL)
		next_set_rel_pathlist(root, rel, index, rte);
}

PlannedStmt *
plan_plainly(Query *query, const char *text, int options, ParamListInfo parameters)
{
	return (next_planner ? next_planner : standard_planner)(query, text, options, parameters);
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
			((RangeTblEntry *) node)->enrtuples = statistics[number].rows;
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, set_row_counts, unused, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, set_row_counts, unused);
}

typedef struct Planning
{
	Query *query;
	const char *text;
	int options;
	ParamListInfo parameters;
	PlannedStmt *plan;
} Planning;

static void
plan(void *argument)
{
	Planning *planning = argument;

	if (statistics != NULL)
		set_row_counts((Node *) planning->query, NULL);
	planning->plan =
		plan_plainly(planning->query, planning->text, planning->options, planning->parameters);
}

PlannedStmt *
plan_rewritten(Query *query, const char *text, int options, ParamListInfo parameters,
			   const PartStatistics *parts)
{
	const PartStatistics *outer = statistics;
	Planning planning = {query, text, options, parameters};

	statistics = parts;
	PG_TRY();
	{
		if (guard_run(plan, &planning, GUARD_KEEP_LOCKS | GUARD_KEEP_MESSAGES) != NULL)
			planning.plan = NULL;
	}
	PG_FINALLY();
	{
		statistics = outer;
	}
	PG_END_TRY();
	return planning.plan;
}

bool
plan_is_covered(const PlannedStmt *plan, const PlannedStmt *other)
{
	Hashes locked = {0};
	ListCell *cell;

	foreach(cell, other->relationOids)
		hashes_add(&locked, lfirst_oid(cell));
	hashes_sort(&locked);
	foreach(cell, plan->relationOids)
		if (!hashes_contain(&locked, lfirst_oid(cell)))
			return false;
	return true;
}

void
paths_init(void)
{
	next_planner = planner_hook;
	next_set_rel_pathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = set_rel_pathlist;
	next_get_relation_stats = get_relation_stats_hook;
	get_relation_stats_hook = get_relation_stats;
}
