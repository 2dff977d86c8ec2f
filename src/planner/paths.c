#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "utils/snapmgr.h"

#include "common/guard.h"
#include "common/settings.h"
#include "definition/index.h"
#include "planner/paths.h"
#include "planner/vector_paths.h"
#include "scan/table_scan.h"
#include "scan/vector_nodes.h"

#define OPTIONS_OF_PATHS (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL | CURSOR_OPT_NO_CACHE)

static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_set_rel_pathlist;
static set_join_pathlist_hook_type next_set_join_pathlist;
static create_upper_paths_hook_type next_create_upper_paths;
static get_relation_stats_hook_type next_get_relation_stats;

/* Of the statement being planned. */
static int cursor_options;

static bool
get_relation_stats(PlannerInfo *root, RangeTblEntry *rte, AttrNumber column, VariableStatData *out)
{
	return find_part_statistics(rte, column, out) ||
		   (next_get_relation_stats && next_get_relation_stats(root, rte, column, out));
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
	if (add_part_path(root, rel, rte))
		return;
	if (next_set_rel_pathlist != NULL)
		next_set_rel_pathlist(root, rel, index, rte);
	if (rte->rtekind == RTE_RELATION && may_read_tables())
		add_table_paths(root, rel, rte, cursor_options);
}

static inline bool
may_have_windows(void)
{
	return planned_parts != NULL || registry_gate_open(GATE_OF_ANY_TABLE);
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

	if (planned_parts != NULL)
		set_part_row_counts(planning->query);
	planning->plan =
		plan_plainly(planning->query, planning->text, planning->options, planning->parameters);
}

PlannedStmt *
plan_rewritten(Query *query, const char *text, int options, ParamListInfo parameters,
			   const PartStatistics *parts)
{
	const PartStatistics *outer = planned_parts;
	Planning planning = {query, text, options, parameters};

	planned_parts = parts;
	PG_TRY();
	{
		if (guard_run(plan, &planning, GUARD_KEEP_LOCKS | GUARD_KEEP_MESSAGES) != NULL)
			planning.plan = NULL;
	}
	PG_FINALLY();
	{
		planned_parts = outer;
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
