/*
 * What calling a function on a row makes a result depend on. A built-in STABLE function is
 * refused unless it is listed here, and IMMUTABLE ones that do read something are listed too.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "canon/convert.h"
#include "canon/input.h"
#include "compat.h"

typedef enum Reads
{
	READS_UNKNOWN,
	READS_NOTHING,
	READS_TIME_ZONE,
	READS_ZONE_NAMES,
	READS_FORMATS, /* to_char and its inverses */
	READS_LOCALE,
	READS_QUOTING,
	READS_ENCODING,
	READS_XML_SETTINGS,
	READS_ENUM,
	READS_TEXT_SEARCH,
	READS_CONVERSIONS,
	READS_SESSION, /* fine in an input, and harmless there */
	PRINTS,
	PRINTS_JSON,
	PARSES_JSON
} Reads;

typedef struct Known
{
	const char *name;
	Reads reads;
	bool even_if_immutable;
} Known;

/* In strcmp order. */
static const Known known_functions[] = {
	{"age", READS_TIME_ZONE},
	{"anytextcat", PRINTS},
	{"array_to_json", PRINTS_JSON},
	{"array_to_string", PRINTS},
	{"concat", PRINTS},
	{"concat_ws", PRINTS},
	{"convert", READS_CONVERSIONS},
	{"convert_from", READS_CONVERSIONS},
	{"convert_to", READS_CONVERSIONS},
	{"current_database", READS_SESSION},
	{"current_setting", READS_SESSION},
	{"date", READS_TIME_ZONE},
	{"date_add", READS_TIME_ZONE},
	{"date_part", READS_TIME_ZONE},
	{"date_subtract", READS_TIME_ZONE},
	{"date_trunc", READS_TIME_ZONE},
	{"enum_first", READS_ENUM},
	{"enum_last", READS_ENUM},
	{"enum_range", READS_ENUM},
	{"extract", READS_TIME_ZONE},
	{"format", PRINTS},
	{"generate_series", READS_TIME_ZONE},
	{"in_range", READS_TIME_ZONE},
	{"json_agg", PRINTS_JSON, true},
	{"json_agg_strict", PRINTS_JSON, true},
	{"json_build_array", PRINTS_JSON},
	{"json_build_object", PRINTS_JSON},
	{"json_object_agg", PRINTS_JSON, true},
	{"json_object_agg_strict", PRINTS_JSON, true},
	{"json_object_agg_unique", PRINTS_JSON, true},
	{"json_object_agg_unique_strict", PRINTS_JSON, true},
	{"json_populate_record", PARSES_JSON},
	{"json_populate_recordset", PARSES_JSON},
	{"json_to_record", PARSES_JSON},
	{"json_to_recordset", PARSES_JSON},
	{"json_to_tsvector", READS_TEXT_SEARCH, true},
	{"jsonb_agg", PRINTS_JSON, true},
	{"jsonb_agg_strict", PRINTS_JSON, true},
	{"jsonb_build_array", PRINTS_JSON},
	{"jsonb_build_object", PRINTS_JSON},
	{"jsonb_object_agg", PRINTS_JSON, true},
	{"jsonb_object_agg_strict", PRINTS_JSON, true},
	{"jsonb_object_agg_unique", PRINTS_JSON, true},
	{"jsonb_object_agg_unique_strict", PRINTS_JSON, true},
	{"jsonb_populate_record", PARSES_JSON},
	{"jsonb_populate_recordset", PARSES_JSON},
	{"jsonb_to_record", PARSES_JSON},
	{"jsonb_to_recordset", PARSES_JSON},
	{"jsonb_to_tsvector", READS_TEXT_SEARCH, true},
	{"length", READS_NOTHING},
	{"make_timestamptz", READS_FORMATS},
	{"money", READS_LOCALE},
	{"now", READS_SESSION},
	{"numeric", READS_LOCALE},
	{"overlaps", READS_TIME_ZONE},
	{"pg_indexam_progress_phasename", READS_UNKNOWN, true},
	{"pg_partition_root", READS_UNKNOWN, true},
	{"pg_walfile_name", READS_UNKNOWN, true},
	{"pg_walfile_name_offset", READS_UNKNOWN, true},
	{"phraseto_tsquery", READS_TEXT_SEARCH, true},
	{"plainto_tsquery", READS_TEXT_SEARCH, true},
	{"quote_ident", READS_QUOTING, true},
	{"quote_literal", PRINTS},
	{"quote_nullable", PRINTS},
	{"row_to_json", PRINTS_JSON},
	{"satisfies_hash_partition", READS_UNKNOWN, true},
	{"statement_timestamp", READS_SESSION},
	{"textanycat", PRINTS},
	{"time", READS_TIME_ZONE},
	{"timestamp", READS_TIME_ZONE},
	{"timestamptz", READS_TIME_ZONE},
	{"timetz", READS_TIME_ZONE},
	{"timezone", READS_TIME_ZONE},
	{"to_char", READS_FORMATS},
	{"to_date", READS_FORMATS},
	{"to_json", PRINTS_JSON},
	{"to_jsonb", PRINTS_JSON},
	{"to_number", READS_LOCALE},
	{"to_timestamp", READS_FORMATS},
	{"to_tsquery", READS_TEXT_SEARCH, true},
	{"to_tsvector", READS_TEXT_SEARCH, true},
	{"transaction_timestamp", READS_SESSION},
	{"ts_headline", READS_TEXT_SEARCH, true},
	{"ts_lexize", READS_TEXT_SEARCH, true},
	{"ts_match_tq", READS_TEXT_SEARCH},
	{"ts_match_tt", READS_TEXT_SEARCH},
	{"ts_parse", READS_UNKNOWN, true},
	{"ts_token_type", READS_UNKNOWN, true},
	{"websearch_to_tsquery", READS_TEXT_SEARCH, true},
	{"xml", READS_XML_SETTINGS},
	{"xml_is_well_formed", READS_XML_SETTINGS},
	{"xpath", READS_XML_SETTINGS, true},
};

