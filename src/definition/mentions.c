#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type.h"
#include "common/keywords.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "parser/scanner.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "definition/mentions.h"
#include "definition/parse.h"

/* A relation's name in the text, with its alias if it has one. */
typedef struct Mention
{
	Oid relation;
	int start;
	int end;
	char *alias;
	List *columns; /* of the alias, as Strings */
} Mention;

typedef struct Names
{
	List *relations; /* RangeVars */
	List *ctes;		 /* Strings */
} Names;

static bool
collect_names(Node *node, Names *names)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeVar))
		names->relations = lappend(names->relations, node);
	else if (IsA(node, CommonTableExpr))
		names->ctes = lappend(names->ctes, makeString(((CommonTableExpr *) node)->ctename));
	/* A schema in a column's name, a type, or a function's rows would go past the alias. */
	else if ((IsA(node, ColumnRef) && list_length(((ColumnRef *) node)->fields) > 2) ||
			 IsA(node, RangeFunction) ||
			 (IsA(node, TypeName) &&
			  get_typtype(LookupTypeNameOid(NULL, (TypeName *) node, true)) == TYPTYPE_COMPOSITE))
		elog(ERROR, "the text may name the relation in another way");
	return raw_expression_tree_walker(node, collect_names, names);
}

/* Where the token after the name and its alias starts. */
static int
end_of(const char *text, const RangeVar *name)
{
	int as = ScanKeywordTokens[ScanKeywordLookup("as", &ScanKeywords)];
	int tokens = name->catalogname ? 5 : name->schemaname ? 3 : 1;
	core_yy_extra_type extra;
	core_yyscan_t scanner =
		scanner_init(text + name->location, &extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	int location = 0;
	int token;

	if (name->alias != NULL)
		tokens += name->alias->colnames ? 2 * list_length(name->alias->colnames) + 2 : 1;
	while ((token = core_yylex(&value, &location, scanner)) != 0 && tokens > 0)
		tokens -= token != as;
	scanner_finish(scanner);
	return token != 0 ? name->location + location : (int) strlen(text);
}

/* An alias names columns by their place, so it needs all of those up to this one. */
static List *
columns_through(Oid relation, const char *column, List *aliases)
{
	AttrNumber last = get_attnum(relation, column);
	int place = 0;

	for (AttrNumber number = 1; number <= last; number++)
	{
		HeapTuple row = SearchSysCacheCopyAttNum(relation, number);

		if (HeapTupleIsValid(row) && place++ >= list_length(aliases))
			aliases = lappend(aliases,
							  makeString(NameStr(((Form_pg_attribute) GETSTRUCT(row))->attname)));
	}
	return aliases;
}

static bool
may_use_column(const char *text, const char *column)
{
	char *lower = asc_tolower(text, strlen(text));

	return strstr(lower, asc_tolower(column, strlen(column))) || strstr(lower, "natural");
}

static int
compare_starts(const ListCell *a, const ListCell *b)
{
	return ((Mention *) lfirst(a))->start - ((Mention *) lfirst(b))->start;
}

List *
mentions_find(const Definition *definition, List *relations, const char *column,
			  const char *new_column)
{
	OwnerSwitch saved;
	Names names = {0};
	List *mentions = NIL;
	ListCell *cell;

	if (column != NULL && !may_use_column(definition->query, column) &&
		!may_use_column(definition->query, new_column))
		return NIL;
	saved = become_owner(definition, true);
	foreach(cell, raw_parser(definition->query, RAW_PARSE_DEFAULT))
		collect_names(lfirst_node(RawStmt, cell)->stmt, &names);
	foreach(cell, names.relations)
	{
		RangeVar *name = lfirst(cell);
		Oid relation = RangeVarGetRelid(name, NoLock, true);
		Mention *mention;

		if (!list_member_oid(relations, relation))
			continue;
		if (name->schemaname == NULL && list_member(names.ctes, makeString(name->relname)))
			elog(ERROR, "\"%s\" may be a WITH query", name->relname);
		mention = palloc(sizeof(Mention));
		*mention = (Mention){relation, name->location, end_of(definition->query, name),
							 name->alias ? name->alias->aliasname : name->relname,
							 name->alias ? name->alias->colnames : NIL};
		if (column != NULL)
			mention->columns = columns_through(relation, column, mention->columns);
		mentions = lappend(mentions, mention);
	}
	leave_owner(saved);
	list_sort(mentions, compare_starts);
	return mentions;
}

static void
append_mention(StringInfo text, const Mention *mention)
{
	ListCell *cell;

	appendStringInfo(
		text, " %s %s",
		quote_qualified_identifier(get_namespace_name(get_rel_namespace(mention->relation)),
								   get_rel_name(mention->relation)),
		quote_identifier(mention->alias));
	foreach(cell, mention->columns)
		appendStringInfo(text, "%s%s", foreach_current_index(cell) == 0 ? "(" : ", ",
						 quote_identifier(strVal(lfirst(cell))));
	appendStringInfoString(text, mention->columns != NIL ? ") " : " ");
}

char *
mentions_rewrite(const Definition *definition, List *mentions)
{
	OwnerSwitch saved = become_owner(definition, true);
	StringInfoData text;
	int copied = 0;
	ListCell *cell;

	initStringInfo(&text);
	foreach(cell, mentions)
	{
		Mention *mention = lfirst(cell);

		appendBinaryStringInfo(&text, definition->query + copied, mention->start - copied);
		append_mention(&text, mention);
		copied = mention->end;
	}
	appendStringInfoString(&text, definition->query + copied);

	/* TABLE takes no alias, for one. */
	raw_parser(text.data, RAW_PARSE_DEFAULT);
	leave_owner(saved);
	return text.data;
}
