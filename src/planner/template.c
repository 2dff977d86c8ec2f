#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "canon/input.h"
#include "common/hash.h"
#include "planner/template.h"

#define SEEN_SHAPES 64

/* Longer IN lists seldom come twice in one length. */
#define MAX_TEMPLATE_LITERALS 32

typedef struct Template
{
	ShelfItem item;
	Statement *statement; /* with parameters */
	Query *sample;		  /* with literals, which each comparison overwrites */
	List *constants;	  /* all of the sample's, in the order of a walk */
	List *varying;		  /* the places in that list of those that are parameters */
} Template;

static Shelf templates = {.name = "cachemgr statement templates"};

uint64
statement_shape(const Query *query, const char *text)
{
	uint64 hash = hash_mix(GetUserId(), Max(query->stmt_location, 0));
	bool quoted = false;
	bool in_name = false;
	ListCell *cell;

	for (const char *next = text; next != NULL && *next != '\0'; next++)
	{
		bool digit = *next >= '0' && *next <= '9';

		quoted ^= *next == '\'';
		if (quoted || (digit && !in_name))
			continue;
		in_name = digit || *next >= 'A';
		hash = hash * 31 + (unsigned char) *next;
	}
	foreach(cell, query->rtable)
		hash = hash * 31 + lfirst_node(RangeTblEntry, cell)->relid;
	return hash_mix(hash, pg_atomic_read_u64(&registry_database()->version));
}

static bool
collect_constants(Node *node, List **constants)
{
	if (node == NULL || IsA(node, Var))
		return false;
	if (IsA(node, Const))
	{
		*constants = lappend(*constants, node);
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_constants, constants,
								 QTW_IGNORE_JOINALIASES);
	return expression_tree_walker(node, collect_constants, constants);
}

Statement *
template_find(Query *query, uint64 shape, List **literals)
{
	Template *template = shelf_find(&templates, shape);
	List *constants = NIL;
	List *found = NIL;
	ListCell *cell;

	if (template == NULL || !statement_is_current(template->statement))
		return NULL;
	collect_constants((Node *) query, &constants);
	if (list_length(constants) != list_length(template->constants))
		return NULL;
	foreach(cell, template->varying)
	{
		Const *given = list_nth(constants, lfirst_int(cell));
		Const *sample = list_nth(template->constants, lfirst_int(cell));

		if (given->consttype != sample->consttype)
			return NULL;
		sample->constvalue = given->constvalue;
		sample->constisnull = given->constisnull;
		found = lappend(found, given);
	}
	if (!equal(template->sample, query))
		return NULL;
	shelf_item_hold(&template->statement->item);
	*literals = copyObject(found);
	return template->statement;
}

static Node *
put_parameters(Node *node, Template *template)
{
	ListCell *cell;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, put_parameters, template, 0);
	if (IsA(node, Const))
		foreach(cell, template->varying)
			if (list_nth(template->constants, lfirst_int(cell)) == node)
				return (Node *) parameter_like(node, foreach_current_index(cell) + 1);
	return expression_tree_mutator(node, put_parameters, template);
}

/* Where in the text the literals are that stand for the definition's parameters. */
static List *
bound_locations(const Statement *statement)
{
	List *constants = NIL;
	List *locations = NIL;
	ListCell *cell;

	foreach(cell, statement->whole.pairs)
		collect_constants((Node *) ((InputPair *) lfirst(cell))->given->expr, &constants);
	foreach(cell, constants)
		if (lfirst_node(Const, cell)->location >= 0)
			locations = lappend_int(locations, lfirst_node(Const, cell)->location);
	return locations;
}

void
template_learn(const Statement *statement, uint64 shape)
{
	static uint64 seen[SEEN_SHAPES];
	bool seen_before = seen[shape % SEEN_SHAPES] == shape;
	List *locations = bound_locations(statement);
	Template *template;
	MemoryContext caller;
	ListCell *cell;

	seen[shape % SEEN_SHAPES] = shape;
	if (!seen_before || locations == NIL || list_length(locations) > MAX_TEMPLATE_LITERALS ||
		statement->has_literal_twin || has_parameters((Node *) statement->query))
		return;

	template = shelf_item_create(sizeof(Template));
	caller = MemoryContextSwitchTo(template->item.context);
	template->sample = copyObject(statement->query);
	collect_constants((Node *) template->sample, &template->constants);
	foreach(cell, template->constants)
		if (list_member_int(locations, lfirst_node(Const, cell)->location))
			template->varying = lappend_int(template->varying, foreach_current_index(cell));
	template->statement =
		statement_match((Query *) put_parameters((Node *) template->sample, template));
	MemoryContextSwitchTo(caller);

	if (template->statement != NULL && template->statement->key != NULL)
		shelf_put(&templates, shape, &template->item, statement_shelf_capacity());
}

ParamListInfo
template_parameters(List *literals)
{
	ParamListInfo parameters = makeParamList(list_length(literals));

	for (int i = 0; i < list_length(literals); i++)
		set_parameter(parameters, i, list_nth(literals, i));
	return parameters;
}
