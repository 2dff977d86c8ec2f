#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "definition/generalize.h"
#include "definition/parse.h"

#define MAX_PARAMETERS 65535

/* Shows an error's position in the text that it is about. */
static void
point_into_text(void *sql)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(sql);
	}
}

/* The parser would allocate room for every number up to the largest. */
static bool
check_parameter_numbers(Node *node, void *unused)
{
	if (node != NULL && IsA(node, ParamRef) && ((ParamRef *) node)->number > MAX_PARAMETERS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a query can have at most %d parameters", MAX_PARAMETERS));
	return node != NULL && raw_expression_tree_walker(node, check_parameter_numbers, unused);
}

static RawStmt *
only_select(const char *sql)
{
	List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);
	RawStmt *statement;

	if (statements == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("query is empty"));
	if (list_length(statements) > 1)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot cache more than one statement at a time"),
				errdetail("The text has %d statements.", list_length(statements)));
	statement = linitial(statements);
	if (!IsA(statement->stmt, SelectStmt))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("only SELECT can be cached, not %s",
					   GetCommandTagName(CreateCommandTag(statement->stmt))));
	check_parameter_numbers(statement->stmt, NULL);
	return statement;
}

Parsed
parse_select(const char *sql, bool generalize)
{
	ErrorContextCallback context = {error_context_stack, point_into_text, (void *) sql};
	Parsed parsed = {0};

	error_context_stack = &context;
	parsed.query =
		parse_analyze_varparams(only_select(sql), sql, &parsed.types, &parsed.nparameters, NULL);
	error_context_stack = context.previous;

	if (parsed.query->commandType != CMD_SELECT)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("only SELECT can be cached, not SELECT INTO"));
	for (int i = 0; i < parsed.nparameters; i++)
		if (!OidIsValid(parsed.types[i]) || parsed.types[i] == UNKNOWNOID)
			ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
					errmsg("could not determine data type of parameter $%d", i + 1));
	if (generalize)
		generalize_constants(&parsed);
	return parsed;
}

Query *
rewrite_select(Query *query)
{
	return linitial_node(Query, QueryRewrite(copyObject(query)));
}

/* The schemas that the path stands for now. Temporary ones come last, so they shadow nothing. */
static char *
resolved_search_path(void)
{
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	foreach(cell, fetch_search_path(false))
		if (!isTempNamespace(lfirst_oid(cell)))
			appendStringInfo(&path, "%s, ", quote_identifier(get_namespace_name(lfirst_oid(cell))));
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

ArrayType *
parse_settings(void)
{
	static const char *const names[] = {"TimeZone",
										"timezone_abbreviations",
										"DateStyle",
										"IntervalStyle",
										"lc_monetary",
										"xmloption",
										"array_nulls",
										"standard_conforming_strings",
										"transform_null_equals"};
	Datum settings[lengthof(names) + 1];

	for (size_t i = 0; i < lengthof(names); i++)
		settings[i] = CStringGetTextDatum(
			psprintf("%s=%s", names[i], GetConfigOption(names[i], false, false)));
	settings[lengthof(names)] =
		CStringGetTextDatum(psprintf("search_path=%s", resolved_search_path()));
	return construct_array(settings, lengthof(settings), TEXTOID, -1, false, TYPALIGN_INT);
}

static bool
is_in_effect(const char *setting)
{
	const char *value = strchr(setting, '=');
	const char *current =
		value ? GetConfigOption(pnstrdup(setting, value - setting), true, false) : NULL;

	return current != NULL && strcmp(current, value + 1) == 0;
}

/* Setting even the same value can be slow: timezone_abbreviations reads a file each time. */
static void
apply_settings(ArrayType *settings)
{
	ArrayIterator iterator = array_create_iterator(settings, 0, NULL);
	Datum setting;
	bool null;

	while (array_iterate(iterator, &setting, &null))
		if (!null && !is_in_effect(TextDatumGetCString(setting)))
			ProcessGUCArray(construct_array(&setting, 1, TEXTOID, -1, false, TYPALIGN_INT),
							PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE);
}

/* Reading a literal can run a domain's checks, which must not run as the reader. */
OwnerSwitch
become_owner(const Definition *definition, bool with_settings)
{
	Oid owner = definition_owner(definition);
	OwnerSwitch saved;

	if (!OidIsValid(owner))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg(MISSING_OWNER, definition->owner));
	GetUserIdAndSecContext(&saved.user, &saved.security);
	SetUserIdAndSecContext(owner, saved.security | SECURITY_LOCAL_USERID_CHANGE |
									  SECURITY_RESTRICTED_OPERATION);
	saved.nest_level = NewGUCNestLevel();
	if (with_settings)
	{
		apply_settings(definition->settings);
		set_config_option("row_security", "on", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
						  0, false);
	}
	return saved;
}

void
leave_owner(OwnerSwitch saved)
{
	AtEOXact_GUC(false, saved.nest_level);
	SetUserIdAndSecContext(saved.user, saved.security);
}

Parsed
parse_definition(const Definition *definition, bool generalize)
{
	OwnerSwitch saved = become_owner(definition, true);
	Parsed parsed = parse_select(definition->query, generalize);

	leave_owner(saved);
	return parsed;
}

/* A bare $n might not tell its type when it is read again. */
static Node *
cast_parameters(Node *node, void *unused)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN)
		return (Node *) makeRelabelType((Expr *) node, exprType(node), -1, exprCollation(node),
										COERCE_EXPLICIT_CAST);
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, cast_parameters, unused, 0);
	return expression_tree_mutator(node, cast_parameters, unused);
}

char *
deparse_definition(const Definition *definition, Query *query)
{
	OwnerSwitch saved = become_owner(definition, true);
	char *sql;

	set_config_option("extra_float_digits", "1", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
					  0, false);
	sql = pg_get_querydef((Query *) cast_parameters((Node *) query, NULL), false);
	leave_owner(saved);
	return sql + strspn(sql, " ");
}

void
set_parameter(ParamListInfo parameters, int index, const Const *value)
{
	parameters->params[index] = (ParamExternData){value->constvalue, value->constisnull,
												  PARAM_FLAG_CONST, value->consttype};
}

ParamListInfo
parameters_from_text(const Parsed *parsed, ArrayType *texts)
{
	ParamListInfo parameters = makeParamList(parsed->nparameters);
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(texts, TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
	if (count != parsed->nparameters)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("wrong number of parameters: the query has %d, and params has %d",
					   parsed->nparameters, count));
	for (int i = 0; i < count; i++)
	{
		Oid function;
		Oid io_parameter;
		char *value = nulls[i] ? NULL : TextDatumGetCString(values[i]);

		getTypeInputInfo(parsed->types[i], &function, &io_parameter);
		parameters->params[i] =
			(ParamExternData){OidInputFunctionCall(function, value, io_parameter, -1), nulls[i],
							  PARAM_FLAG_CONST, parsed->types[i]};
	}
	return parameters;
}

ParamListInfo
sample_parameters(const Parsed *parsed)
{
	ParamListInfo parameters;

	if (list_length(parsed->samples) != parsed->nparameters)
		return NULL;
	parameters = makeParamList(parsed->nparameters);
	for (int i = 0; i < parsed->nparameters; i++)
		set_parameter(parameters, i, list_nth(parsed->samples, i));
	return parameters;
}
