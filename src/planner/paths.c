#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "miscadmin.h"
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
#include "utils/snapmgr.h"

#include "canon/compare.h"
#include "common/guard.h"
#include "common/settings.h"
#include "definition/index.h"
#include "planner/paths.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"
#include "scan/cache_scan.h"
#include "scan/table_scan.h"
#include "scan/vector_nodes.h"

/* No SQL identifier is this long, so no transition table has such a name. */
#define PART_PREFIX \
	"cachemgr: a part of the statement that a definition's entry stands for, number "

#define OPTIONS_OF_PATHS (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL | CURSOR_OPT_NO_CACHE)

static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_set_rel_pathlist;
static set_join_pathlist_hook_type next_set_join_pathlist;
static create_upper_paths_hook_type next_create_upper_paths;
static get_relation_stats_hook_type next_get_relation_stats;

/* Of the statement being planned. */
static const PartStatistics *statistics;
static int cursor_options;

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
	scan = cache_scan_make(number, statistics[number].definition->name, scanned, NULL);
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
	const PartStatistics *part = &statistics[number];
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

static bool
may_read_tables(void)
{
	return registry_gate_open(GATE_OF_ANY_TABLE) && cachemgr.enabled &&
		   cachemgr.max_memory_kb > 0 && !(cursor_options & CURSOR_OPT_NO_CACHE) &&
		   !IsBinaryUpgrade && !IsInParallelMode() && !guard_forbids_cache() &&
		   !HistoricSnapshotActive();
}

static void
set_rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *rte)
{
	int number = part_number(rte);

	if (number >= 0 && !IS_DUMMY_REL(rel))
	{
		add_stored_path(root, rel, number);
		return;
	}
	if (next_set_rel_pathlist != NULL)
		next_set_rel_pathlist(root, rel, index, rte);
	if (rte->rtekind == RTE_RELATION && may_read_tables())
		add_table_paths(root, rel, rte, cursor_options);
}

static inline bool
may_have_windows(void)
{
	return statistics != NULL || registry_gate_open(GATE_OF_ANY_TABLE);
}

static void
set_join_pathlist(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
				  JoinType kind, JoinPathExtraData *extra)
{
	if (next_set_join_pathlist != NULL)
		next_set_join_pathlist(root, join, outer, inner, kind, extra);
	if (may_have_windows())
		add_vector_join_paths(root, join, outer, inner, kind, extra);
}

static void
create_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				   RelOptInfo *output, void *extra)
{
	if (next_create_upper_paths != NULL)
		next_create_upper_paths(root, stage, input, output, extra);
	if (stage == UPPERREL_GROUP_AGG && may_have_windows())
		add_vector_agg_paths(root, input, output, extra);
	else if (stage == UPPERREL_DISTINCT && may_have_windows())
		add_vector_distinct_paths(root, input, output);
	else if (stage == UPPERREL_ORDERED && may_have_windows())
		add_vector_top_paths(root, input, output);
}

/* A function that is run while planning may plan too, and may catch an error in that. */
static pg_noinline PlannedStmt *
plan_with_options(Query *query, const char *text, int options, ParamListInfo parameters)
{
	int outer = cursor_options;
	PlannedStmt *volatile plan;

	cursor_options = options & OPTIONS_OF_PATHS;
	PG_TRY();
	{
		plan = plan_plainly(query, text, options, parameters);
	}
	PG_FINALLY();
	{
		cursor_options = outer;
	}
	PG_END_TRY();
	return plan;
}

PlannedStmt *
plan_plainly(Query *query, const char *text, int options, ParamListInfo parameters)
{
	if (unlikely((options & OPTIONS_OF_PATHS) != cursor_options))
		return plan_with_options(query, text, options, parameters);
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
	next_set_join_pathlist = set_join_pathlist_hook;
	set_join_pathlist_hook = set_join_pathlist;
	next_create_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = create_upper_paths;
	next_get_relation_stats = get_relation_stats_hook;
	get_relation_stats_hook = get_relation_stats;

	/* Parallel workers find these by name. */
	RegisterCustomScanMethods(&table_scan_methods);
	RegisterCustomScanMethods(&vector_agg_methods);
	RegisterCustomScanMethods(&vector_join_methods);
	RegisterCustomScanMethods(&vector_top_methods);
}