static int
compare_names(const void *name, const void *known)
{
	return strcmp(name, ((const Known *) known)->name);
}

static bool
takes(Form_pg_proc function, Oid type)
{
	for (int i = 0; i < function->pronargs; i++)
		if (function->proargtypes.values[i] == type)
			return true;
	return false;
}

static Reads
built_in_reads(Form_pg_proc function)
{
	const char *name = NameStr(function->proname);
	bool immutable = function->provolatile == PROVOLATILE_IMMUTABLE;
	const Known *known =
		bsearch(name, known_functions, lengthof(known_functions), sizeof(Known), compare_names);

	/* Input and output functions called by name. */
	if (function->prorettype == CSTRINGOID || takes(function, CSTRINGOID))
		return immutable && function->prorettype == CSTRINGOID ? PRINTS : READS_UNKNOWN;
	if (immutable && function->prorettype == BYTEAOID && strstr(name, "send") != NULL)
		return READS_ENCODING;
	if (immutable && PATHS_READ_ZONE_NAMES && takes(function, JSONPATHOID))
		return READS_ZONE_NAMES;
	if (immutable && known != NULL && known->reads == READS_TIME_ZONE)
		return takes(function, TIMESTAMPTZOID) || function->prorettype == TIMESTAMPTZOID
				   ? READS_TIME_ZONE
				   : READS_NOTHING;
	if (immutable)
		return known && known->even_if_immutable ? known->reads : READS_NOTHING;
	/* These take today's date: an age from one point in time, and the offset of a mere time. */
	if (strcmp(name, "age") == 0 ||
		(function->prorettype == TIMETZOID && !takes(function, TIMESTAMPTZOID)))
		return READS_UNKNOWN;
	if (known != NULL)
		return known->reads;
	/* Comparisons and arithmetic between timestamptz and other date and time types. */
	if (takes(function, TIMESTAMPTZOID) && strstr(name, "timestamptz") != NULL)
		return READS_TIME_ZONE;
	return READS_UNKNOWN;
}

