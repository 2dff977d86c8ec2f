#include "postgres.h"

#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/dbcommands.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "canon/probes.h"
#include "common/guard.h"
#include "compat.h"
#include "definition/ddl.h"
#include "definition/index.h"
#include "definition/mentions.h"
#include "definition/relation.h"
#include "store/automatic.h"
#include "store/store.h"

typedef struct Renamed
{
	List *relations; /* NIL if it is neither a relation nor a column */
	const char *column;
	const char *new_column;
	List *definitions;
	struct Meaning *current;
} Renamed;

/* A definition, and what its text meant before the statement. */
typedef struct Meaning
{
	Definition *definition;
	Analysis *analysis; /* NULL if one of its relations was locked */
	bool has_mentions;	/* they are known, even if there are none */
	List *mentions;
} Meaning;

struct PendingDdl
{
	Node *statement;
	List *meanings;
	Oid dropped_database;
};

/* The text as it is stored, with its constants. */
static Analysis *
analyse_as_written(const Definition *definition)
{
	Definition literal = *definition;
	OwnerSwitch saved = become_owner(definition, false);
	Analysis *analysis;

	literal.generalize = false;
	analysis = analyse_definition(&literal);
	leave_owner(saved);
	return analysis;
}

static void
read_meaning(void *argument)
{
	Meaning *meaning = argument;

	meaning->analysis = analyse_as_written(meaning->definition);
}

static void
find_mentions(void *argument)
{
	Renamed *renamed = argument;

	renamed->current->mentions = mentions_find(renamed->current->definition, renamed->relations,
											   renamed->column, renamed->new_column);
}

/*
 * The statement is about to wait for these locks anyway. Waiting first lets it see what their
 * holder has done, and read definitions that name the relation.
 */
static List *
lock_renamed(RangeVar *name, bool with_children)
{
	Oid relation = RangeVarGetRelid(name, NoLock, true);

	if (!OidIsValid(relation) || !owns_relation(relation, GetUserId()))
		return NIL;
	relation = RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
										RangeVarCallbackOwnsRelation, NULL);
	if (!OidIsValid(relation))
		return NIL;
	return with_children ? find_all_inheritors(relation, AccessExclusiveLock, NULL)
						 : list_make1_oid(relation);
}

static bool
is_relation_or_column(ObjectType type)
{
	return type == OBJECT_TABLE || type == OBJECT_VIEW || type == OBJECT_MATVIEW ||
		   type == OBJECT_FOREIGN_TABLE || type == OBJECT_COLUMN;
}

static bool
can_be_named_in_a_query(ObjectType type)
{
	switch (type)
	{
		case OBJECT_AGGREGATE:
		case OBJECT_ATTRIBUTE:
		case OBJECT_COLLATION:
		case OBJECT_DOMAIN:
		case OBJECT_EXTENSION:
		case OBJECT_FUNCTION:
		case OBJECT_OPERATOR:
		case OBJECT_ROUTINE:
		case OBJECT_SCHEMA:
		case OBJECT_TSCONFIGURATION:
		case OBJECT_TSDICTIONARY:
		case OBJECT_TYPE:
			return true;
		default:
			return is_relation_or_column(type);
	}
}

static void
find_affected(void *argument)
{
	Renamed *renamed = argument;

	renamed->definitions =
		renamed->relations != NIL ? index_mentioning(renamed->relations) : definitions_all();
}

static List *
meanings_before(ObjectType type, RangeVar *relation, const RenameStmt *rename)
{
	Renamed renamed = {0};
	List *meanings = NIL;
	ListCell *cell;

	if (!can_be_named_in_a_query(type) || XactReadOnly || !OidIsValid(definitions_relation()))
		return NIL;
	if (type == OBJECT_COLUMN && rename != NULL)
		renamed = (Renamed){.column = rename->subname, .new_column = rename->newname};
	if (is_relation_or_column(type))
	{
		/* A column is renamed in the children too. */
		renamed.relations = lock_renamed(relation, type == OBJECT_COLUMN && relation->inh);
		if (renamed.relations == NIL)
			return NIL;
	}
	index_update(IF_BEHIND);
	guard_run(find_affected, &renamed, GUARD_NO_CACHE);
	foreach(cell, renamed.definitions)
	{
		Meaning *meaning = renamed.current = palloc0(sizeof(Meaning));
		ErrorData *error;

		meaning->definition = lfirst(cell);
		if (meaning->definition->by_name)
			continue;
		error = guard_run(read_meaning, meaning, GUARD_RELEASE_LOCKS);
		if (error != NULL && !guard_was_blocked(error))
			continue;
		meaning->has_mentions = renamed.relations != NIL &&
								guard_run(find_mentions, &renamed, GUARD_RELEASE_LOCKS) == NULL;
		meanings = lappend(meanings, meaning);
	}
	return meanings;
}

/* Nothing records which types a function's body uses. */
static bool
changes_what_code_means(Node *statement)
{
	return IsA(statement, AlterDomainStmt) ||
		   (IsA(statement, AlterTableStmt) &&
			((AlterTableStmt *) statement)->objtype == OBJECT_TYPE) ||
		   (IsA(statement, RenameStmt) &&
			(((RenameStmt *) statement)->renameType == OBJECT_ATTRIBUTE ||
			 ((RenameStmt *) statement)->renameType == OBJECT_TYPE));
}

