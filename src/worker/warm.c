/* Filling eager definitions again after a restart. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "utils/memutils.h"

#include "definition/index.h"
#include "planner/visit.h"
#include "worker/worker.h"

List *
warm_databases(void)
{
	MemoryContext caller = CurrentMemoryContext;
	List *databases = NIL;
	Relation catalog;
	TableScanDesc scan;
	HeapTuple row;

	StartTransactionCommand();
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(catalog, 0, NULL);
	while (HeapTupleIsValid(row = heap_getnext(scan, ForwardScanDirection)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(row);
		MemoryContext transaction = MemoryContextSwitchTo(caller);

		if (database->datallowconn && !database->datistemplate &&
			!database_is_invalid_form(database))
			databases = lappend_oid(databases, database->oid);
		MemoryContextSwitchTo(transaction);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return databases;
}

static void
list_definitions(void *ids)
{
	*(Hashes *) ids = definition_ids();
}

static void
warm_definition(void *id)
{
	Definition *definition = definition_by_id(*(DefinitionId *) id);
	DefinitionStatus status;

	/* Unless a reader, or a worker that had to make way, was first. */
	if (definition != NULL && !definition->lazy && registry_status(definition->id, &status) &&
		status.last_fill == 0)
		fill_definition(definition, true);
}

static void
update_index(void *unused)
{
	index_update(IF_BEHIND);
}

bool
warm_database(void)
{
	Hashes ids = {0};

	worker_transaction(list_definitions, &ids);
	worker_transaction(update_index, NULL);
	for (int i = 0; i < ids.count; i++)
	{
		MemoryContext scratch =
			AllocSetContextCreate(CurrentMemoryContext, "cachemgr warming", ALLOCSET_DEFAULT_SIZES);
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		if (!worker_is_held_off())
			worker_transaction(warm_definition, &ids.items[i]);
		MemoryContextSwitchTo(caller);
		MemoryContextDelete(scratch);
	}
	return !worker_is_held_off();
}
