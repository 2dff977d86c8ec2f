#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "canon/outline.h"
#include "compat.h"
#include "definition/index.h"
#include "planner/bindings.h"
#include "planner/match.h"
#include "planner/paths.h"

static Analysis *
candidate(Matcher *matcher, DefinitionId id)
{
	Analysis *definition;

	if (matcher->filling != NULL && *matcher->filling == id)
		return NULL;
	definition = analysis_for_reader(id, &matcher->incomplete);
	if (definition == NULL || definition->key == NULL)
		return NULL;
	/* An old result must not find its way into an entry that others take for exact. */
	return matcher->is_identifying || (definition->may_be_stale && matcher->filling == NULL) ||
				   (!definition->key->is_untracked &&
					!(definition->staleness > 0 && definition->key->shows_clock))
			   ? definition
			   : NULL;
}

/* The reader's own query fills and names the entry, so its policies need not be the definer's. */
static Match *
find_equal(Matcher *matcher, QueryBlock *block, Hashes ids, bool identical)
{
	for (int i = 0; i < ids.count; i++)
	{
		Analysis *definition = candidate(matcher, (DefinitionId) ids.items[i]);
		Comparison comparison = {.ignore_policies = true,
								 .parameters_only_match_parameters = identical};

		if (definition != NULL &&
			(identical || matcher->canon->untracked == NULL || definition->key->is_untracked) &&
			terms_equal(&comparison, definition->canon->root->term, block->term))
		{
			Match *match = palloc(sizeof(Match));

			*match = (Match){definition, comparison.pairs};
			return match;
		}
	}
	return NULL;
}

Analysis *
match_identical(const Analysis *query)
{
	QueryBlock *block = query->canon->root;
	Match *match = find_equal(&(Matcher){.is_identifying = true}, block, index_equals(block), true);

	return match ? match->definition : NULL;
}

/* Fewer rows are better; a definition that has never been looked at counts as large. */
static double
size_of(const Analysis *definition)
{
	double rows = registry_estimates(definition->id).rows;

	if (rows >= 0)
		return rows;
	return definition->canon->root->owners[CLAUSE_GROUP] ? 1e15 : 1e18;
}

static bool
may_change_settings(Oid function, void *unused)
{
	return function != F_NEXTVAL && function != F_RANDOM_ && function != F_GEN_RANDOM_UUID &&
		   function != F_CLOCK_TIMESTAMP && func_volatile(function) == PROVOLATILE_VOLATILE;
}

static bool
runs_triggers_early(const Query *query)
{
	Relation target = table_open(rt_fetch(query->resultRelation, query->rtable)->relid, NoLock);
	const TriggerDesc *triggers = target->trigdesc;
	bool runs =
		target->rd_rel->relkind != RELKIND_RELATION ||
		(triggers && (triggers->trig_insert_before_statement || triggers->trig_insert_before_row ||
					  triggers->trig_update_before_statement || triggers->trig_update_before_row));

	table_close(target, NoLock);
	return runs;
}

/* An entry is chosen before the statement runs, and set_config() may come before the part does. */
static bool
may_change_session(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return (((Query *) node)->resultRelation != 0 && runs_triggers_early((Query *) node)) ||
			   query_tree_walker((Query *) node, may_change_session, unused, 0);
	return check_functions_in_node(node, may_change_settings, unused) ||
		   expression_tree_walker(node, may_change_session, unused);
}

/* NULL if the definition can stand for the level that was compared with it. */
static const char *
why_unusable(const Containment *found, Query *statement)
{
	bool reads_session = found->definition->key->reads_session;
	ListCell *cell;

	if (found->rewritten == NULL)
		return found->reason;
	if (!bindings_complete(found->definition, found->comparison.pairs))
		return "the query gives no single value for one of the definition's parameters";
	foreach(cell, found->comparison.pairs)
		reads_session |= ((InputPair *) lfirst(cell))->given->reads_session;
	if (reads_session && may_change_session((Node *) statement, NULL))
		return "the definition depends on settings, which a volatile function or a trigger in the statement could change";
	return NULL;
}

static Containment *
best_container(Matcher *matcher, Canon *canon, Query *statement)
{
	Hashes ids = index_containers(canon->root);
	Hashes equals = index_equals(canon->root);
	Containment *best = NULL;

	for (int i = 0; i < equals.count; i++)
		hashes_add(&ids, equals.items[i]);
	hashes_sort(&ids);
	for (int i = 0; i < ids.count; i++)
	{
		Analysis *definition = candidate(matcher, (DefinitionId) ids.items[i]);
		Containment *found;

		if (definition == NULL ||
			(best != NULL && size_of(definition) >= size_of(best->definition)))
			continue;
		found = contain(definition, canon, matcher->filling != NULL);
		if (found->rewritten != NULL && why_unusable(found, statement) == NULL)
			best = found;
	}
	return best;
}

