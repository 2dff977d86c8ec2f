#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "definition/relation.h"

char *
relation_query(Oid relation, List *columns)
{
	StringInfoData query;
	ListCell *cell;

	initStringInfo(&query);
	appendStringInfoString(&query, columns == NIL ? "SELECT *" : "SELECT ");
	foreach(cell, columns)
		appendStringInfo(
			&query, "%s%s", foreach_current_index(cell) > 0 ? ", " : "",
			quote_identifier(get_attname(relation, (AttrNumber) lfirst_int(cell), false)));
	appendStringInfo(&query, " FROM %s",
					 quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
												get_rel_name(relation)));
	return query.data;
}

Oid
definition_relation(const Analysis *definition)
{
	List *range_table = definition->parsed.query->rtable;

	return range_table != NIL ? linitial_node(RangeTblEntry, range_table)->relid : InvalidOid;
}

List *
definition_columns(const Analysis *definition, Oid relation)
{
	List *columns = NIL;
	ListCell *cell;

	if (definition->kind != KIND_COLUMNS)
		return NIL;
	foreach(cell, definition->parsed.query->targetList)
	{
		TargetEntry *target = lfirst(cell);

		columns = lappend_int(columns, relation == target->resorigtbl
										   ? target->resorigcol
										   : get_attnum(relation, target->resname));
	}
	return columns;
}
