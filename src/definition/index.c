#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "canon/outline.h"
#include "canon/probes.h"
#include "common/conflict.h"
#include "common/guard.h"
#include "common/hash.h"
#include "common/settings.h"
#include "definition/index.h"
#include "definition/relation.h"
#include "store/store.h"

/* The most candidates that one probe yields, which keeps matching time flat. */
#define CANDIDATES_PER_PROBE 16

/* Definitions on locked tables cost each statement that looks at them a lock timeout. */
#define RETRY_MICROSECONDS (100 * 1000)
#define BLOCKED_MICROSECONDS (1000 * 1000)
#define BLOCKED_PER_PASS 4

/* An outdated filing is mostly still right, so no ordinary statement has to renew them all. */
#define RENEWED_PER_PASS 256

typedef enum RelationRole
{
	NAMED = 1,
	READ,
	MENTIONED, /* read, or used as a type */
	STORED
} RelationRole;

static uint64
relation_probe(RelationRole role, Oid relation)
{
	return hash_mix(role, relation);
}

static List *
find_all(RelationRole role, List *relations)
{
	Hashes ids = {0};
	ListCell *cell;

	foreach(cell, relations)
		registry_find(relation_probe(role, lfirst_oid(cell)), INT_MAX, &ids);
	hashes_sort(&ids);
	return definitions_by_ids(ids);
}

List *
index_naming(Oid relation)
{
	return find_all(NAMED, list_make1_oid(relation));
}

List *
index_reading(List *relations)
{
	return find_all(READ, relations);
}

List *
index_mentioning(List *relations)
{
	return find_all(MENTIONED, relations);
}

Hashes
index_tables(Oid relation)
{
	Hashes found = {0};

	if (registry_gate_open(relation_probe(STORED, relation)))
		registry_find(relation_probe(STORED, relation), CANDIDATES_PER_PROBE, &found);
	return found;
}

Hashes
index_equals(const QueryBlock *block)
{
	Hashes found = {0};

	registry_find(probe_exact(block), CANDIDATES_PER_PROBE, &found);
	registry_find(probe_shape(block), CANDIDATES_PER_PROBE, &found);
	return found;
}

Hashes
index_containers(const QueryBlock *block)
{
	Hashes probes = {0};
	Hashes found = {0};

	probes_for_containers(block, &probes);
	for (int i = 0; i < probes.count; i++)
		registry_find(probes.items[i], CANDIDATES_PER_PROBE, &found);
	return found;
}

static uint64
least_crowded(const Hashes *probes)
{
	uint64 best = 0;
	int fewest = INT_MAX;

	for (int i = 0; i < probes->count; i++)
	{
		int count = registry_find(probes->items[i], 0, NULL);

		if (count < fewest)
		{
			fewest = count;
			best = probes->items[i];
		}
	}
	return best;
}

static void
add_relations(Filing *filing, List *range_table, RelationRole role)
{
	ListCell *cell;

	foreach(cell, range_table)
		hashes_add(&filing->probes, relation_probe(role, lfirst_node(RangeTblEntry, cell)->relid));
}

static bool
calls_user_function(const Canon *canon)
{
	ListCell *cell;

	foreach(cell, canon->functions)
		if (lfirst_oid(cell) >= FirstNormalObjectId)
			return true;
	return false;
}

/* Less than a backend's copy depends on, since one statement pays for all that are filed again. */
static void
add_dependencies(Filing *filing, const Analysis *analysis)
{
	ListCell *cell;

	foreach(cell, analysis->range_table)
		depend_on_schema(&filing->dependencies, lfirst_node(RangeTblEntry, cell)->relid);
	foreach(cell, analysis->canon->types)
		if (lfirst_oid(cell) >= FirstNormalObjectId)
			depend_on_type(&filing->dependencies, lfirst_oid(cell));
	if (analysis->expanded || calls_user_function(analysis->canon))
		depend_on_catalog(&filing->dependencies, CATALOG_CODE);
}

static void
add_query(Filing *filing, const Analysis *analysis)
{
	const QueryBlock *block = analysis->canon->root;
	Hashes alternatives = {0};

	hashes_add(&filing->probes, probe_exact(block));
	hashes_add(analysis->parsed.nparameters > 0 ? &filing->probes : &filing->gates,
			   probe_shape(block));
	probes_of_container(block, &alternatives);
	hashes_add(&filing->probes, least_crowded(&alternatives));
	outline_gates(block, &filing->gates);
	hashes_add(&filing->gates, GATE_OF_ANY_QUERY);
}

