/* The scan of a cached table, as one more way to read it. */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "common/settings.h"
#include "compat.h"
#include "definition/index.h"
#include "definition/relation.h"
#include "planner/vector_costs.h"
#include "planner/vector_paths.h"
#include "scan/table_scan.h"

/* Decoding the first rows, in pages: a few rows come sooner from an index or from the heap. */
#define STARTUP_PAGES 12

/* A worker's start takes as long as a scan that costs several times parallel_setup_cost. */
#define EXTRA_PARALLEL_SETUPS 3

#define LARGE_TABLE_PAGES 4096
#define STEPS_OF_HEAP_ROW 7
#define STEPS_OF_NUMERIC 4
#define BYTES_PER_STEP 32

/* What comes before a function's OID in the text of a tree. */
#define CALL_LABEL ":funcid "

/* ANALYZE sorts no value that is wider than this once it is detoasted. */
#define WIDEST_ANALYZED 1024

List **planned_table_scans;

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *conditions,
		  List *children)
{
	CustomScan *scan = vector_plan_make(root, &table_scan_methods, targets, NIL, NIL);
	int skippable = 0;
	ListCell *cell;

	/* What is skipped shows in EXPLAIN, so it must not depend on rows that a policy hides. */
	foreach(cell, conditions)
	{
		RestrictInfo *condition = lfirst(cell);

		if (!condition->pseudoconstant && !restriction_is_securely_promotable(condition, rel))
			break;
		skippable += !condition->pseudoconstant;
	}
	scan->scan.scanrelid = rel->relid;
	scan->scan.plan.qual = extract_actual_clauses(conditions, false);
	scan->custom_private = lappend(list_copy(path->custom_private), makeInteger(skippable));
	if (planned_table_scans != NULL)
		*planned_table_scans =
			lappend(*planned_table_scans,
					list_make2(scan, list_make1_oid(planner_rt_fetch(rel->relid, root)->relid)));
	return &scan->scan.plan;
}

static const CustomPathMethods methods = {"CacheScan", make_plan};

/* The relation, then its parents, through the query's inheritance and then the partitions'. */
static List *
lineage(PlannerInfo *root, const RelOptInfo *rel, Oid relation)
{
	List *relations = list_make1_oid(relation);
	AppendRelInfo *link;

	for (Index child = rel->relid;
		 root->append_rel_array != NULL && (link = root->append_rel_array[child]) != NULL &&
		 OidIsValid(link->parent_reloid);
		 child = link->parent_relid)
		relations = lappend_oid(relations, link->parent_reloid);
	if (registry_gate_open(GATE_OF_ANY_PARTITIONS) && get_rel_relispartition(llast_oid(relations)))
		relations = list_concat(relations, get_partition_ancestors(llast_oid(relations)));
	return relations;
}

/* Adds FirstLowInvalidHeapAttributeNumber's offset, as pull_varattnos does. */
static Bitmapset *
columns_used(const RelOptInfo *rel)
{
	Bitmapset *used = NULL;
	ListCell *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	foreach(cell, rel->baserestrictinfo)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid, &used);
	return used;
}

static bool
has_all(List *stored, const Bitmapset *used)
{
	for (int bit = -1; (bit = bms_next_member(used, bit)) >= 0;)
	{
		int column = bit + FirstLowInvalidHeapAttributeNumber;

		if (column <= 0 || (stored != NIL && !list_member_int(stored, column)))
			return false;
	}
	return true;
}

/* The start of the plan's custom_private, or NIL if no definition has the columns. */
static List *
find_cache(PlannerInfo *root, const RelOptInfo *rel, Oid relation)
{
	ListCell *cell;

	foreach(cell, lineage(root, rel, relation))
	{
		Hashes ids = index_tables(lfirst_oid(cell));

		for (int i = 0; i < ids.count; i++)
		{
			bool blocked = false;
			Analysis *definition = analysis_for_reader((DefinitionId) ids.items[i], &blocked);
			List *stored;

			if (definition != NULL && definition_relation(definition) == lfirst_oid(cell) &&
				has_all(stored = definition_columns(definition, relation), columns_used(rel)))
				return list_make3(makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
											Int64GetDatum(definition->id), false, true),
								  makeString(pstrdup(definition->name)), stored);
		}
	}
	return NIL;
}

