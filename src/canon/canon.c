#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "canon/convert.h"

Term *
refuse(Canon *canon, const char *format, ...)
{
	/* A statement goes on to look for parts, and must not take such an input for a constant. */
	canon->exposure.varies = true;
	for (size_t size = 128; canon->refusal == NULL;)
	{
		char *reason = palloc(size);
		size_t needed;
		va_list arguments;

		va_start(arguments, format);
		needed = pvsnprintf(reason, size, format, arguments);
		va_end(arguments);
		if (needed < size)
			canon->refusal = reason;
		size = needed;
	}
	return term_list(canon, TERM_OPAQUE, false);
}

bool
over_limit(Canon *canon)
{
	if (unlikely(canon->terms > CANON_MAX_TERMS))
		refuse(canon, "it is too large: it has more than %d terms", CANON_MAX_TERMS);
	else if (unlikely(canon->query_depth > CANON_MAX_QUERY_DEPTH))
		refuse(canon, "its subqueries and views are nested more than %d levels deep",
			   CANON_MAX_QUERY_DEPTH);
	else if (unlikely(canon->depth > CANON_MAX_DEPTH))
		refuse(canon, "its expressions are nested more than %d levels deep", CANON_MAX_DEPTH);
	else
		return false;
	return true;
}

static Canon *
build(Query *query, bool keep_nullable_subqueries)
{
	Canon *canon = palloc0(sizeof(Canon));

	canon->keep_nullable_subqueries = keep_nullable_subqueries;
	canon->root = convert_block(canon, query, NULL);
	return canon;
}

Canon *
canon_build(Query *query)
{
	Canon *canon = build(query, false);
	ListCell *cell;

	if (canon->needs_nullable_subqueries)
		canon = build(query, true);
	term_normalize(canon->root->term);
	foreach(cell, canon->root->where)
		term_normalize(lfirst(cell));
	/* Whatever is converted from now on is inside the root. */
	canon->nesting = 1;
	foreach(cell, query->targetList)
	{
		TargetEntry *target = lfirst(cell);

		if (!target->resjunk)
			note_result_type(canon, exprType((Node *) target->expr));
	}
	finish_printing(canon);
	return canon;
}

Term *
canon_expression(Canon *canon, Node *expression, Scope *scope)
{
	Term *term = convert(canon, expression, scope);

	term_normalize(term);
	return term;
}
