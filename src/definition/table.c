#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/indexing.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "definition/role.h"
#include "definition/table.h"

enum
{
	COLUMN_ID,
	COLUMN_NAME,
	COLUMN_QUERY,
	COLUMN_OWNER,
	COLUMN_SETTINGS,
	COLUMN_GENERALIZE,
	COLUMN_KIND,
	COLUMN_MAX_STALENESS,
	COLUMN_FOR_ROLE,
	COLUMN_STORAGE,
	COLUMN_BY_NAME,
	COLUMN_LAZY,
	COLUMN_COUNT
};

/* Until ALTER EXTENSION UPDATE, the table ends here. */
#define COLUMN_COUNT_1_0 COLUMN_KIND

static const char *const kind_names[] = {[KIND_QUERY] = "query",
										 [KIND_VIEW] = "view",
										 [KIND_TABLE] = "table",
										 [KIND_COLUMNS] = "columns"};

const char *const storage_names[] = {[STORAGE_MEMORY] = "memory",
									 [STORAGE_MEMORY_AND_DISK] = "memory_and_disk",
									 [STORAGE_DISK] = "disk"};

static Oid
relation_of_extension(const char *name)
{
	Oid schema = extension_schema(get_extension_oid("cachemgr", true));

	return OidIsValid(schema) ? get_relname_relid(name, schema) : InvalidOid;
}

Oid
definitions_relation(void)
{
	return relation_of_extension(DEFINITIONS_TABLE);
}

static Relation
open_table(LOCKMODE lock)
{
	Oid relation = definitions_relation();
	Relation table = OidIsValid(relation) ? try_table_open(relation, lock) : NULL;

	if (table != NULL && RelationGetNumberOfAttributes(table) != COLUMN_COUNT &&
		RelationGetNumberOfAttributes(table) != COLUMN_COUNT_1_0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" does not have the columns that cachemgr gave it",
					   DEFINITIONS_TABLE));
	return table;
}

static int
number_of_name(Datum value, bool null, const char *const *names, int count)
{
	while (--count > 0 && (null || strcmp(TextDatumGetCString(value), names[count]) != 0))
		continue;
	return count;
}

/* As they are before version 1.2. */
static bool
roles_are_text(Relation table)
{
	return TupleDescAttr(RelationGetDescr(table), COLUMN_OWNER)->atttypid == TEXTOID;
}

static char *
read_role(Datum value, Relation table)
{
	return roles_are_text(table) ? TextDatumGetCString(value) : role_name(value);
}

static Datum
write_role(const char *name, Relation table)
{
	return roles_are_text(table) ? CStringGetTextDatum(name) : role_from_name(name);
}

static Definition *
from_row(HeapTuple row, Relation table)
{
	Definition *definition = palloc(sizeof(Definition));
	Datum values[COLUMN_COUNT] = {0};
	bool nulls[COLUMN_COUNT];

	memset(nulls, true, sizeof(nulls));
	heap_deform_tuple(row, RelationGetDescr(table), values, nulls);
	*definition = (Definition){
		.id = DatumGetInt64(values[COLUMN_ID]),
		.name = TextDatumGetCString(values[COLUMN_NAME]),
		.query = TextDatumGetCString(values[COLUMN_QUERY]),
		.owner = read_role(values[COLUMN_OWNER], table),
		.settings = DatumGetArrayTypePCopy(values[COLUMN_SETTINGS]),
		.generalize = DatumGetBool(values[COLUMN_GENERALIZE]),
		.kind = number_of_name(values[COLUMN_KIND], nulls[COLUMN_KIND], kind_names,
							   lengthof(kind_names)),
		.storage = number_of_name(values[COLUMN_STORAGE], nulls[COLUMN_STORAGE], storage_names,
								  STORAGE_COUNT),
		.by_name = DatumGetBool(values[COLUMN_BY_NAME]),
		.lazy = DatumGetBool(values[COLUMN_LAZY]),
		.row = row->t_self,
	};
	if (!nulls[COLUMN_MAX_STALENESS] && !nulls[COLUMN_FOR_ROLE])
	{
		definition->max_staleness =
			(Interval *) datumCopy(values[COLUMN_MAX_STALENESS], false, sizeof(Interval));
		definition->for_role = read_role(values[COLUMN_FOR_ROLE], table);
	}
	return definition;
}

static HeapTuple
to_row(const Definition *definition, Relation table)
{
	bool is_exact = definition->for_role == NULL;
	bool nulls[COLUMN_COUNT] = {[COLUMN_MAX_STALENESS] = is_exact, [COLUMN_FOR_ROLE] = is_exact};
	Datum values[COLUMN_COUNT] = {
		[COLUMN_ID] = Int64GetDatum(definition->id),
		[COLUMN_NAME] = CStringGetTextDatum(definition->name),
		[COLUMN_QUERY] = CStringGetTextDatum(definition->query),
		[COLUMN_OWNER] = write_role(definition->owner, table),
		[COLUMN_SETTINGS] = PointerGetDatum(definition->settings),
		[COLUMN_GENERALIZE] = BoolGetDatum(definition->generalize),
		[COLUMN_KIND] = CStringGetTextDatum(kind_names[definition->kind]),
		[COLUMN_MAX_STALENESS] = PointerGetDatum(definition->max_staleness),
		[COLUMN_FOR_ROLE] = is_exact ? 0 : write_role(definition->for_role, table),
		[COLUMN_STORAGE] = CStringGetTextDatum(storage_names[definition->storage]),
		[COLUMN_BY_NAME] = BoolGetDatum(definition->by_name),
		[COLUMN_LAZY] = BoolGetDatum(definition->lazy),
	};

	return heap_form_tuple(RelationGetDescr(table), values, nulls);
}

