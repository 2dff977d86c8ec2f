#include "postgres.h"

#include "access/xlog.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"

#include "canon/outline.h"
#include "common/settings.h"
#include "definition/index.h"
#include "planner/paths.h"
#include "planner/plan.h"
#include "planner/stub.h"

/* WHERE CURRENT OF needs the scan of a table, which these clauses and inner joins hide. */
static bool
may_be_updatable(const Query *query)
{
	List *from = query->jointree->fromlist;
	RangeTblEntry *rte;

	if (query->hasAggs || query->groupClause || query->distinctClause || query->hasWindowFuncs ||
		list_length(from) > 1)
		return false;
	if (from == NIL || IsA(linitial(from), JoinExpr))
		return from == NIL || linitial_node(JoinExpr, from)->jointype != JOIN_INNER;
	rte = rt_fetch(linitial_node(RangeTblRef, from)->rtindex, query->rtable);
	return rte->rtekind != RTE_SUBQUERY || may_be_updatable(rte->subquery);
}

/* What is known without the ordinary plan. */
static bool
may_use_cache(const Query *query, const char *text, int options)
{
	/* PL/pgSQL takes the plan of a SELECT with no FROM apart, and expects a Result node. */
	bool may_be_expression =
		query->rtable == NIL && !query->hasSubLinks && text != debug_query_string;

	return !query->hasModifyingCTE && !may_be_expression && !(options & CURSOR_OPT_SCROLL) &&
		   !((options & CURSOR_OPT_FAST_PLAN) && may_be_updatable(query)) && !IsInParallelMode() &&
		   !analysis_in_progress() && !HistoricSnapshotActive();
}

static pg_noinline PlannedStmt *
plan_candidate(Query *query, const char *text, int options, ParamListInfo parameters)
{
	Statement *statement =
		may_use_cache(query, text, options) ? statement_for(query, text, parameters) : NULL;
	/* A cursor that does not say scrolls if its plan can. */
	bool may_scroll = (options & CURSOR_OPT_FAST_PLAN) && !(options & CURSOR_OPT_NO_SCROLL);
	PlannedStmt *plain = NULL;

	if (statement == NULL || statement->key == NULL || may_scroll ||
		stub_needs_plain_plan(statement))
		plain = plan_plainly(query, text, options, parameters);

	/* Rows that are locked or being updated may have to be read again. */
	if (statement == NULL || (may_scroll && ExecSupportsBackwardScan(plain->planTree)) ||
		(plain != NULL && plain->rowMarks != NIL))
		return plain;
	return statement->key ? stub_make(statement, query, options, plain)
						  : attach_handle(plain, statement, options, parameters == NULL);
}

PlannedStmt *
plan_statement(Query *query, const char *text, int options, ParamListInfo parameters)
{
	if ((query->commandType == CMD_SELECT || query->commandType == CMD_INSERT) &&
		cachemgr.enabled && cachemgr.max_memory_kb > 0 && !RecoveryInProgress() && !IsBinaryUpgrade)
	{
		index_update(IF_DUE);
		if (outline_has_prospects(query, registry_gate_open))
			return plan_candidate(query, text, options, parameters);
	}
	return plan_plainly(query, text, options, parameters);
}