PendingDdl *
ddl_before(Node *statement)
{
	PendingDdl pending = {statement};

	if (IsA(statement, DropdbStmt))
		pending.dropped_database = get_database_oid(((DropdbStmt *) statement)->dbname, true);
	else if (IsBinaryUpgrade || IsInParallelMode() || RecoveryInProgress())
		return NULL;
	else if (IsA(statement, RenameStmt))
		pending.meanings =
			meanings_before(((RenameStmt *) statement)->renameType,
							((RenameStmt *) statement)->relation, (RenameStmt *) statement);
	else if (IsA(statement, AlterObjectSchemaStmt))
		pending.meanings = meanings_before(((AlterObjectSchemaStmt *) statement)->objectType,
										   ((AlterObjectSchemaStmt *) statement)->relation, NULL);
	else if (IsA(statement, AlterEnumStmt) && ((AlterEnumStmt *) statement)->oldVal != NULL)
		pending.meanings = meanings_before(OBJECT_TYPE, NULL, NULL);
	else if (!changes_what_code_means(statement))
	{
		/* A drop finds its definitions through the index, before they stop analysing. */
		if (IsA(statement, DropStmt) || IsA(statement, DropOwnedStmt))
			index_update(IF_BEHIND);
		return NULL;
	}
	return memcpy(palloc(sizeof(pending)), &pending, sizeof(pending));
}

static bool
means_the_same(const Analysis *before, const Analysis *after)
{
	if (after == NULL || !is_table_kind(before->kind))
		return after != NULL && probe_exact(before->canon->root) == probe_exact(after->canon->root);
	return definition_relation(before) == definition_relation(after) &&
		   equal(definition_columns(before, definition_relation(before)),
				 definition_columns(after, definition_relation(after)));
}

static void
write_anew(void *argument)
{
	Meaning *meaning = argument;
	Oid relation = definition_relation(meaning->analysis);

	meaning->definition->query =
		is_table_kind(meaning->definition->kind)
			? relation_query(relation, definition_columns(meaning->analysis, relation))
			: deparse_definition(meaning->definition, meaning->analysis->parsed.query);
}

static void
write_with_aliases(void *argument)
{
	Meaning *meaning = argument;

	meaning->definition->query = mentions_rewrite(meaning->definition, meaning->mentions);
}

static void
save(void *definition)
{
	if (!definition_update(definition))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("another transaction is changing the definition"));
}

static bool
is_saved(Definition *definition)
{
	return guard_run(save, definition, GUARD_KEEP_LOCKS) == NULL;
}

/* The user's own text is kept for as long as it means what it did. False if a lock was in the way.
 */
static bool
follow_rename(Meaning *before)
{
	if (before->analysis != NULL)
	{
		Meaning after = {before->definition};
		ErrorData *error;

		guard_run(read_meaning, &after, GUARD_RELEASE_LOCKS);
		if (means_the_same(before->analysis, after.analysis))
			return true;
		error = guard_run(write_anew, before, GUARD_RELEASE_LOCKS);
		if (!guard_was_blocked(error))
			return error != NULL || is_saved(before->definition);
	}
	if (!before->has_mentions || before->mentions == NIL)
		return before->has_mentions;
	return guard_run(write_with_aliases, before, GUARD_RELEASE_LOCKS) == NULL &&
		   is_saved(before->definition);
}

static void
report_left_behind(const Definition *definition)
{
	ereport(NOTICE, errmsg("cached query \"%s\" cannot follow this change", definition->name),
			errdetail("Another transaction has locked it, or a relation that it reads."),
			errhint("If it shows as broken, define it again with replace => true."));
}

/* A stored role may show its new name already. */
static bool
follow_role(char **role, const RenameStmt *rename)
{
	if (*role != NULL && strcmp(*role, rename->subname) == 0)
		*role = rename->newname;
	return *role != NULL && strcmp(*role, rename->newname) == 0;
}

/* For rows that have only a name, and for the name that remains if the role is dropped. */
static void
follow_role_rename(void *rename)
{
	ListCell *cell;

	foreach(cell, definitions_all())
	{
		Definition *definition = lfirst(cell);
		bool is_owner = follow_role(&definition->owner, rename);

		if (follow_role(&definition->for_role, rename) || is_owner)
			definition_update(definition);
	}
}

void
ddl_after(PendingDdl *pending)
{
	ListCell *cell;

	/* Its OID may be used again. */
	if (IsA(pending->statement, DropdbStmt))
	{
		if (OidIsValid(pending->dropped_database))
			store_forget_database(pending->dropped_database);
		return;
	}

	if (changes_what_code_means(pending->statement))
		validity_signal_code();
	CommandCounterIncrement();
	if (IsA(pending->statement, RenameStmt) &&
		((RenameStmt *) pending->statement)->renameType == OBJECT_ROLE)
		guard_run(follow_role_rename, pending->statement, GUARD_KEEP_LOCKS);
	foreach(cell, pending->meanings)
		if (!follow_rename(lfirst(cell)))
			report_left_behind(((Meaning *) lfirst(cell))->definition);
}

void
ddl_relation_dropped(Oid relation)
{
	char *name = get_rel_name(relation);
	ListCell *cell;

	if (get_rel_persistence(relation) == RELPERSISTENCE_TEMP || IsBinaryUpgrade)
		return;
	if (relation == definitions_relation())
	{
		validity_signal_definitions();
		store_remove(MyDatabaseId, NULL, PG_UINT64_MAX);
		automatic_forget_database(MyDatabaseId);
		return;
	}
	foreach(cell, index_naming(relation))
	{
		Definition *definition = lfirst(cell);

		if (!definition->by_name && index_remove(definition, false))
			ereport(NOTICE,
					errmsg("drop of \"%s\" removes cached %s \"%s\"", name,
						   definition->kind == KIND_QUERY ? "query" : "table", definition->name));
	}
}