/* Collects whole rows, or only their ids. An index is named with its key. */
static List *
scan_table(const char *index, ScanKey key, Snapshot snapshot, Hashes *ids)
{
	Relation table = open_table(AccessShareLock);
	Oid index_oid = index ? relation_of_extension(index) : InvalidOid;
	List *definitions = NIL;
	SysScanDesc scan;
	HeapTuple row;

	if (table == NULL)
		return NIL;
	scan = systable_beginscan(table, index_oid, OidIsValid(index_oid), snapshot, key ? 1 : 0, key);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
	{
		bool null;

		if (ids != NULL)
			hashes_add(ids, heap_getattr(row, COLUMN_ID + 1, RelationGetDescr(table), &null));
		else
			definitions = lappend(definitions, from_row(row, table));
		if (key != NULL)
			break;
	}
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return definitions;
}

static Definition *
first_of(List *definitions)
{
	return definitions ? linitial(definitions) : NULL;
}

Definition *
definition_by_id(DefinitionId id)
{
	ScanKeyData key;

	ScanKeyInit(&key, COLUMN_ID + 1, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(id));
	return first_of(scan_table(DEFINITIONS_TABLE "_pkey", &key, SnapshotSelf, NULL));
}

static Definition *
by_name(const char *name, Snapshot snapshot)
{
	ScanKeyData key;

	ScanKeyInit(&key, COLUMN_NAME + 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(name));
	return first_of(scan_table(DEFINITIONS_TABLE "_name_key", &key, snapshot, NULL));
}

Definition *
definition_by_name(const char *name)
{
	return by_name(name, SnapshotSelf);
}

Definition *
definition_by_name_when_settled(const char *name)
{
	for (;;)
	{
		SnapshotData dirty = {0};
		Definition *definition;
		TransactionId writer;

		InitDirtySnapshot(dirty);
		definition = by_name(name, &dirty);
		writer = TransactionIdIsValid(dirty.xmin) ? dirty.xmin : dirty.xmax;
		if (definition == NULL || !TransactionIdIsValid(writer))
			return definition;
		XactLockTableWait(writer, NULL, NULL, XLTW_None);
	}
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((Definition *) lfirst(a))->name, ((Definition *) lfirst(b))->name);
}

List *
definitions_all(void)
{
	List *definitions = scan_table(NULL, NULL, SnapshotSelf, NULL);

	list_sort(definitions, compare_names);
	return definitions;
}

List *
definitions_by_ids(Hashes ids)
{
	List *definitions = NIL;

	for (int i = 0; i < ids.count; i++)
	{
		Definition *definition = definition_by_id((DefinitionId) ids.items[i]);

		if (definition != NULL)
			definitions = lappend(definitions, definition);
	}
	list_sort(definitions, compare_names);
	return definitions;
}

Hashes
definition_ids(void)
{
	Hashes ids = {0};

	scan_table(NULL, NULL, SnapshotSelf, &ids);
	hashes_sort(&ids);
	return ids;
}

static void
finish_change(Relation table)
{
	table_close(table, NoLock);
	validity_signal_definitions();
	CommandCounterIncrement();
}

void
definition_insert(Definition *definition)
{
	Relation table = open_table(RowExclusiveLock);

	CatalogTupleInsert(table, to_row(definition, table));
	finish_change(table);
}

static bool
delete_row(Relation table, const Definition *definition, bool wait)
{
	ItemPointerData row = definition->row;
	TM_FailureData failure;

	return table_tuple_delete(table, &row, GetCurrentCommandId(true), NULL, InvalidSnapshot, wait,
							  &failure, false) == TM_Ok;
}

bool
definition_delete(const Definition *definition, bool wait)
{
	Relation table = open_table(RowExclusiveLock);
	bool deleted = table != NULL && delete_row(table, definition, wait);

	if (table != NULL)
		finish_change(table);
	return deleted;
}

bool
definition_update(Definition *definition)
{
	if (!definition_delete(definition, false))
		return false;
	definition_insert(definition);
	return true;
}

bool
definitions_changed_here(void)
{
	Dependencies table = {0};

	depend_on_rows(&table, definitions_relation());
	return validity_own_change(&table);
}

Oid
definition_owner(const Definition *definition)
{
	return get_role_oid(definition->owner, true);
}

void
require_stale_role(const Definition *definition)
{
	if (!member_can_set_role(definition_owner(definition),
							 get_role_oid(definition->for_role, false)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"%s\" must be able to SET ROLE \"%s\" to give it stale results",
					   definition->owner, definition->for_role));
}
