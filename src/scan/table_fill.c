#include "postgres.h"

#include "access/table.h"
#include "access/xlog.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "definition/relation.h"
#include "scan/range.h"
#include "scan/table_fill.h"
#include "store/progress.h"

static bool
fill_ranges(CachedTable *table, volatile Progress *progress)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr range", ALLOCSET_DEFAULT_SIZES);
	bool is_whole = true;

	progress->pages_done = 0;
	progress->pages_total = table->view.pages;
	for (uint32 number = 0; table->may_fill && number < range_count(&table->view); number++)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		RangeVisit range = range_find(table, number);

		table->may_fill = range_fill(table, &range);
		is_whole &= table->may_fill && range.ngood == range.npages;
		progress->pages_done += range.npages;
		progress->rows += table->may_fill ? range.pin->entry->rows : 0;
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	if (!table->may_fill)
		registry_note_miss(table->view.entry->key.definition, MISS_NO_ROOM);
	return is_whole;
}

static bool
fill_leaf(const Analysis *definition, Oid leaf, volatile Progress *progress)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr table", ALLOCSET_DEFAULT_SIZES));
	Relation relation = table_open(leaf, NoLock);
	CachedTable *table;
	bool is_whole = false;

	if (!RelationIsPermanent(relation) && RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary or unlogged relations during recovery"));
	PushActiveSnapshot(GetTransactionSnapshot());
	table = cached_table_create(relation, GetActiveSnapshot());
	cached_table_open(table, definition->id, definition_columns(definition, leaf), TABLE_REFRESH);
	if (table->view.entry != NULL)
	{
		uint64 generation = cached_table_generation(table->view.entry);

		progress->relation = leaf;
		if (!table->view.is_new)
			store_count_fill(table->view.entry);
		if ((is_whole = fill_ranges(table, progress)))
			table->view.entry->upkeep.done_for = generation + 1;
	}
	PopActiveSnapshot();
	table_close(relation, NoLock);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return is_whole;
}

int64
table_fill(const Analysis *definition)
{
	volatile Progress *progress = progress_begin(definition->name);
	List *leaves = find_all_inheritors(definition_relation(definition), AccessShareLock, NULL);
	bool is_whole = true;
	ListCell *cell;

	foreach(cell, leaves)
	{
		bool is_refused = relation_refusal(lfirst_oid(cell)) != NULL;

		is_whole &= !is_refused;
		if (is_refused || get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
			leaves = foreach_delete_current(leaves, cell);
	}
	progress->tables_total = list_length(leaves);
	foreach(cell, leaves)
	{
		is_whole &= fill_leaf(definition, lfirst_oid(cell), progress);
		progress->tables_done++;
	}
	return is_whole ? progress->rows : -1;
}