static Form_pg_proc
open_function(Oid function, HeapTuple *tuple)
{
	*tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(*tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	return (Form_pg_proc) GETSTRUCT(*tuple);
}

static Reads
function_reads(Oid function)
{
	HeapTuple tuple;
	Reads reads = built_in_reads(open_function(function, &tuple));

	ReleaseSysCache(tuple);
	return is_built_in(function) ? reads : READS_UNKNOWN;
}

bool
is_user_code(Oid oid)
{
	HeapTuple tuple;
	Oid language = open_function(oid, &tuple)->prolang;

	ReleaseSysCache(tuple);
	return !is_built_in(oid) && language != ClanguageId;
}

bool
is_own_function(Oid oid)
{
	HeapTuple tuple;
	Oid owner = open_function(oid, &tuple)->proowner;

	ReleaseSysCache(tuple);
	return !is_built_in(oid) && (owner == GetUserId() || superuser_arg(owner));
}

bool
is_text_search_function(Oid function)
{
	return function_reads(function) == READS_TEXT_SEARCH;
}

bool
parses_json_into_record(Oid function)
{
	return function_reads(function) == PARSES_JSON;
}

/* Returns false if what the function reads cannot be put in a key. */
static bool
note_built_in(Canon *canon, Form_pg_proc function, Oid result, bool record_known)
{
	Exposure *exposure = &canon->exposure;

	switch (built_in_reads(function))
	{
		case READS_UNKNOWN:
			canon->trusted_functions =
				list_append_unique_oid(canon->trusted_functions, function->oid);
			return false;
		case READS_SESSION:
			return false;
		case READS_NOTHING:
			break;
		case READS_TIME_ZONE:
			exposure->session |= SESSION_TIME_ZONE;
			if (takes(function, TEXTOID))
				exposure->session |= SESSION_ZONE_NAMES;
			break;
		case READS_ZONE_NAMES:
			/* From 18 on, the session's zone has the first say in what one means. */
			exposure->session |= SESSION_TIME_ZONE | SESSION_ZONE_NAMES;
			break;
		case READS_FORMATS:
			exposure->session |= SESSION_TIME_ZONE | SESSION_ZONE_NAMES | SESSION_LOCALE;
			break;
		case READS_LOCALE:
			exposure->session |= SESSION_LOCALE;
			break;
		case READS_QUOTING:
			exposure->session |= SESSION_QUOTING;
			break;
		case READS_ENCODING:
			exposure->session |= SESSION_ENCODING;
			break;
		case READS_XML_SETTINGS:
			exposure->session |= SESSION_XML | SESSION_FLOAT_DIGITS;
			break;
		case READS_ENUM:
			exposure->enums = true;
			break;
		case READS_TEXT_SEARCH:
			exposure->code = true;
			if (function->provolatile != PROVOLATILE_IMMUTABLE)
				exposure->session |= SESSION_TEXT_SEARCH;
			break;
		case READS_CONVERSIONS:
			exposure->session |= SESSION_IDENTITY;
			exposure->code = true;
			break;
		case PRINTS_JSON:
			exposure->prints = exposure->prints_json = true;
			break;
		case PRINTS:
			exposure->prints = true;
			exposure->session |= SESSION_QUOTING;
			break;
		case PARSES_JSON:
			if (result != RECORDOID)
				note_parsing(canon, result);
			return result != RECORDOID || record_known;
	}
	return true;
}

/* Trusted to be immutable, as an index would, but only among sessions that look the same to it. */
static bool
note_user_function(Canon *canon, Form_pg_proc function)
{
	canon->exposure.code = canon->exposure.prints = true;
	canon->exposure.session |= SESSION_ALL_SETTINGS;
	/* Only a superuser can install C code, and it does not look names up. */
	if (function->prolang != ClanguageId)
	{
		canon->exposure.session |= SESSION_IDENTITY;
		canon->trusted_functions = list_append_unique_oid(canon->trusted_functions, function->oid);
	}
	return function->provolatile == PROVOLATILE_IMMUTABLE;
}

/* A user's may read any table, and any setting that an application has made up. */
static void
note_unsteady_call(Canon *canon, Oid function, const char *circumstance)
{
	const char *reason = psprintf("function %s %s", format_procedure(function), circumstance);

	if (is_built_in(function))
	{
		refuse(canon, "%s", reason);
		return;
	}
	canon->untracked = canon->untracked != NULL ? canon->untracked : reason;
	canon->has_untracked_calls = true;
	canon->exposure.session |= SESSION_IDENTITY | SESSION_CUSTOM_SETTINGS;
}

void
note_function(Canon *canon, Oid oid, Oid result, bool record_known)
{
	HeapTuple tuple;
	Form_pg_proc function = open_function(oid, &tuple);

	if (function->provolatile == PROVOLATILE_VOLATILE)
		refuse(canon, "function %s is volatile", format_procedure(oid));
	else if (!(is_built_in(oid) ? note_built_in(canon, function, result, record_known)
								: note_user_function(canon, function)))
	{
		canon->exposure.varies = true;
		if (!canon->in_input)
			note_unsteady_call(canon, oid, "is not immutable, and is called for each row");
	}
	ReleaseSysCache(tuple);
}

void
note_call(Canon *canon, Oid function, Oid result, bool record_known)
{
	canon->functions = list_append_unique_oid(canon->functions, function);
	note_function(canon, function, result, record_known);
}

/* Every user's aggregate is labelled IMMUTABLE, whatever it calls. */
void
note_aggregate(Canon *canon, Oid aggregate)
{
	HeapTuple tuple;
	Form_pg_aggregate row;

	note_call(canon, aggregate, InvalidOid, false);
	if (is_built_in(aggregate))
		return;
	tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
	row = (Form_pg_aggregate) GETSTRUCT(tuple);

	Oid support[] = {row->aggtransfn,	 row->aggfinalfn,  row->aggcombinefn,	row->aggserialfn,
					 row->aggdeserialfn, row->aggmtransfn, row->aggminvtransfn, row->aggmfinalfn};

	ReleaseSysCache(tuple);
	for (size_t i = 0; i < lengthof(support); i++)
		if (OidIsValid(support[i]))
			note_function(canon, support[i], RECORDOID, false);
}

void
note_operator(Canon *canon, Oid op)
{
	if (!is_built_in(op))
		note_function(canon, get_opcode(op), BOOLOID, false);
}

static bool
note_if_unsteady(Oid function, void *canon)
{
	Reads reads = function_reads(function);

	if ((reads == READS_UNKNOWN || reads == READS_SESSION) && get_func_nargs(function) > 0)
		note_unsteady_call(canon, function, "is given now() or a time like it");
	return false;
}

bool
note_calls_on_clock(Node *node, Canon *canon)
{
	if (node != NULL && IsA(node, SubLink))
		node = sublink_plain_value((SubLink *) node);
	if (node == NULL || !input_never_repeats(node))
		return false;
	check_functions_in_node(node, note_if_unsteady, canon);
	return expression_tree_walker(node, note_calls_on_clock, canon);
}
