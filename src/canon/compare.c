#include "postgres.h"

#include "miscadmin.h"

#include "canon/compare.h"
#include "canon/input.h"

/* A parameter, or an IN list of nothing else. */
static bool
takes_any_value(const Input *input)
{
	ListCell *cell;

	if (!IsA(input->expr, ArrayExpr))
		return as_parameter((Node *) input->expr) != NULL;
	foreach(cell, ((ArrayExpr *) input->expr)->elements)
		if (as_parameter(lfirst(cell)) == NULL)
			return false;
	return true;
}

static bool
inputs_equal(Comparison *comparison, Term *defined, Term *given)
{
	Input *a = defined->input;
	Input *b = given->input;
	InputPair *pair;

	if (a->constant != NULL)
		return b->constant != NULL && a->length == b->length &&
			   memcmp(a->bytes, b->bytes, a->length) == 0;

	if (comparison->same_query)
		return a->form == b->form && equal(a->expr, b->expr);

	if (!takes_any_value(a) && !(comparison->given_values && b->constant != NULL))
	{
		if (a->form != b->form || given->structure == NULL ||
			!terms_equal(comparison, defined->structure, given->structure))
			return false;
		if (!(defined->contains & CONTAINS_PARAMETER))
			return true;
	}
	else if (comparison->parameters_only_match_parameters &&
			 (b->constant != NULL || !takes_any_value(b)))
		return false;

	pair = palloc(sizeof(InputPair));
	*pair = (InputPair){a, b};
	comparison->pairs = lappend(comparison->pairs, pair);
	return true;
}

/* Fixed terms choose first, so that a parameter does not take the only partner of a literal. */
static bool
unordered_equal(Comparison *comparison, List *defined, List *given)
{
	int count = list_length(defined);
	bool *taken = palloc0(count * sizeof(bool));

	for (int with_parameters = 0; with_parameters < 2; with_parameters++)
		for (int i = 0; i < count; i++)
		{
			Term *term = list_nth(defined, i);
			int tried = 0;

			if (((term->contains & CONTAINS_PARAMETER) != 0) != with_parameters)
				continue;
			/* Both are sorted, so the partner is usually in the same place. */
			while (tried < count &&
				   (taken[(i + tried) % count] ||
					!terms_equal(comparison, term, list_nth(given, (i + tried) % count))))
				tried++;
			if (tried == count)
				return false;
			taken[(i + tried) % count] = true;
		}
	return true;
}

static bool
ordered_equal(Comparison *comparison, List *defined, List *given)
{
	ListCell *a;
	ListCell *b;

	forboth(a, defined, b, given)
		if (!terms_equal(comparison, lfirst(a), lfirst(b)))
			return false;
	return true;
}

static bool
heads_equal(const Term *a, const Term *b)
{
	if (a->kind == TERM_OPAQUE || a->nlabel != b->nlabel || a->unordered != b->unordered ||
		list_length(a->args) != list_length(b->args) ||
		memcmp(a->label, b->label, a->nlabel * sizeof(uint32)) != 0 ||
		(a->source == NULL) != (b->source == NULL) || (a->block == NULL) != (b->block == NULL))
		return false;
	if (a->kind == TERM_BLOCK)
		a->block->peer = b->block;
	return (a->block == NULL || a->block->peer == b->block) &&
		   (a->source == NULL ||
			(a->source->number == b->source->number && a->source->block->peer == b->source->block));
}

bool
terms_equal(Comparison *comparison, Term *defined, Term *given)
{
	int pairs = list_length(comparison->pairs);
	bool same;

	if (defined->shape != given->shape || defined->kind != given->kind)
		return false;
	if (defined->kind == TERM_POLICY && comparison->ignore_policies)
		return true;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (!heads_equal(defined, given))
		same = false;
	else if (defined->input != NULL)
		same = inputs_equal(comparison, defined, given);
	else if (defined->unordered && list_length(defined->args) > 1)
		same = unordered_equal(comparison, defined->args, given->args);
	else
		same = ordered_equal(comparison, defined->args, given->args);
	if (!same)
		comparison->pairs = list_truncate(comparison->pairs, pairs);
	return same;
}

Term *
output_equal_to(QueryBlock *block, Term *term)
{
	QueryBlock *peer = block->peer;
	Term *found = NULL;
	ListCell *cell;

	block->peer = block;
	foreach(cell, block->outputs)
		if (found == NULL &&
			terms_equal(&(Comparison){.same_query = true}, term, term_arg(lfirst(cell), 0)))
			found = lfirst(cell);
	block->peer = peer;
	return found;
}