static bool
tree_calls_storage_function(HeapTuple function)
{
	bool null;
	Datum body = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosqlbody, &null);

	for (const char *next = null ? NULL : TextDatumGetCString(body);
		 next != NULL && (next = strstr(next, CALL_LABEL)) != NULL; next++)
		if (shows_storage(atooid(next + strlen(CALL_LABEL))))
			return true;
	return false;
}

/* Or a user's function that names one. */
static bool
is_storage_function(Oid function, void *unused)
{
	HeapTuple row = function >= FirstNormalObjectId ? SearchSysCache1(PROCOID, function) : NULL;
	bool names_one;
	bool null;

	if (row == NULL)
		return shows_storage(function);
	names_one =
		strcasestr(TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &null)),
				   "pg_column_") != NULL ||
		tree_calls_storage_function(row);
	ReleaseSysCache(row);
	return names_one;
}

static bool
calls_storage_function(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Query))
		return query_tree_walker((Query *) node, calls_storage_function, NULL, 0);
	return node != NULL && (check_functions_in_node(node, is_storage_function, NULL) ||
							expression_tree_walker(node, calls_storage_function, NULL));
}

/* Partitions come last in the range table and call nothing. Each would walk over all the others. */
static bool
level_calls_storage_function(const PlannerInfo *root)
{
	Query query = *root->parse;

	query.rtable = NIL;
	for (int i = 1; i <= list_length(root->parse->rtable); i++)
	{
		const AppendRelInfo *link = root->append_rel_array && i < root->simple_rel_array_size
										? root->append_rel_array[i]
										: NULL;

		if (link != NULL && OidIsValid(link->parent_reloid))
			break;
		query.rtable = lappend(query.rtable, rt_fetch(i, root->parse->rtable));
	}
	return calls_storage_function((Node *) &query, NULL);
}

/* A cached value is detoasted, which pg_column_size() would give away. */
static bool
looks_at_storage(PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, root->glob->subroots)
		if (lfirst(cell) != NULL && level_calls_storage_function(lfirst(cell)))
			return true;
	for (; root != NULL; root = root->parent_root)
		if (level_calls_storage_function(root))
			return true;
	return false;
}

/* Such a cursor may be asked to go backwards, or for the row that it is on. */
static bool
is_positioned_cursor(PlannerInfo *root, int options)
{
	for (; root != NULL; root = root->parent_root)
		if (root->parse->hasAggs || root->parse->groupClause != NIL)
			return false;
	return options & (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL);
}

/*
 * Whole rows of a large table leave the heap as they are, sooner than they could be put together.
 */
static bool
is_quicker_from_heap(PlannerInfo *root, const RelOptInfo *rel)
{
	Query *query = root->parse;
	double steps = (double) rel->reltarget->width / BYTES_PER_STEP;
	ListCell *cell;

	if (root->total_table_pages < LARGE_TABLE_PAGES || cachemgr.vectorize >= VECTORIZE_FORCE ||
		(cachemgr.vectorize != VECTORIZE_OFF &&
		 (query->hasAggs || query->groupClause != NIL || query->distinctClause != NIL ||
		  (query->sortClause != NIL && query->limitCount != NULL))))
		return false;
	foreach(cell, rel->reltarget->exprs)
		steps += exprType(lfirst(cell)) == NUMERICOID ? STEPS_OF_NUMERIC : 1;
	return rel->rows * steps > rel->tuples * STEPS_OF_HEAP_ROW;
}

static bool
is_mostly_out_of_line(const RelOptInfo *rel, Oid relation)
{
	Relation table = relation_open(relation, NoLock);
	Oid toast = table->rd_rel->reltoastrelid;
	BlockNumber pages;

	relation_close(table, NoLock);
	if (!OidIsValid(toast) || !ConditionalLockRelationOid(toast, AccessShareLock))
		return false;
	table = relation_open(toast, NoLock);
	pages = RelationGetNumberOfBlocks(table);
	relation_close(table, AccessShareLock);
	return pages > rel->pages;
}

