#include "postgres.h"

#include "miscadmin.h"

#include "canon/probes.h"
#include "common/hash.h"

/* A query with more conditions than this finds containers through its first ones. */
#define MAX_PROBES 64

uint64
probe_exact(const QueryBlock *block)
{
	return block->term->hash;
}

uint64
probe_shape(const QueryBlock *block)
{
	return block->term->shape;
}

static uint64
probe_within(const QueryBlock *block, uint64 hash)
{
	return hash_mix(block->clauses[CLAUSE_FROM]->shape, hash);
}

Term *
compared_column(const Term *condition)
{
	Term *left;

	if ((condition->kind != TERM_ANY && condition->kind != TERM_OPERATOR) ||
		list_length(condition->args) != 2 || term_arg(condition, 1)->input == NULL)
		return NULL;
	left = term_arg(condition, 0);
	if (left->kind == T_RelabelType)
		left = term_arg(left, 0);
	return left->kind == TERM_COLUMN ? left : NULL;
}

/* Like `x = 5`: only a query with the very same condition is narrower. */
static bool
is_fixed_equality(const Term *condition)
{
	const Input *input = comparison_is_any(condition) ? term_arg(condition, 1)->input : NULL;

	return input != NULL && input->constant != NULL && input->form == INPUT_SET_OF_ONE;
}

void
probes_of_container(const QueryBlock *definition, Hashes *alternatives)
{
	ListCell *cell;

	foreach(cell, definition->where)
		if (is_fixed_equality(lfirst(cell)))
			hashes_add(alternatives, probe_within(definition, ((Term *) lfirst(cell))->hash));
	if (alternatives->count > 0)
		return;
	foreach(cell, definition->where)
		if (compared_column(lfirst(cell)) != NULL)
			hashes_add(alternatives, probe_within(definition, compared_column(lfirst(cell))->hash));
	if (alternatives->count == 0)
		hashes_add(alternatives, probe_within(definition, 0));
}

static void
probe_columns(const QueryBlock *query, const Term *term, Hashes *probes)
{
	ListCell *cell;

	check_stack_depth();
	if (term->kind == TERM_COLUMN && probes->count < MAX_PROBES)
		hashes_add(probes, probe_within(query, term->hash));
	else if ((term->contains & CONTAINS_INPUT) || term->kind == T_RelabelType)
		foreach(cell, term->args)
			probe_columns(query, lfirst(cell), probes);
}

void
probes_for_containers(const QueryBlock *query, Hashes *probes)
{
	ListCell *cell;

	hashes_add(probes, probe_within(query, 0));
	foreach(cell, query->where)
	{
		Term *condition = lfirst(cell);

		if (condition->kind == TERM_ANY && probes->count < MAX_PROBES)
			hashes_add(probes, probe_within(query, condition->hash));
		probe_columns(query, condition, probes);
	}
	hashes_sort(probes);
}
