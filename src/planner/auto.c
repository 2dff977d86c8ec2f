#include "postgres.h"

#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/plancache.h"

#include "canon/probes.h"
#include "common/hash.h"
#include "common/settings.h"
#include "planner/auto.h"
#include "store/store.h"

#define REMEMBERED_REPLANS 256

static Bytes
own_text(const char *text, int location, int length)
{
	/* A plan that other code has made need not come with its own text. */
	const char *start = text != NULL ? text + strnlen(text, Max(location, 0)) : "";

	const char *end = start + strnlen(start, length > 0 ? length : PG_INT32_MAX);

	while (start < end && scanner_isspace(*start))
		start++;
	while (start < end && (scanner_isspace(end[-1]) || end[-1] == ';'))
		end--;
	return (Bytes){start, (int) (end - start)};
}

static uint64
fingerprint(const char *text, int location, int length)
{
	Bytes own = own_text(text, location, length);

	return hash_mix_bytes(MyDatabaseId, own.data, own.length);
}

bool
auto_wants(const Query *query, const char *text)
{
	return cachemgr.automatic && query->commandType == CMD_SELECT &&
		   (query->rtable != NIL || query->hasSubLinks) &&
		   (cachemgr.auto_min_milliseconds == 0 ||
			automatic_reputation(fingerprint(text, query->stmt_location, query->stmt_len)) ==
				REPUTATION_SLOW);
}

bool
auto_match(Query *query, const char *text, Matcher *matcher)
{
	Canon *canon = matcher->canon = matcher->canon != NULL ? matcher->canon : canon_build(query);
	Analysis *definition;

	if (canon->refusal != NULL || canon->untracked != NULL || key_make(canon)->shows_clock)
	{
		automatic_set_reputation(fingerprint(text, query->stmt_location, query->stmt_len),
								 REPUTATION_REFUSED);
		return false;
	}
	definition = shelf_item_create(sizeof(Analysis));
	definition->id = (DefinitionId) probe_exact(canon->root) | PG_INT64_MIN;
	definition->name =
		MemoryContextStrdup(definition->item.context, automatic_name(definition->id));
	matcher->whole = palloc(sizeof(Match));
	*matcher->whole = (Match){definition};
	return true;
}

void
auto_note_duration(const PlannedStmt *plan, const char *text, int64 microseconds)
{
	static uint64 replanned[REMEMBERED_REPLANS];
	uint64 statement;

	if (microseconds / 1000 < cachemgr.auto_min_milliseconds || cachemgr.auto_min_milliseconds == 0)
		return;
	statement = fingerprint(text, plan->stmt_location, plan->stmt_len);
	if (automatic_reputation(statement) == REPUTATION_NONE)
		automatic_set_reputation(statement, REPUTATION_SLOW);
	/* It was known to be slow, so its plan must be a saved one from before that. */
	else if (automatic_reputation(statement) == REPUTATION_SLOW &&
			 replanned[statement % REMEMBERED_REPLANS] != statement)
	{
		replanned[statement % REMEMBERED_REPLANS] = statement;
		ResetPlanCache();
	}
}

void
auto_note_miss(DefinitionId id, const PlannedStmt *plan, const char *text)
{
	Bytes own = own_text(text, plan->stmt_location, plan->stmt_len);

	automatic_register(id, own.data, own.length);
}