typedef struct Search
{
	Matcher *matcher;
	Query *statement;
	bool under_grouping_sets;
	List *replaced; /* pairs of a level and its replacement */
} Search;

/* Once the level is pulled up, grouping sets above it could not null such columns apart. */
static bool
repeats_a_column(const Query *query)
{
	List *outputs = get_tlist_exprs(query->targetList, false);

	return list_length(list_concat_unique(NIL, outputs)) < list_length(outputs);
}

/* `level` is what the statement has; `needed` is the same, or less of it. */
static bool
replace_level(Query *level, Query *needed, Search *search)
{
	Matcher *matcher = search->matcher;
	Canon *canon =
		level == search->statement && matcher->canon ? matcher->canon : canon_build(needed);
	Containment *found = best_container(matcher, canon, search->statement);
	RangeTblEntry *stored;
	Match *match;

	if (found == NULL || (search->under_grouping_sets && repeats_a_column(found->rewritten)))
		return false;
	stored = part_relation(found->definition, list_length(matcher->parts));
	stored->securityQuals = found->first_conditions;
	found->rewritten->rtable = lcons(stored, found->rewritten->rtable);
	search->replaced = lappend(search->replaced, list_make2(level, found->rewritten));

	match = palloc(sizeof(Match));
	*match = (Match){found->definition, found->comparison.pairs,
					 found->defined->owners[CLAUSE_SORT] && !found->done[CLAUSE_SORT]};
	matcher->parts = lappend(matcher->parts, match);
	matcher->functions = list_concat_unique_oid(matcher->functions, canon->functions);
	return true;
}

static bool
find_parts(Node *node, Search *search)
{
	SubLink *link = node != NULL && IsA(node, SubLink) ? (SubLink *) node : NULL;
	Query *level = (Query *) (link ? link->subselect : node);
	bool under_grouping_sets = search->under_grouping_sets;
	Prospect prospect;

	if (node == NULL || !IsA(level, Query))
		return expression_tree_walker(node, find_parts, search);
	if (link != NULL)
		find_parts(link->testexpr, search);
	prospect = outline_prospect(level, registry_gate_open);
	if (prospect == PROSPECT_NONE_WITHIN ||
		(prospect == PROSPECT_SOME &&
		 replace_level(level, link ? sublink_query(link) : level, search)))
		return false;
	search->under_grouping_sets |= level->groupingSets != NIL;
	query_tree_walker(level, find_parts, search, 0);
	search->under_grouping_sets = under_grouping_sets;
	return false;
}

static Node *
replace_parts(Node *node, Search *search)
{
	ListCell *cell;

	if (node == NULL)
		return NULL;
	if (!IsA(node, Query))
		return expression_tree_mutator(node, replace_parts, search);
	foreach(cell, search->replaced)
		if (linitial((List *) lfirst(cell)) == node)
			return lsecond((List *) lfirst(cell));
	return (Node *) query_tree_mutator((Query *) node, replace_parts, search, 0);
}

bool
match_statement(Query *statement, Matcher *matcher)
{
	Search search = {matcher, statement};

	if (outline_prospect(statement, registry_gate_open) == PROSPECT_SOME)
	{
		QueryBlock *block = (matcher->canon = canon_build(statement))->root;

		if (matcher->canon->refusal == NULL && matcher->filling == NULL &&
			((matcher->whole = find_equal(matcher, block, index_equals(block), false)) ||
			 (matcher->whole = find_equal(matcher, block, index_containers(block), false))))
			return true;
	}
	find_parts((Node *) statement, &search);
	if (matcher->parts != NIL)
		matcher->rewritten = (Query *) replace_parts((Node *) statement, &search);
	return matcher->parts != NIL;
}

typedef struct Inquiry
{
	Analysis *definition;
	Query *statement;
	const char *reason;
	Closeness closeness;
} Inquiry;

static bool
is_contained(Node *node, Inquiry *inquiry)
{
	Containment *found;
	const char *reason;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, is_contained, inquiry);

	found = contain(inquiry->definition, canon_build((Query *) node), false);
	if ((reason = why_unusable(found, inquiry->statement)) == NULL)
		return true;
	/* The level that came closest has the most useful reason. */
	if (inquiry->reason == NULL || found->closeness > inquiry->closeness)
	{
		inquiry->closeness = found->closeness;
		inquiry->reason = reason;
	}
	return query_tree_walker((Query *) node, is_contained, inquiry, 0);
}

const char *
match_mismatch(Query *query, Analysis *definition)
{
	Inquiry inquiry = {definition, query};

	return is_contained((Node *) query, &inquiry) ? NULL : inquiry.reason;
}