static void
add_table(Filing *filing, Oid relation)
{
	hashes_add(&filing->probes, relation_probe(STORED, relation));
	hashes_add(&filing->gates, relation_probe(STORED, relation));
	hashes_add(&filing->gates, GATE_OF_ANY_TABLE);
	if (get_rel_relkind(relation) == RELKIND_PARTITIONED_TABLE)
		hashes_add(&filing->gates, GATE_OF_ANY_PARTITIONS);
}

static void
file(const Definition *definition, const Analysis *analysis, TransactionId creator)
{
	Filing filing = {.broken = analysis->canon->refusal, .storage = definition->storage};
	ListCell *cell;

	add_relations(&filing, query_range_table(analysis->parsed.query, RTE_RELATION), NAMED);
	add_relations(&filing, analysis->range_table, READ);
	add_relations(&filing, analysis->range_table, MENTIONED);
	foreach(cell, analysis->canon->row_types)
		hashes_add(&filing.probes, relation_probe(MENTIONED, lfirst_oid(cell)));
	add_dependencies(&filing, analysis);
	if (definition->for_role != NULL)
		depend_on_catalog(&filing.dependencies, CATALOG_ROLES);
	if (filing.broken != NULL)
		depend_on_catalog(&filing.dependencies, CATALOG_ANY);
	else if (is_table_kind(definition->kind))
		add_table(&filing, definition_relation(analysis));
	else
		add_query(&filing, analysis);
	hashes_sort(&filing.probes);
	filing.settled = validity_record(&filing.dependencies, NULL, analysis->made) == VALIDITY_OK;
	registry_file(definition->id, definition->name, &filing, creator);
}

/* It keeps the relations that it was last known to have, and anything may mend it. */
static void
file_as_broken(const Definition *definition, const char *reason, LocalTick analysed)
{
	DefinitionStatus before;
	Filing filing = {.broken = reason};

	registry_status(definition->id, &before);
	for (int i = 0; i < before.filing.dependencies.count; i++)
	{
		Oid relation = before.filing.dependencies.items[i].relation;

		if (!OidIsValid(relation))
			continue;
		depend_on_schema(&filing.dependencies, relation);
		for (RelationRole role = NAMED; role <= MENTIONED; role++)
			if (hashes_contain(&before.filing.probes, relation_probe(role, relation)))
				hashes_add(&filing.probes, relation_probe(role, relation));
	}
	hashes_sort(&filing.probes);
	depend_on_catalog(&filing.dependencies, CATALOG_ANY);
	depend_on_catalog(&filing.dependencies, CATALOG_ROLES);
	filing.settled = validity_record(&filing.dependencies, NULL, analysed) == VALIDITY_OK;
	registry_file(definition->id, definition->name, &filing, InvalidTransactionId);
}

static void
retry_at(TimestampTz time)
{
	pg_atomic_write_u64(&registry_database()->retry_at, time);
}

void
index_add(const Definition *definition, const Analysis *analysis)
{
	file(definition, analysis, GetTopTransactionId());
	/* A rollback tells nobody, so somebody has to look again. */
	if (pg_atomic_read_u64(&registry_database()->retry_at) == 0)
		retry_at(GetCurrentStatementStartTimestamp() + RETRY_MICROSECONDS);
}

bool
index_remove(const Definition *definition, bool wait)
{
	if (!definition_delete(definition, wait))
		return false;
	store_remove_definition(definition->id, PG_UINT64_MAX);
	return true;
}

static void
file_as_owner(void *definition)
{
	OwnerSwitch saved = become_owner(definition, false);

	file(definition, analyse_definition(definition), InvalidTransactionId);
	leave_owner(saved);
}

typedef struct Pass
{
	Urgency urgency;
	bool unfinished;
	int blocked;
	int renewed;
} Pass;