/* ANALYZE found no value narrow enough for a histogram, though they are narrow as stored. */
static bool
is_all_compressed(PlannerInfo *root, Node *column)
{
	VariableStatData data;
	const FormData_pg_statistic *statistics;
	bool found;

	examine_variable(root, column, 0, &data);
	statistics = data.statsTuple ? (Form_pg_statistic) GETSTRUCT(data.statsTuple) : NULL;
	found = statistics != NULL && statistics->stakind1 == 0 && data.rel->tuples > 1 &&
			statistics->stawidth < WIDEST_ANALYZED &&
			OidIsValid(lookup_type_cache(exprType(column), TYPECACHE_LT_OPR)->lt_opr);
	ReleaseVariableStats(data);
	return found;
}

/* The heap hands those on as they are stored. ANALYZE takes them all for distinct. */
static bool
returns_large_values(PlannerInfo *root, const RelOptInfo *rel, Oid relation)
{
	bool has_distinct = false;
	ListCell *cell;

	if (cachemgr.vectorize >= VECTORIZE_FORCE)
		return false;
	foreach(cell, rel->reltarget->exprs)
		if (IsA(lfirst(cell), Var) && get_typstorage(exprType(lfirst(cell))) != TYPSTORAGE_PLAIN &&
			exprType(lfirst(cell)) != NUMERICOID &&
			estimate_num_groups(root, list_make1(lfirst(cell)), rel->rows, NULL, NULL) >
				rel->rows / 2)
		{
			if (is_all_compressed(root, lfirst(cell)))
				return true;
			has_distinct = true;
		}
	return has_distinct && is_mostly_out_of_line(rel, relation);
}

static Cost
startup_cost(const RelOptInfo *rel)
{
	return seq_page_cost * Min(STARTUP_PAGES, rel->pages / 2.0);
}

static Path *
make_path(PlannerInfo *root, RelOptInfo *rel, List *private, int workers)
{
	CustomPath *custom = vector_path_make(&methods, rel, rel->reltarget, NIL);
	Path *path = &custom->path;
	/* As PostgreSQL reckons the leader's part. */
	double processes =
		workers == 0 ? 1
					 : workers + (parallel_leader_participation ? Max(1 - 0.3 * workers, 0) : 0);

	custom->custom_private = private;
	path->parallel_aware = workers > 0;
	path->parallel_workers = workers;
	path->rows = clamp_row_est(rel->rows / processes);
	path->startup_cost = startup_cost(rel) + rel->reltarget->cost.startup;
	if (workers > 0)
		path->startup_cost += EXTRA_PARALLEL_SETUPS * parallel_setup_cost *
							  Min(rel->pages / root->total_table_pages, 1);
	path->total_cost = path->startup_cost +
					   stored_scan_cost(root, rel, rel->tuples / processes, path->rows) +
					   rel->reltarget->cost.per_tuple * path->rows;
	return path;
}

static bool
has_cheaper_path(const RelOptInfo *rel)
{
	Path *first = linitial(rel->pathlist);

	return cachemgr.vectorize < VECTORIZE_FORCE && first->param_info == NULL &&
		   first->total_cost < startup_cost(rel);
}

/* A scan of the heap keeps its place only for a LIMIT. */
static List *
without_rivals(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (cachemgr.vectorize >= VECTORIZE_FORCE ||
			(path->pathtype == T_SeqScan && !path->parent->consider_startup))
			paths = foreach_delete_current(paths, cell);
	}
	return paths;
}

void
add_table_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte, int options)
{
	List *private;
	int workers;

	if (rte->inh || rte->tablesample != NULL ||
		(rte->relkind != RELKIND_RELATION && rte->relkind != RELKIND_MATVIEW) ||
		IS_DUMMY_REL(rel) || rel->lateral_relids != NULL || has_cheaper_path(rel) ||
		root->rowMarks != NIL || bms_is_member((int) rel->relid, root->all_result_relids) ||
		is_positioned_cursor(root, options) ||
		(private = find_cache(root, rel, rte->relid)) == NIL ||
		relation_refusal(rte->relid) != NULL || is_quicker_from_heap(root, rel) ||
		returns_large_values(root, rel, rte->relid) || looks_at_storage(root))
		return;

	rel->pathlist = without_rivals(rel->pathlist);
	add_path(rel, make_path(root, rel, private, 0));
	workers = rel->consider_parallel
				  ? compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather)
				  : 0;
	if (workers == 0)
		return;
	rel->partial_pathlist = without_rivals(rel->partial_pathlist);
	add_partial_path(rel, make_path(root, rel, private, workers));
}
