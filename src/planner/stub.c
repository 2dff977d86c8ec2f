#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "canon/input.h"
#include "compat.h"
#include "planner/paths.h"
#include "planner/stub.h"
#include "planner/vector_costs.h"

#define HANDLE_NAME "cachemgr handle"

static void
copy_handle(ExtensibleNode *new_node, const ExtensibleNode *old_node)
{
	Handle *copy = (Handle *) new_node;
	const Handle *original = (const Handle *) old_node;

	copy->statement = original->statement;
	copy->literals = copyObject(original->literals);
	copy->shape = original->shape;
	copy->options = original->options;
	copy->is_stub = original->is_stub;
	copy->is_generic = original->is_generic;
	shelf_item_hold(&copy->statement->item);
}

static bool
handles_equal(const ExtensibleNode *a, const ExtensibleNode *b)
{
	return ((const Handle *) a)->statement == ((const Handle *) b)->statement;
}

static void
write_handle(StringInfo out, const ExtensibleNode *node)
{
	appendStringInfo(out, " :is_stub %d", ((const Handle *) node)->is_stub);
}

/* A handle is never in the part of a plan that goes to parallel workers, so none is ever read. */
static const ExtensibleNodeMethods handle_methods = {HANDLE_NAME, sizeof(Handle), copy_handle,
													 handles_equal, write_handle};

void
stub_init(void)
{
	RegisterExtensibleNodeMethods(&handle_methods);
}

static Node *
make_handle(Statement *statement, int options, bool is_stub, bool is_generic)
{
	Handle *handle = (Handle *) newNode(sizeof(Handle), T_ExtensibleNode);

	handle->node.extnodename = HANDLE_NAME;
	handle->statement = statement;
	handle->options = options;
	handle->is_stub = is_stub;
	handle->is_generic = is_generic;
	return (Node *) handle;
}

/* The entry is the last relation of the range table, which is what EXPLAIN VERBOSE names. */
static void
put_scan_on_top(PlannedStmt *plan, const Statement *statement, int feed)
{
	const char *name = statement->whole.definition->name;
	int relation = list_length(plan->rtable) + 1;
	List *scanned = NIL;
	List *targets = NIL;
	CustomScan *scan;

	for (int i = 0; i < statement->key->ncolumns; i++)
	{
		TargetEntry *target = flatCopyTargetEntry(list_nth(statement->query->targetList, i));
		Var *stored = makeVarFromTargetEntry(relation, target);

		stored->varattnosyn = stored->varattno = (AttrNumber) (statement->key->columns[i] + 1);
		scanned = lappend(scanned, stored);
		target->expr = (Expr *) makeVarFromTargetEntry(INDEX_VAR, target);
		target->ressortgroupref = 0;
		targets = lappend(targets, target);
	}
	scan = cache_scan_make(feed, name, scanned, NULL);
	scan->scan.plan.targetlist = targets;
	scan->custom_relids = bms_make_singleton(relation);
	if (plan->planTree != NULL)
	{
		scan->scan.plan.startup_cost = plan->planTree->startup_cost;
		scan->scan.plan.total_cost = plan->planTree->total_cost;
		scan->scan.plan.plan_rows = plan->planTree->plan_rows;
		scan->scan.plan.plan_width = plan->planTree->plan_width;
	}
	plan->rtable =
		lappend(list_copy(plan->rtable), stored_relation(name, statement->query, statement->key));
	plan->planTree = &scan->scan.plan;
}

PlannedStmt *
stub_over(const PlannedStmt *plan, const Statement *statement, int feed)
{
	PlannedStmt *over = makeNode(PlannedStmt);

	*over = *plan;
	put_scan_on_top(over, statement, feed);
	outerPlan(over->planTree) = plan->planTree;
	return over;
}

bool
stub_needs_plain_plan(const Statement *statement)
{
	ListCell *cell;

	if (statement->key == NULL)
		return statement->stub == NULL || !statement->was_served;
	if (statement->stub != NULL)
		return false;
	foreach(cell, statement->range_table)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->inh && rte->relkind != RELKIND_VIEW && has_subclass(rte->relid))
			return true;
	}
	return false;
}

bool
stub_lock_partitions(const Statement *statement)
{
	ListCell *cell;

	if (statement->stub == NULL || !statement->inherits)
		return true;
	foreach(cell, statement->stub->relationOids)
		LockRelationOid(lfirst_oid(cell), AccessShareLock);
	return statement_is_current(statement);
}

/* It never runs, and only describes the columns and the cost of the plan that it stands for. */
static Plan *
stand_in_for(const Plan *plain)
{
	Plan *plan = &cache_scan_make(0, "", NIL, NULL)->scan.plan;
	ListCell *cell;

	plan->total_cost = plain->total_cost;
	foreach(cell, plain->targetlist)
	{
		TargetEntry *target = flatCopyTargetEntry(lfirst(cell));
		Node *value = (Node *) target->expr;

		target->expr =
			(Expr *) makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
		target->resname = target->resname ? pstrdup(target->resname) : NULL;
		plan->targetlist = lappend(plan->targetlist, target);
	}
	return plan;
}

