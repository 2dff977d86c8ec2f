#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "canon/clock.h"
#include "canon/input.h"
#include "canon/key.h"
#include "common/hash.h"

static const char *
copy_bytes(const char *bytes, int length)
{
	return memcpy(palloc(length), bytes, length);
}

static int64
row_limit_of(const QueryBlock *block)
{
	const Term *limit = block->clauses[CLAUSE_LIMIT];

	if (block->owners[CLAUSE_GROUP] && !block->clauses[CLAUSE_GROUP]->args &&
		!block->owners[CLAUSE_SETS])
		return 1;
	if (block->owners[CLAUSE_LIMIT] && !limit_has_ties(limit) && term_arg(limit, 0)->input)
	{
		const Const *count = term_arg(limit, 0)->input->constant;

		if (count != NULL && !count->constisnull)
			return DatumGetInt64(count->constvalue);
	}
	return -1;
}

/* A function that only claims to be stable must not give the key one value and the fill another. */
static int
twin_of(Input *input, List **computed)
{
	*computed = lappend(*computed, input);
	for (int i = 0; input->reads_session && i < list_length(*computed); i++)
		if (equal(((Input *) list_nth(*computed, i))->expr, input->expr))
			return i;
	return list_length(*computed) - 1;
}

static void
copy_inputs(QueryKey *key, List *inputs)
{
	List *computed = NIL;
	ListCell *cell;

	key->ninputs = list_length(inputs);
	key->inputs = palloc(key->ninputs * sizeof(Input));
	foreach(cell, inputs)
	{
		Input *input = lfirst(cell);
		Input *copy = &key->inputs[foreach_current_index(cell)];

		*copy = (Input){.form = input->form, .length = input->length};
		if (input->constant != NULL)
			copy->bytes = copy_bytes(input->bytes, input->length);
		else
		{
			copy->expr = copyObject(input->expr);
			copy->twin = twin_of(input, &computed);
			key->computes = true;
			key->shows_clock |= copy->shows_clock =
				input->reads_session && input_never_repeats((Node *) input->expr);
			key->may_raise |= input->may_raise;
			key->reads_session |= input->reads_session;
		}
	}
}

QueryKey *
key_make(const Canon *canon)
{
	QueryKey *key = palloc0(sizeof(QueryKey));
	const QueryBlock *block = canon->root;
	StringInfoData form;
	List *inputs = NIL;
	ListCell *cell;

	initStringInfo(&form);
	term_write(block->term, &form, &inputs);
	key->form = form.data;
	key->form_length = form.len;
	key->form_hash = hash_mix_bytes(0, form.data, form.len);
	copy_inputs(key, inputs);

	foreach(cell, block->clauses[CLAUSE_OUTPUT]->args)
		((Term *) lfirst(cell))->position = foreach_current_index(cell);
	key->ncolumns = list_length(block->outputs);
	key->columns = palloc(key->ncolumns * sizeof(int));
	foreach(cell, block->outputs)
		key->columns[foreach_current_index(cell)] = ((Term *) lfirst(cell))->position;

	key->row_limit = row_limit_of(block);
	key->is_untracked = canon->untracked != NULL;
	key->has_untracked_calls = canon->has_untracked_calls;
	key->runs_user_code = canon->trusted_functions != NIL;
	key->is_personal = key->reads_session || block->scope->query->hasRowSecurity ||
					   (canon->exposure.session & SESSION_IDENTITY);
	key->exposure = canon->exposure;
	key->reads_session |= canon->exposure.session != 0;
	key->printing = canon->printing;
	key->printable = !OidIsValid(canon->unprintable);
	key->functions = list_copy(canon->functions);
	key->row_types = list_copy(canon->row_types);
	key->domains = list_copy(canon->domains);
	return key;
}

bool
key_evaluate(const QueryKey *key, ParamListInfo parameters, bool timeless, KeyValues *values)
{
	*values = (KeyValues){.bytes = {.data = palloc(128), .maxlen = 128}};
	for (const Input *input = key->inputs; input < key->inputs + key->ninputs; input++)
	{
		Const *value;

		if (input->expr == NULL)
		{
			appendBinaryStringInfoNT(&values->bytes, input->bytes, input->length);
			continue;
		}
		value = input->twin < list_length(values->computed)
					? list_nth(values->computed, input->twin)
					: expression_value(input->expr, parameters);
		if (value == NULL)
			return false;
		if (!timeless || !input->shows_clock)
			input_write(input, value, &values->bytes);
		else if (!input_write_timeless((Node *) input->expr, parameters, &values->bytes))
			return false;
		values->computed = lappend(values->computed, value);
	}
	session_write(key->exposure.session, &values->bytes);
	return true;
}

typedef struct Substitution
{
	List *expressions;
	List *values;
} Substitution;

static Node *
substitute(Node *node, Substitution *substitution)
{
	ListCell *expression;
	ListCell *value;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, substitute, substitution, 0);
	forboth(expression, substitution->expressions, value, substitution->values)
		if (nodeTag(node) == nodeTag(lfirst(expression)) && equal(node, lfirst(expression)))
			return lfirst(value);
	return expression_tree_mutator(node, substitute, substitution);
}

Query *
key_apply(const QueryKey *key, const KeyValues *values, Query *query)
{
	Substitution substitution = {.values = values->computed};

	for (int i = 0; i < key->ninputs; i++)
		if (key->inputs[i].expr != NULL)
			substitution.expressions = lappend(substitution.expressions, key->inputs[i].expr);
	/* The mutator shares what it does not look into, and the planner writes to all of it. */
	return copyObject(key->computes ? (Query *) substitute((Node *) query, &substitution) : query);
}
