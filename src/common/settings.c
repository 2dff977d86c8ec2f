#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"
#include "utils/plancache.h"

#include "common/settings.h"

Settings cachemgr;

static const struct config_enum_entry log_levels[] = {
	{"debug5", DEBUG5, false},	 {"debug4", DEBUG4, false}, {"debug3", DEBUG3, false},
	{"debug2", DEBUG2, false},	 {"debug1", DEBUG1, false}, {"debug", DEBUG2, true},
	{"log", LOG, false},		 {"info", INFO, false},		{"notice", NOTICE, false},
	{"warning", WARNING, false}, {NULL, 0, false}};

static const struct config_enum_entry vectorize_values[] = {{"off", VECTORIZE_OFF, false},
															{"on", VECTORIZE_ON, false},
															{"force", VECTORIZE_FORCE, false},
															{"require", VECTORIZE_REQUIRE, false},
															{"false", VECTORIZE_OFF, true},
															{"true", VECTORIZE_ON, true},
															{"no", VECTORIZE_OFF, true},
															{"yes", VECTORIZE_ON, true},
															{"0", VECTORIZE_OFF, true},
															{"1", VECTORIZE_ON, true},
															{NULL, 0, false}};

/* Plans made under the other value would keep using, or keep ignoring, the cache. */
static void
assign_enabled(bool enabled, void *extra)
{
	if (enabled != cachemgr.enabled)
		ResetPlanCache();
}

static void
assign_automatic(bool automatic, void *extra)
{
	if (automatic != cachemgr.automatic)
		ResetPlanCache();
}

static void
assign_vectorize(int vectorize, void *extra)
{
	if (vectorize != cachemgr.vectorize)
		ResetPlanCache();
}

void
settings_init(void)
{
	DefineCustomBoolVariable("cachemgr.enabled", "Lets this connection read and fill the cache.",
							 "Its writes invalidate entries either way.", &cachemgr.enabled, true,
							 PGC_USERSET, 0, NULL, assign_enabled, NULL);
	DefineCustomIntVariable("cachemgr.max_memory", "Sets the shared memory for cached results.",
							"Zero turns caching off.", &cachemgr.max_memory_kb, 256 * 1024, 0,
							1024 * 1024 * 1024, PGC_POSTMASTER, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable("cachemgr.max_disk", "Sets the disk space for cached results.", NULL,
							&cachemgr.max_disk_kb, 4 * 1024 * 1024, 0, INT_MAX, PGC_SIGHUP,
							GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomBoolVariable(
		"cachemgr.auto", "Caches slow queries that repeat, with no definition.", NULL,
		&cachemgr.automatic, false, PGC_SUSET, 0, NULL, assign_automatic, NULL);
	DefineCustomIntVariable("cachemgr.auto_min_duration", "Sets what cachemgr.auto counts as slow.",
							"Zero admits every query on first sight.",
							&cachemgr.auto_min_milliseconds, 10, 0, INT_MAX, PGC_SUSET, GUC_UNIT_MS,
							NULL, NULL, NULL);
	DefineCustomIntVariable("cachemgr.batch_size", "Sets the rows in a batch, for new entries.",
							NULL, &cachemgr.batch_size, 10000, 1, 1000000, PGC_USERSET, 0, NULL,
							NULL, NULL);
	DefineCustomBoolVariable("cachemgr.compression", "Encodes the columns of new entries.", NULL,
							 &cachemgr.compression, true, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"cachemgr.vectorize", "Filters, joins and aggregates cached rows in batches.",
		"Off sends them through the ordinary executor. Force and require are for tests.",
		&cachemgr.vectorize, VECTORIZE_ON, vectorize_values, PGC_USERSET, 0, NULL, assign_vectorize,
		NULL);
	DefineCustomBoolVariable("cachemgr.background",
							 "Lets a background worker refill entries that are in use.", NULL,
							 &cachemgr.background, true, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("cachemgr.metadata_cache_size",
							"Sets how many analysed definitions a connection keeps.",
							"Zero keeps none.", &cachemgr.metadata_cache_size, 1000, 0, INT_MAX,
							PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"cachemgr.log_level",
		"Sets the level at which hits, misses, fills, invalidations and evictions are logged.",
		NULL, &cachemgr.log_level, DEBUG1, log_levels, PGC_SUSET, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("cachemgr");
}