static void
file_again(Pass *pass, DefinitionId id)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr filing", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	LocalTick started = validity_now();
	Definition *definition = definition_by_id(id);
	ErrorData *error = definition ? guard_run(file_as_owner, definition, GUARD_NO_CACHE) : NULL;

	if (guard_was_blocked(error))
	{
		registry_note_blocked(id, definition->name);
		pass->blocked++;
	}
	else if (error != NULL)
		file_as_broken(definition, error->message, started);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

static bool
is_being_created(const DefinitionAge *age)
{
	return TransactionIdIsValid(age->creator) && TransactionIdIsInProgress(age->creator);
}

static bool
may_look_at(const Pass *pass, TimestampTz blocked_at)
{
	return pass->urgency != IF_DUE ||
		   (pass->blocked < BLOCKED_PER_PASS &&
			GetCurrentStatementStartTimestamp() - blocked_at > BLOCKED_MICROSECONDS);
}

static void
run_pass(void *argument)
{
	Pass *pass = argument;
	int count;
	DefinitionAge *ages = registry_ages(MyDatabaseId, &count);
	bool *pending = palloc(count * sizeof(bool));
	bool sees_own_changes = definitions_changed_here();
	Hashes rows;
	Hashes known = {0};
	Hashes gone = {0};

	/* Before the table is read, so that a row that is missing then will never appear. */
	for (int i = 0; i < count; i++)
		pending[i] = sees_own_changes || is_being_created(&ages[i]);
	rows = definition_ids();

	for (int i = 0; i < count; i++)
	{
		bool exists = hashes_contain(&rows, ages[i].id);

		hashes_add(&known, ages[i].id);
		if (exists && ages[i].outdated && may_look_at(pass, ages[i].blocked_at) &&
			(pass->urgency != IF_DUE || pass->renewed++ < RENEWED_PER_PASS))
			file_again(pass, ages[i].id);
		else if (!exists && !pending[i])
			hashes_add(&gone, ages[i].id);
		pass->unfinished |= pending[i] || (exists && ages[i].outdated);
	}
	hashes_sort(&known);
	for (int i = 0; i < rows.count; i++)
		if (!hashes_contain(&known, rows.items[i]))
		{
			pass->unfinished = true;
			if (may_look_at(pass, 0))
				file_again(pass, (DefinitionId) rows.items[i]);
		}

	hashes_sort(&gone);
	for (int i = 0; i < gone.count; i++)
		registry_forget(MyDatabaseId, (DefinitionId) gone.items[i]);
	if (gone.count > 0)
		store_remove(MyDatabaseId, &gone, PG_UINT64_MAX);
}

static pg_noinline void
update(Urgency urgency, uint64 generation)
{
	DatabaseIndex *index = registry_database();
	TimestampTz now = GetCurrentStatementStartTimestamp();
	bool behind = pg_atomic_read_u64(&index->scanned) != generation;
	bool due = (TimestampTz) pg_atomic_read_u64(&index->retry_at) <= now;
	bool settled;
	Pass pass = {urgency};
	MemoryContext scratch;
	MemoryContext caller;

	if ((!behind && !due && urgency != ALWAYS) || guard_forbids_cache() || IsInParallelMode())
		return;
	/* A pass locks other statements' tables, for which replay could cancel this one. */
	if (urgency == IF_DUE && cachemgr.background && conflict_would_be_sudden())
	{
		registry_ask_for_worker();
		return;
	}
	/* While DDL is committing, a pass would only have to be repeated. */
	settled = validity_catalog_settled();
	if (!settled && !due && urgency == IF_DUE)
		return;
	AcceptInvalidationMessages();

	/* Keeps other statements from starting the same pass, and covers for a cancel. */
	retry_at(now + RETRY_MICROSECONDS);
	scratch = AllocSetContextCreate(CurrentMemoryContext, "cachemgr index", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	pass.unfinished = guard_run(run_pass, &pass, GUARD_NO_CACHE) != NULL || pass.unfinished;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);

	if (settled && !pass.unfinished)
		retry_at(0);
	if (settled)
		pg_atomic_write_u64(&index->scanned, generation);
}

void
index_update(Urgency urgency)
{
	DatabaseIndex *index = registry_database();
	uint64 generation = validity_catalog_generation() + 1;

	if (unlikely(urgency == ALWAYS || pg_atomic_read_u64(&index->scanned) != generation ||
				 pg_atomic_read_u64(&index->retry_at) != 0))
		update(urgency, generation);
}
