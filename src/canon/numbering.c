/*
 * Orders a block's sources. Those that look alike, as in a self-join, are told apart by how they
 * are used: first in join conditions alone, so that a query with more filters or other outputs
 * still orders them as its definition does, and only then in the rest of the block.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "canon/term.h"
#include "common/hash.h"

/* Whatever is still alike after this stays in the order in which it was written. */
#define MAX_ROUNDS 100

typedef enum Evidence
{
	FROM_JOINS,
	FROM_EVERYTHING,
	FROM_VALUES,
	FROM_NOTHING /* they are interchangeable: single one out */
} Evidence;

static void
gather(QueryBlock *block, Term *term, uint64 context, bool with_values)
{
	ListCell *cell;

	check_stack_depth();
	context = hash_mix(context, with_values ? term->hash : term->shape);
	if (term->source != NULL && term->source->block == block)
		term->source->evidence += context;
	if (term->kind != TERM_POLICY)
		foreach(cell, term->args)
			gather(block, lfirst(cell),
				   context + (term->unordered ? 0 : foreach_current_index(cell)), with_values);
}

static void
gather_evidence(QueryBlock *block, Evidence kind)
{
	ListCell *cell;
	Source *previous = NULL;

	if (kind == FROM_NOTHING)
	{
		foreach(cell, block->sources)
		{
			Source *source = lfirst(cell);

			if (previous != NULL && previous->number == source->number)
			{
				previous->evidence = 1;
				return;
			}
			previous = source;
		}
		return;
	}

	term_normalize(block->term);
	if (kind != FROM_JOINS)
	{
		gather(block, block->term, 0, kind == FROM_VALUES);
		return;
	}
	gather(block, block->clauses[CLAUSE_FROM], 0, false);
	foreach(cell, block->clauses[CLAUSE_WHERE]->args)
		if (!(((Term *) lfirst(cell))->contains & CONTAINS_INPUT))
			gather(block, lfirst(cell), 0, false);
}

static int
compare_sources(const ListCell *left, const ListCell *right)
{
	const Source *a = lfirst(left);
	const Source *b = lfirst(right);

	if (a->number != b->number)
		return a->number - b->number;
	return (a->evidence > b->evidence) - (a->evidence < b->evidence);
}

static void
set_number(Source *source, int number)
{
	source->number = number;
	source->color = hash_mix(number + ((uint64) source->block->nesting << 32),
							 source->rte->rtekind == RTE_RELATION ? source->rte->relid : 0);
	source->evidence = 0;
}

/* Splits each class of equally numbered sources by its evidence; returns the classes in all. */
static int
split(QueryBlock *block)
{
	Source first = {.number = -1};
	int classes = 0;
	int number = 0;
	ListCell *cell;

	list_sort(block->sources, compare_sources);
	foreach(cell, block->sources)
	{
		Source *source = lfirst(cell);

		if (source->number != first.number || source->evidence != first.evidence)
		{
			first = *source;
			number = foreach_current_index(cell);
			classes++;
		}
		set_number(source, number);
	}
	return classes;
}

void
block_number_sources(QueryBlock *block)
{
	int count = list_length(block->sources);
	ListCell *cell;

	if (count > 1)
	{
		Evidence kind = FROM_JOINS;
		int classes;

		foreach(cell, block->sources)
		{
			Source *source = lfirst(cell);

			term_normalize(source->term);
			source->evidence = source->term->shape;
		}
		classes = split(block);
		for (int round = 0; classes < count && round < MAX_ROUNDS; round++)
		{
			int before = classes;

			gather_evidence(block, kind);
			classes = split(block);
			kind = classes > before ? FROM_JOINS : kind + 1;
		}
	}
	foreach(cell, block->sources)
		set_number(lfirst(cell), foreach_current_index(cell));
}
