#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "planner/compute.h"
#include "planner/visit.h"
#include "scan/table_fill.h"

void
require_privileges(const Analysis *query)
{
	ListCell *cell;

	foreach(cell, query->range_table)
		relation_entry_require(lfirst(cell));
	foreach(cell, query->canon->functions)
	{
		AclResult result = function_aclcheck(lfirst_oid(cell), GetUserId());

		if (result != ACLCHECK_OK)
			aclcheck_error(result, OBJECT_FUNCTION, get_func_name(lfirst_oid(cell)));
	}
}

Visit *
visit_begin(const Definition *definition, bool in_background)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr refresh", ALLOCSET_DEFAULT_SIZES));
	Visit *visit = palloc(sizeof(Visit));
	Definition acting = *definition;

	/* Only that role can fill what only it may read. */
	if (definition->for_role != NULL)
	{
		require_stale_role(definition);
		acting.owner = definition->for_role;
	}
	*visit =
		(Visit){definition, .switched = in_background || definition_owner(&acting) != GetUserId(),
				.caller = caller};
	if (visit->switched)
		visit->saved = become_owner(&acting, in_background);
	visit->match.definition = analyse_definition(definition);
	if (visit->match.definition->canon->refusal != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cached query \"%s\" is broken: %s", definition->name,
					   visit->match.definition->canon->refusal));
	require_privileges(visit->match.definition);

	/* After the locks, and new for each definition if the isolation level allows. */
	PushCopiedSnapshot(GetTransactionSnapshot());
	visit->snapshot = GetActiveSnapshot();
	return visit;
}

void
visit_end(Visit *visit)
{
	PopActiveSnapshot();
	if (visit->switched)
		leave_owner(visit->saved);
	MemoryContextDelete(MemoryContextSwitchTo(visit->caller));
}

Lookup *
visit_lookup(Visit *visit, ParamListInfo parameters)
{
	Lookup *lookup = lookup_make(&visit->match, visit->match.definition->key, parameters);

	return lookup_evaluate(lookup) ? lookup : NULL;
}

int64
visit_fill(Visit *visit, ParamListInfo parameters)
{
	Lookup *lookup =
		session_bypass(visit->snapshot) == OUTCOME_UNKNOWN ? visit_lookup(visit, parameters) : NULL;

	return lookup ? compute_entry(lookup, visit->snapshot, STANDING_PROVEN) : -1;
}

void
fill_definition(const Definition *definition, bool in_background)
{
	Visit *visit = visit_begin(definition, in_background);
	ParamListInfo parameters = sample_parameters(&visit->match.definition->parsed);

	if (is_table_kind(definition->kind))
		table_fill(visit->match.definition);
	else if (parameters != NULL)
		visit_fill(visit, parameters);
	visit_end(visit);
}