static PlannedStmt *
build_stub(Statement *statement, const PlannedStmt *plain)
{
	PlannedStmt *stub = makeNode(PlannedStmt);
	ListCell *cell;

	stub->commandType = CMD_SELECT;
	stub->planTree = plain ? plain->planTree : NULL;
	foreach(cell, plain ? plan_relation_entries(plain) : statement->range_table)
	{
		plan_add_relation(stub, lfirst(cell));
		stub->relationOids =
			lappend_oid(stub->relationOids, lfirst_node(RangeTblEntry, cell)->relid);
	}
	if (statement->key == NULL && plain != NULL)
	{
		stub->planTree = stand_in_for(plain->planTree);
		stub->invalItems = copyObject(plain->invalItems);
		stub->dependsOnRole = plain->dependsOnRole;
		return stub;
	}
	put_scan_on_top(stub, statement, 0);
	if (plain == NULL)
	{
		stub->planTree->plan_rows =
			Max(registry_estimates(statement->whole.definition->id).rows, 1);
		stub->planTree->total_cost = stored_rows_cost(stub->planTree->plan_rows);
	}
	return stub;
}

static void
remember_stub(Statement *statement, const PlannedStmt *plain)
{
	MemoryContext caller;
	PlannedStmt *stub;
	ListCell *cell;

	/* Which partitions a plan reads depends on its parameters. */
	if (statement->stub != NULL || (plain != NULL && has_parameters((Node *) statement->query)))
		return;
	caller = MemoryContextSwitchTo(statement->item.context);
	stub = build_stub(statement, plain);
	statement->inherits = plain != NULL;
	if (plain != NULL)
		foreach(cell, stub->relationOids)
			depend_on_schema(&statement->catalog, lfirst_oid(cell));
	statement->stub = stub;
	MemoryContextSwitchTo(caller);
}

PlannedStmt *
stub_make(Statement *statement, const Query *query, int options, PlannedStmt *plain)
{
	PlannedStmt *stub = makeNode(PlannedStmt);
	CustomScan *scan = makeNode(CustomScan);

	remember_stub(statement, plain);
	*stub = *(statement->stub ? statement->stub : build_stub(statement, plain));
	stub->queryId = query->queryId;
	stub->canSetTag = query->canSetTag;
	stub->stmt_location = query->stmt_location;
	stub->stmt_len = query->stmt_len;

	*scan = *(CustomScan *) stub->planTree;
	scan->custom_private = list_make3(linitial(scan->custom_private), lsecond(scan->custom_private),
									  make_handle(statement, options, true, true));
	stub->planTree = &scan->scan.plan;
	return stub;
}

/* A regclass constant is among a plan's relations, but a stub has only those that it locks. */
static bool
locks_all_it_names(const PlannedStmt *plain)
{
	PlannedStmt locked = {0};
	ListCell *cell;

	foreach(cell, plan_relation_entries(plain))
		locked.relationOids =
			lappend_oid(locked.relationOids, lfirst_node(RangeTblEntry, cell)->relid);
	return plan_is_covered(plain, &locked);
}

/* As a subplan that nothing refers to, and that therefore never runs. */
PlannedStmt *
attach_handle(PlannedStmt *plain, Statement *statement, int options, bool generic)
{
	if (statement->was_served && plain->commandType == CMD_SELECT && locks_all_it_names(plain))
		remember_stub(statement, plain);
	plain->subplans =
		lappend(plain->subplans,
				cache_scan_make(0, "", NIL, make_handle(statement, options, false, generic)));
	return plain;
}

/* Releases what the handle took on earlier, and switches to the context that holds such things. */
static MemoryContext
switch_to_holder(Handle *handle)
{
	if (handle->holder == NULL)
		handle->holder = AllocSetContextCreate(GetMemoryChunkContext(handle), "cachemgr handle",
											   ALLOCSET_SMALL_SIZES);
	shelf_item_hold(&handle->statement->item);
	MemoryContextReset(handle->holder);
	handle->kept = NULL;
	return MemoryContextSwitchTo(handle->holder);
}

Statement *
handle_statement(Handle *handle, const char *text)
{
	Statement *statement = handle->statement;
	MemoryContext caller;

	shelf_item_hold(&statement->item);
	if (likely(statement_is_current(statement)))
		return statement;

	statement = statement_for(statement->query, text, NULL);
	if (statement == NULL || (statement->key == NULL) != (handle->statement->key == NULL))
		return NULL;
	caller = switch_to_holder(handle);
	handle->statement = statement;
	shelf_item_hold(&statement->item);
	MemoryContextSwitchTo(caller);
	return statement;
}

KeptPlan *
handle_kept_plan(Handle *handle, Bytes inputs)
{
	if (handle->kept == NULL || !bytes_equal(handle->kept->inputs, inputs) ||
		!statement_is_current(handle->statement))
		return NULL;
	shelf_item_hold(&handle->kept->item);
	return handle->kept;
}

void
handle_keep_plan(Handle *handle, PlannedStmt *plan, LocalTick planned, Bytes inputs)
{
	MemoryContext caller;
	KeptPlan *kept;

	if (handle->times_planned++ == 0 || plan->transientPlan)
		return;
	caller = switch_to_holder(handle);
	shelf_item_hold(&handle->statement->item);
	kept = shelf_item_create(sizeof(KeptPlan));
	MemoryContextSwitchTo(kept->item.context);
	kept->plan = copyObject(plan);
	kept->planned = planned;
	kept->inputs =
		(Bytes){memcpy(palloc(inputs.length), inputs.data, inputs.length), inputs.length};
	MemoryContextSwitchTo(caller);
	handle->kept = kept;
}
