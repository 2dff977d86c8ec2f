/* What holding, printing or parsing a value of some type makes a result depend on. */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "canon/convert.h"

/* Calls `visit` for each type that this one is made of; returns whether there can be any. */
static bool
visit_parts(Canon *canon, Oid type, void (*visit)(Canon *, Oid))
{
	Oid element = get_element_type(type);

	check_stack_depth();
	switch (OidIsValid(element) ? '\0' : get_typtype(type))
	{
		case '\0':
			visit(canon, element);
			return true;
		case TYPTYPE_DOMAIN:
			visit(canon, getBaseType(type));
			return true;
		case TYPTYPE_RANGE:
			visit(canon, get_range_subtype(type));
			return true;
		case TYPTYPE_MULTIRANGE:
			visit(canon, get_multirange_range(type));
			return true;
		case TYPTYPE_COMPOSITE:
		{
			TupleDesc fields = lookup_rowtype_tupdesc_copy(type, -1);

			canon->row_types = list_append_unique_oid(canon->row_types, get_typ_typrelid(type));
			for (int i = 0; i < fields->natts; i++)
				if (!TupleDescAttr(fields, i)->attisdropped)
					visit(canon, TupleDescAttr(fields, i)->atttypid);
			return true;
		}
		default:
			return false;
	}
}

/* The text of these is the name of something in the catalog. */
static bool
names_catalog_object(Oid type)
{
	switch (type)
	{
		case REGPROCOID:
		case REGPROCEDUREOID:
		case REGOPEROID:
		case REGOPERATOROID:
		case REGCLASSOID:
		case REGCOLLATIONOID:
		case REGTYPEOID:
		case REGROLEOID:
		case REGNAMESPACEOID:
		case REGCONFIGOID:
		case REGDICTIONARYOID:
		case ACLITEMOID:
			return true;
		default:
			return false;
	}
}

/* The settings that a common built-in type's text depends on, or -1. */
static int
common_type_settings(Oid type)
{
	switch (type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case NUMERICOID:
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
		case NAMEOID:
		case UUIDOID:
		case JSONOID:
		case JSONBOID:
		case TIMEOID:
		case RECORDOID:
			return 0;
		case FLOAT4OID:
		case FLOAT8OID:
		case POINTOID:
		case LSEGOID:
		case PATHOID:
		case BOXOID:
		case POLYGONOID:
		case LINEOID:
		case CIRCLEOID:
			return SESSION_FLOAT_DIGITS;
		case DATEOID:
		case TIMESTAMPOID:
			return SESSION_DATE_STYLE;
		case TIMESTAMPTZOID:
			return SESSION_DATE_STYLE | SESSION_TIME_ZONE;
		case INTERVALOID:
			return SESSION_INTERVAL_STYLE;
		case BYTEAOID:
			return SESSION_BYTEA_OUTPUT;
		case MONEYOID:
			return SESSION_LOCALE;
		default:
			return -1;
	}
}

static bool
has_mutable_output(Oid type)
{
	Oid function;
	bool varlena;

	getTypeOutputInfo(type, &function, &varlena);
	return func_volatile(function) != PROVOLATILE_IMMUTABLE;
}

void
note_type(Canon *canon, Oid type)
{
	int settings = common_type_settings(type);

	if (settings >= 0)
		canon->printing |= settings;
	else if (names_catalog_object(type))
		canon->unprintable = type;
	else if (!list_member_oid(canon->types, type))
	{
		canon->types = lappend_oid(canon->types, type);
		if (visit_parts(canon, type, note_type) || is_built_in(type))
			return;
		if (type_is_enum(type))
			canon->exposure.enums = true;
		else if (has_mutable_output(type))
			canon->unprintable = type;
		else
			canon->printing |= SESSION_ALL_SETTINGS;
	}
}

void
note_result_type(Canon *canon, Oid type)
{
	if (type == RECORDOID)
		refuse(canon, "it returns an anonymous record");
	else if (names_catalog_object(type))
		refuse(canon, "it returns type %s, whose text is a name in the catalog",
			   format_type_be(type));
	else if (common_type_settings(type) < 0)
		visit_parts(canon, type, note_result_type);
}

/* Unlike getBaseType, this goes down one level. */
static Oid
domain_base(Oid domain)
{
	return GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, ObjectIdGetDatum(domain));
}

void
note_domain_checks(Canon *canon, Oid domain)
{
	DomainConstraintRef *checks = palloc(sizeof(DomainConstraintRef));
	bool in_constraint = canon->in_constraint;
	QueryBlock block = {0};
	Scope scope = {.block = &block};
	ListCell *cell;

	canon->exposure.varies = true;
	for (Oid base = domain; get_typtype(base) == TYPTYPE_DOMAIN; base = domain_base(base))
		canon->domains = list_append_unique_oid(canon->domains, base);

	InitDomainConstraintRef(domain, checks, CurrentMemoryContext, false);
	canon->in_constraint = true;
	foreach(cell, checks->constraints)
		convert(canon, (Node *) lfirst_node(DomainConstraintState, cell)->check_expr, &scope);
	canon->in_constraint = in_constraint;
}

void
note_parsing(Canon *canon, Oid type)
{
	Oid function;
	Oid parameter;

	if (!is_built_in(type) && get_typtype(type) == TYPTYPE_DOMAIN)
		note_domain_checks(canon, type);
	if (type_is_array(type))
		canon->exposure.session |= SESSION_ARRAY_NULLS;
	if (visit_parts(canon, type, note_parsing))
		return;

	getTypeInputInfo(type, &function, &parameter);
	if (type == INTERVALOID || type == MONEYOID || type == XMLOID)
		canon->exposure.session |=
			SESSION_INTERVAL_STYLE | SESSION_DATE_STYLE | SESSION_LOCALE | SESSION_XML;
	else if (type_is_enum(type))
		canon->exposure.enums = true;
	else if (!is_built_in(function))
		note_function(canon, function, type, false);
	else if (func_volatile(function) != PROVOLATILE_IMMUTABLE)
	{
		canon->exposure.varies = true;
		if (!canon->in_input)
			refuse(canon, "it converts a column's text to type %s, which can depend on %s",
				   format_type_be(type), names_catalog_object(type) ? "the catalog" : "the clock");
	}
}

/* Any value may end up in a row that is printed, so every type met counts. */
void
finish_printing(Canon *canon)
{
	ListCell *cell;

	if (!canon->exposure.prints)
		return;
	canon->exposure.session |= canon->printing;
	if (OidIsValid(canon->unprintable))
		refuse(canon, "it turns values into text, and the text of type %s is not immutable",
			   format_type_be(canon->unprintable));
	if (!canon->exposure.prints_json)
		return;

	/* JSON uses a user's cast for a user's type, and one may be created later. */
	foreach(cell, canon->types)
	{
		Oid cast;

		if (is_built_in(lfirst_oid(cell)) || type_is_rowtype(lfirst_oid(cell)))
			continue;
		canon->exposure.code = true;
		if (find_coercion_pathway(JSONOID, lfirst_oid(cell), COERCION_EXPLICIT, &cast) ==
			COERCION_PATH_FUNC)
			note_function(canon, cast, JSONOID, false);
	}
}
