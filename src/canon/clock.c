#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "canon/clock.h"
#include "canon/input.h"
#include "canon/session.h"

typedef struct Writer
{
	ParamListInfo parameters;
	StringInfo out;
	bool is_complete;
} Writer;

/* Writes the value of each largest part that has one apart from the time, and leaves a blank. */
static Node *
blank_out(Node *node, Writer *writer)
{
	Const *value;

	if (node == NULL)
		return NULL;
	if (IsA(node, SubLink) && input_never_repeats(node))
		return blank_out(sublink_plain_value((SubLink *) node), writer);
	if (!is_value_expression(node) || input_never_repeats(node) || !is_input(node))
		return expression_tree_mutator(node, blank_out, writer);
	if ((value = expression_value((Expr *) node, writer->parameters)) != NULL)
		input_write(&(Input){.form = INPUT_VALUE}, value, writer->out);
	writer->is_complete &= value != NULL;
	return (Node *) makeNullConst(exprType(node), -1, exprCollation(node));
}

bool
input_write_timeless(Node *input, ParamListInfo parameters, StringInfo out)
{
	Writer writer = {parameters, out, true};
	const char *shape = nodeToString(blank_out(input, &writer));

	/* Where things stand in the text is no part of it. */
	for (const char *place; (place = strstr(shape, ":location ")) != NULL;)
	{
		appendBinaryStringInfo(out, shape, (int) (place - shape));
		shape = place + strlen(":location ");
		shape += strspn(shape, "-0123456789");
	}
	appendBinaryStringInfo(out, shape, (int) strlen(shape) + 1);

	/* The rest of it may read these. */
	session_write(SESSION_ALL_SETTINGS, out);
	return writer.is_complete;
}
