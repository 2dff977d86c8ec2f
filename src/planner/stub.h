/*
 * What the planner hook returns. A plan outlives its snapshot, so it only carries a handle on the
 * matched statement, and ExecutorStart decides what runs.
 *
 * For a whole match it is a stub: a lone CacheScan, with the range table, the dependencies and the
 * columns that the ordinary plan would have. For parts it is the ordinary plan itself, until the
 * statement keeps being served from entries. A stub with that plan's cost then saves making it.
 */
#ifndef CACHEMGR_STUB_H
#define CACHEMGR_STUB_H

#include "planner/statement.h"
#include "scan/cache_scan.h"

/* A plan that executions of a saved statement share. */
typedef struct KeptPlan
{
	ShelfItem item;
	PlannedStmt *plan;
	LocalTick planned;
	Bytes inputs; /* the settings under which its constants were folded */
} KeptPlan;

/* A copy of the plan has a handle of its own. */
typedef struct Handle
{
	ExtensibleNode node;
	Statement *statement;
	List *literals; /* the values of its parameters, if it is a template */
	uint64 shape;	/* see cheap.h */
	int options;
	bool is_stub;
	bool is_generic; /* it was planned without values for its parameters */

	/* Changed by executions. */
	int times_planned;
	bool is_cheap; /* its entries are not worth a look */
	KeptPlan *kept;
	MemoryContext holder; /* of the kept plan, and of a statement that was matched again */
} Handle;

extern void stub_init(void);

/* Each takes over what it is given. `plain` is only for a statement that needs_plain_plan. */
extern PlannedStmt *stub_make(Statement *statement, const Query *query, int options,
							  PlannedStmt *plain);
extern PlannedStmt *attach_handle(PlannedStmt *plain, Statement *statement, int options,
								  bool generic);

/* Only the ordinary plan knows which partitions to lock, and whether parts are worth reading. */
extern bool stub_needs_plain_plan(const Statement *statement);

/*
 * Takes the locks that planning would have: a partition that is locked only after the snapshot is
 * taken may have been reloaded, and look empty. False if the statement went out of date meanwhile.
 */
extern bool stub_lock_partitions(const Statement *statement);

/* A copy of the plan under a CacheScan that reads feed `feed`. */
extern PlannedStmt *stub_over(const PlannedStmt *plan, const Statement *statement, int feed);

static inline Handle *
handle_of(const PlannedStmt *plan)
{
	Node *handle = cache_scan_extra(plan->planTree);

	return (Handle *) (handle || !plan->subplans ? handle
												 : cache_scan_extra(llast(plan->subplans)));
}

/*
 * The handle's statement, matched again if need be; NULL if it no longer matches in the same way.
 */
extern Statement *handle_statement(Handle *handle, const char *text);

/* The kept plan if it was made for these inputs, held by the current memory context; or NULL. */
extern KeptPlan *handle_kept_plan(Handle *handle, Bytes inputs);

/*
 * Keeps a copy, once the handle has shown that it is executed more than once. The plan must be
 * covered by the one that carries the handle, whose relations are locked for each execution.
 */
extern void handle_keep_plan(Handle *handle, PlannedStmt *plan, LocalTick planned, Bytes inputs);

#endif
