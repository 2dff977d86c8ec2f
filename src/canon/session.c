#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "tsearch/ts_cache.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/pg_locale.h"
#include "utils/xml.h"

#include "canon/session.h"
#include "compat.h"

static void
write_number(StringInfo out, uint32 number)
{
	appendBinaryStringInfoNT(out, (char *) &number, sizeof(number));
}

static void
write_text(StringInfo out, const char *text)
{
	appendBinaryStringInfoNT(out, text, (int) strlen(text) + 1);
}

static void
write_identity(StringInfo out)
{
	int count = fetch_search_path_array(NULL, 0);
	Oid *path = palloc(count * sizeof(Oid));
	Oid temporary;
	Oid temporary_toast;

	fetch_search_path_array(path, count);
	GetTempNamespaceState(&temporary, &temporary_toast);
	write_number(out, GetUserId());
	write_number(out, GetSessionUserId());
	write_number(out, temporary);
	write_number(out, count);
	appendBinaryStringInfoNT(out, (char *) path, (int) (count * sizeof(Oid)));
}

/* One that has been reset is empty rather than gone, which is as good as never set. */
static void
write_custom_settings(StringInfo out)
{
	int count;
	struct config_generic **settings = all_settings(&count);

	for (int i = 0; i < count; i++)
	{
		const char *name = settings[i]->name;
		const char *value = settings[i]->group == CUSTOM_OPTIONS &&
									strncmp(name, "cachemgr.", 9) != 0 &&
									(settings[i]->flags & GUC_CUSTOM_PLACEHOLDER ||
									 settings[i]->source != PGC_S_DEFAULT)
								? GetConfigOption(name, true, false)
								: NULL;

		if (value == NULL || value[0] == '\0')
			continue;
		write_text(out, name);
		write_text(out, value);
	}
	write_text(out, "");
	write_text(out, application_name);
}

void
session_write(SessionParts parts, StringInfo out)
{
	write_number(out, parts);
	if (parts & SESSION_TIME_ZONE)
		write_text(out, pg_get_timezone_name(session_timezone));
	if (parts & SESSION_ZONE_NAMES)
		write_text(out, GetConfigOption("timezone_abbreviations", false, false));
	if (parts & SESSION_DATE_STYLE)
		write_number(out, DateStyle << 8 | DateOrder);
	if (parts & SESSION_INTERVAL_STYLE)
		write_number(out, IntervalStyle);
	/* Every positive value means the shortest exact text. */
	if (parts & SESSION_FLOAT_DIGITS)
		write_number(out, Min(extra_float_digits, 1));
	if (parts & SESSION_BYTEA_OUTPUT)
		write_number(out, bytea_output);
	if (parts & SESSION_XML)
		write_number(out, xmlbinary << 8 | xmloption);
	if (parts & SESSION_QUOTING)
		write_number(out, quote_all_identifiers);
	if (parts & SESSION_LOCALE)
	{
		write_text(out, locale_monetary);
		write_text(out, locale_numeric);
		write_text(out, locale_time);
	}
	if (parts & SESSION_TEXT_SEARCH)
		write_number(out, getTSCurrentConfig(false));
	if (parts & SESSION_ARRAY_NULLS)
		write_number(out, Array_nulls);
	if (parts & SESSION_ENCODING)
		write_number(out, pg_get_client_encoding());
	if (parts & SESSION_IDENTITY)
		write_identity(out);
	if (parts & SESSION_CUSTOM_SETTINGS)
		write_custom_settings(out);
}
