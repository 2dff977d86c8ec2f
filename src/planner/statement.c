#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "canon/input.h"
#include "canon/probes.h"
#include "common/hash.h"
#include "common/settings.h"
#include "planner/auto.h"
#include "planner/bindings.h"
#include "planner/statement.h"

/* Each keeps a copy of its Query, so fewer are kept than definitions. */
#define MAX_REMEMBERED 256

static Shelf remembered = {.name = "cachemgr matched statements"};

bool
statement_is_current(const Statement *statement)
{
	return statement->role == GetUserId() &&
		   (cachemgr.automatic || statement->key == NULL ||
			!is_automatic(statement->whole.definition->id)) &&
		   statement->index_version == pg_atomic_read_u64(&registry_database()->version) &&
		   !validity_invalidated_since(&statement->catalog, statement->made);
}

static Match
keep_match(Statement *statement, const Match *match)
{
	Analysis *definition = match->definition;

	shelf_item_hold(&definition->item);
	depend_on_all(&statement->catalog, &definition->catalog);
	return (Match){definition, bindings_copy(match->pairs), match->shows_order};
}

/* Copies what is needed out of the matcher's memory into the current context. */
static void
keep(Statement *statement, Query *query, const Matcher *matcher)
{
	ListCell *cell;

	statement->query = copyObject(query);
	statement->range_table = query_range_table(statement->query, RTE_RELATION);
	statement->has_literal_twin =
		matcher->canon && registry_gate_open(probe_shape(matcher->canon->root));
	statement->has_subqueries = query->hasSubLinks || query->cteList != NIL;
	foreach(cell, query->rtable)
		statement->has_subqueries |= lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY;
	depend_on_query_catalog(&statement->catalog, statement->range_table,
							matcher->canon ? matcher->canon : &(Canon){0});
	if (matcher->whole != NULL)
	{
		statement->whole = keep_match(statement, matcher->whole);
		statement->key = key_make(matcher->canon);
		statement->functions = statement->key->functions;
		return;
	}
	foreach(cell, matcher->parts)
	{
		Match *part = palloc(sizeof(Match));

		*part = keep_match(statement, lfirst(cell));
		statement->parts = lappend(statement->parts, part);
	}
	statement->rewritten = copyObject(matcher->rewritten);
	statement->functions = list_copy(matcher->functions);
}

static Statement *
match(Query *query, const char *automatic_text, Matcher *matcher)
{
	Statement found = {.role = GetUserId(),
					   .index_version = pg_atomic_read_u64(&registry_database()->version),
					   .made = validity_now()};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr matching", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Statement *statement = NULL;

	if (match_statement(query, matcher) ||
		(automatic_text != NULL && auto_match(query, automatic_text, matcher)))
	{
		MemoryContextSwitchTo(caller);
		statement = shelf_item_create(sizeof(Statement));
		found.item = statement->item;
		*statement = found;
		MemoryContextSwitchTo(statement->item.context);
		keep(statement, query, matcher);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return statement;
}

Statement *
statement_match(Query *query)
{
	return match(query, NULL, &(Matcher){0});
}

int
statement_shelf_capacity(void)
{
	return Min(cachemgr.metadata_cache_size, MAX_REMEMBERED);
}

static uint64
shelf_key(const Query *query, const char *text)
{
	uint64 key = hash_mix(GetUserId(), Max(query->stmt_location, 0));

	return text ? hash_mix_bytes(key, text, (int) strlen(text)) : key;
}

Statement *
statement_recall(Query *query, const char *text)
{
	Statement *statement = shelf_find(&remembered, shelf_key(query, text));

	if (statement == NULL || !statement_is_current(statement) || !equal(statement->query, query))
		return NULL;
	shelf_item_hold(&statement->item);
	return statement;
}

Statement *
statement_for(Query *query, const char *text, ParamListInfo parameters)
{
	Matcher matcher = {0};
	Statement *statement = statement_recall(query, text);

	if (statement != NULL)
		return statement;
	statement = match(query, auto_wants(query, text) ? text : NULL, &matcher);
	if (statement != NULL && !matcher.incomplete)
		shelf_put(&remembered, shelf_key(query, text), &statement->item,
				  statement_shelf_capacity());

	/* A plan for these values alone can also use a definition that has them as literals. */
	if ((statement == NULL || statement->key == NULL ||
		 is_automatic(statement->whole.definition->id)) &&
		parameters != NULL && parameters->numParams > 0)
	{
		Query *bound = (Query *) bind_parameters((Node *) query, parameters, true);
		Statement *literal = equal(bound, query) ? NULL : statement_match(bound);

		if (literal != NULL && (statement == NULL || literal->key != NULL))
			return literal;
	}
	return statement;
}

Statement *
statement_for_fill(Query *query, DefinitionId filling)
{
	return match(query, NULL, &(Matcher){.filling = &filling});
}
