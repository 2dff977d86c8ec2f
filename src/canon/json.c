/* SQL/JSON expressions and JSON_TABLE, as compat.h describes them. */
#include "postgres.h"

#include "canon/convert.h"
#include "compat.h"

/* Converting a time to another type takes today's date, and any path might do that. */
static void
note_path(Canon *canon, Node *node, const SqlJson *json)
{
	Const *path = (Const *) node;

	canon->exposure.session |= SESSION_TIME_ZONE | SESSION_ZONE_NAMES | SESSION_DATE_STYLE;
	if (IsA(path, Const) && (path->constisnull || !jspIsMutable(DatumGetJsonPathP(path->constvalue),
																json->names, json->values)))
		return;
	canon->exposure.varies = true;
	if (!canon->in_input)
		refuse(canon, "it follows a JSON path that is not a constant, or that converts times");
}

static Term *
add_description(Canon *canon, Term *term, const SqlJson *json, Scope *scope)
{
	ListCell *cell;

	if (json->prints)
		canon->exposure.prints = canon->exposure.prints_json = true;
	foreach(cell, json->paths)
		note_path(canon, lfirst(cell), json);
	term_add(term, term_oids(canon, json->options));
	term_add(term, term_names(canon, json->names));
	term_add(term, convert_list(canon, json->values, scope));
	return term_add(term, convert_list(canon, json->operands, scope));
}

Term *
convert_sql_json(Canon *canon, Node *node, Scope *scope)
{
	SqlJson json = {0};
	Term *term;

	if (!describe_sql_json(node, &json))
		return refuse(canon, "it has an expression of unknown kind %d", (int) nodeTag(node));
	term = TERM(canon, nodeTag(node), exprType(node), exprTypmod(node));
	if (json.paths != NIL)
		note_parsing(canon, exprType(node));
	return convert_each(canon, add_description(canon, term, &json, scope), json.paths, scope);
}

void
add_json_table(Canon *canon, Term *term, TableFunc *table, Scope *scope)
{
	SqlJson json = {0};

	if (describe_json_table(table, &json))
		term_add(add_description(canon, term, &json, scope),
				 term_text(canon, nodeToString(json.plan)));
}
