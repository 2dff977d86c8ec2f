/* Which relations a result can be tracked through, and what reading one makes it depend on. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "canon/convert.h"
#include "compat.h"

const char *
relation_refusal(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Form_pg_class class;
	const char *kind = NULL;
	const char *refusal;

	/* A partition that nobody here has locked may just have been dropped. */
	if (!HeapTupleIsValid(tuple))
		return NULL;
	class = (Form_pg_class) GETSTRUCT(tuple);
	if (relation < FirstNormalObjectId || class->relkind == RELKIND_TOASTVALUE)
		kind = "system catalog";
	else if (class->relpersistence == RELPERSISTENCE_TEMP)
		kind = "temporary table";
	else if (class->relkind == RELKIND_SEQUENCE)
		kind = "sequence";
	else if (class->relkind == RELKIND_FOREIGN_TABLE)
		kind = "foreign table";
	else if (class->relkind != RELKIND_PARTITIONED_TABLE && class->relam != HEAP_TABLE_AM_OID)
		kind = "non-heap table";
	refusal = kind ? psprintf("it reads %s \"%s\"", kind, NameStr(class->relname)) : NULL;
	ReleaseSysCache(tuple);
	return refusal;
}

const char *
relation_refusal_unless_foreign(Oid relation, const char **untracked)
{
	const char *refusal = relation_refusal(relation);

	if (refusal == NULL || get_rel_relkind(relation) != RELKIND_FOREIGN_TABLE)
		return refusal;
	*untracked = *untracked != NULL ? *untracked : refusal;
	return NULL;
}

bool
has_inheritance_children(const RangeTblEntry *rte)
{
	return rte->rtekind == RTE_RELATION && rte->inh && rte->relkind == RELKIND_RELATION &&
		   has_subclass(rte->relid);
}

/*
 * Partitions are checked when a plan reads them. Other children are checked now as well: one may
 * be a temporary table, whose rows belong in this session's result and in nobody else's.
 */
const char *
family_refusal(Canon *canon, const RangeTblEntry *rte)
{
	const char *refusal = relation_refusal_unless_foreign(rte->relid, &canon->untracked);
	List *family = refusal == NULL && has_inheritance_children(rte)
					   ? find_all_inheritors(rte->relid, NoLock, NULL)
					   : NIL;

	for (int i = 0; refusal == NULL && i < list_length(family); i++)
		refusal = relation_refusal_unless_foreign(list_nth_oid(family, i), &canon->untracked);
	/* Any of them may get such a child later. */
	canon->row_types = list_concat(canon->row_types, family);
	return refusal;
}

static bool
note_virtual_call(Oid function, void *canon)
{
	note_call(canon, function, InvalidOid, false);
	return false;
}

static bool
note_virtual_calls(Node *node, Canon *canon)
{
	return node != NULL && (check_functions_in_node(node, note_virtual_call, canon) ||
							expression_tree_walker(node, note_virtual_calls, canon));
}

/* They are computed as they are read, by built-in code, some of which reads settings. */
void
note_virtual_columns(Canon *canon, Oid relation)
{
	Relation table = HAS_VIRTUAL_COLUMNS ? RelationIdGetRelation(relation) : NULL;

	if (table == NULL)
		return;
	for (int number = 1; number <= RelationGetNumberOfAttributes(table); number++)
	{
		Node *expression = virtual_column_expression(table, number);

		if (expression != NULL)
			canon->exposure.session |= SESSION_ALL_SETTINGS;
		note_virtual_calls(expression, canon);
	}
	RelationClose(table);
}
