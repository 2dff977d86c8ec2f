#include "postgres.h"

#include "miscadmin.h"

#include "canon/convert.h"
#include "common/hash.h"

Term *
term_make(Canon *canon, int kind, const uint32 *label, int nlabel)
{
	Term *term = palloc(sizeof(Term) + nlabel * sizeof(uint32));

	*term = (Term){.kind = kind, .nlabel = nlabel};
	for (int i = 0; i < nlabel; i++)
		term->label[i] = label[i];
	canon->terms++;
	return term;
}

Term *
term_list(Canon *canon, int kind, bool unordered)
{
	Term *term = term_make(canon, kind, NULL, 0);

	term->unordered = unordered;
	return term;
}

Term *
term_text(Canon *canon, const char *text)
{
	Size size = text ? strlen(text) + 1 : 0;
	uint32 *words = palloc0(size + sizeof(uint32));

	if (text != NULL)
		memcpy(words, text, size);
	return term_make(canon, TERM_TEXT, words, (int) ((size + 3) / sizeof(uint32)));
}

Term *
term_names(Canon *canon, List *names)
{
	Term *term = term_list(canon, TERM_LIST, false);
	ListCell *cell;

	foreach(cell, names)
		term_add(term, term_text(canon, lfirst(cell) ? strVal(lfirst(cell)) : NULL));
	return term;
}

/* Takes a list of integers too. */
Term *
term_oids(Canon *canon, List *oids)
{
	uint32 *words = palloc(list_length(oids) * sizeof(uint32));

	for (int i = 0; i < list_length(oids); i++)
		words[i] = list_nth_cell(oids, i)->oid_value;
	return term_make(canon, TERM_LIST, words, list_length(oids));
}

Term *
term_add(Term *parent, Term *child)
{
	parent->args = lappend(parent->args, child);
	parent->contains |= child->contains;
	return parent;
}

static int
compare_hashes(const ListCell *left, const ListCell *right)
{
	const Term *a = lfirst(left);
	const Term *b = lfirst(right);

	if (a->shape != b->shape)
		return a->shape < b->shape ? -1 : 1;
	return (a->hash > b->hash) - (a->hash < b->hash);
}

void
term_normalize(Term *term)
{
	uint64 shape = term->kind;
	uint64 values = 0;
	ListCell *cell;

	check_stack_depth();
	for (int i = 0; i < term->nlabel; i++)
		shape = shape * 1000003 + term->label[i];
	shape = hash_mix(shape, term->source ? term->source->color : 0);

	foreach(cell, term->args)
		term_normalize(lfirst(cell));
	if (term->unordered && list_length(term->args) > 1)
		list_sort(term->args, compare_hashes);
	if (term->kind != TERM_POLICY)
		foreach(cell, term->args)
		{
			shape = hash_mix(shape, ((Term *) lfirst(cell))->shape);
			values = values * 1000003 + ((Term *) lfirst(cell))->hash;
		}

	if (term->structure != NULL)
		term_normalize(term->structure);
	if (term->input != NULL && term->input->constant != NULL)
		values = hash_mix_bytes(0, term->input->bytes, term->input->length);
	else if (term->structure != NULL)
		values = term->structure->hash;

	term->shape = shape;
	term->hash = hash_mix(shape, values);
}

static void
write_at_depth(Term *term, int depth, StringInfo form, List **inputs)
{
	uint32 head[6] = {term->kind, term->nlabel, list_length(term->args)};
	int length = 3;
	ListCell *cell;

	check_stack_depth();
	if (term->kind == TERM_BLOCK)
		term->block->depth = ++depth;
	/* The kind and the label decide which of these follow. */
	if (term->source != NULL)
	{
		head[length++] = term->source->block->depth;
		head[length++] = term->source->number;
	}
	if (term->block != NULL)
		head[length++] = term->block->depth;
	head[0] |= length << 16;
	appendBinaryStringInfoNT(form, (char *) head, (int) (length * sizeof(uint32)));
	appendBinaryStringInfoNT(form, (char *) term->label, (int) (term->nlabel * sizeof(uint32)));

	if (term->input != NULL)
		*inputs = lappend(*inputs, term->input);
	foreach(cell, term->args)
		write_at_depth(lfirst(cell), depth, form, inputs);
}

void
term_write(Term *term, StringInfo form, List **inputs)
{
	write_at_depth(term, 0, form, inputs);
}
