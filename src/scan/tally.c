#include "postgres.h"

#include "scan/tally.h"

typedef struct Noted
{
	DefinitionId definition;
	Outcome outcome;
} Noted;

struct Tally
{
	dlist_node node;
	MemoryContextCallback on_end;
	EState *statement;
	int scans;
	uint32 counted; /* the server's counters */
	List *noted;
};

static dlist_head tallies = DLIST_STATIC_INIT(tallies);

static Tally *
find(const EState *statement)
{
	dlist_iter iter;

	dlist_foreach(iter, &tallies)
		if (dlist_container(Tally, node, iter.cur)->statement == statement)
			return dlist_container(Tally, node, iter.cur);
	return NULL;
}

static void
forget(void *tally)
{
	dlist_delete(&((Tally *) tally)->node);
}

Tally *
tally_join(EState *statement)
{
	Tally *tally = find(statement);

	if (tally == NULL)
	{
		tally = MemoryContextAlloc(statement->es_query_cxt, sizeof(Tally));
		*tally = (Tally){.on_end = {forget, tally}, .statement = statement};
		dlist_push_head(&tallies, &tally->node);
		MemoryContextRegisterResetCallback(statement->es_query_cxt, &tally->on_end);
	}
	tally->scans++;
	return tally;
}

void
tally_count_for_server(EState *statement, Counter counter)
{
	Tally *tally = find(statement);

	if (tally == NULL || !(tally->counted & 1 << counter))
		counters_add(counter);
	if (tally != NULL)
		tally->counted |= 1 << counter;
}

void
tally_note(Tally *tally, DefinitionId definition, Outcome outcome, int64 saved_microseconds)
{
	Noted *noted = NULL;
	ListCell *cell;

	foreach(cell, tally->noted)
		if (((Noted *) lfirst(cell))->definition == definition)
			noted = lfirst(cell);
	if (noted == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(tally->statement->es_query_cxt);

		tally->noted = lappend(tally->noted, noted = palloc0(sizeof(Noted)));
		MemoryContextSwitchTo(caller);
	}
	if (noted->outcome == OUTCOME_HIT)
		return;
	*noted = (Noted){definition, outcome};
	if (outcome != OUTCOME_HIT)
		return;
	registry_count_hit(definition, saved_microseconds);
	tally_count_for_server(tally->statement, COUNTER_HITS);
}

void
tally_leave(Tally *tally)
{
	ListCell *cell;

	if (--tally->scans > 0)
		return;
	foreach(cell, tally->noted)
	{
		Noted *noted = lfirst(cell);

		if (noted->outcome == OUTCOME_HIT)
			continue;
		registry_count_miss(noted->definition, outcome_counter(noted->outcome), noted->outcome,
							outcome_reason(noted->outcome));
		tally_count_for_server(tally->statement, outcome_counter(noted->outcome));
	}
}
