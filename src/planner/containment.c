/* Which of a query's clauses a definition has done, and whether the rest can be done on top. */
#include "postgres.h"

#include "miscadmin.h"

#include "common/hash.h"
#include "planner/containment.h"
#include "planner/implication.h"
#include "planner/rewrite.h"

void *
cannot_contain(Containment *containment, const char *reason)
{
	if (containment->reason == NULL)
		containment->reason = reason;
	return NULL;
}

static bool
holds(Containment *containment, bool condition, const char *reason)
{
	if (!condition)
		cannot_contain(containment, reason);
	return condition;
}

static bool
same_clause(Containment *containment, Clause clause)
{
	return (containment->defined->owners[clause] == NULL) ==
			   (containment->given->owners[clause] == NULL) &&
		   terms_equal(&containment->comparison, containment->defined->clauses[clause],
					   containment->given->clauses[clause]);
}

/* Filling runs the definition as the reader, so it must not bring code that the query lacks. */
static bool
is_safe_to_run(Containment *containment)
{
	Analysis *definition = containment->definition;
	ListCell *cell;

	foreach(cell, list_difference_oid(definition->canon->trusted_functions,
									  containment->canon->trusted_functions))
		if (definition->owner != GetUserId() || !is_own_function(lfirst_oid(cell)))
			return holds(
				containment, false,
				"the definition calls a function that the query does not, and it or the function belongs to another role");
	return true;
}

static uint64
relations_of(const QueryBlock *block)
{
	uint64 sum = 0;
	ListCell *cell;

	foreach(cell, block->sources)
		sum += hash_mix(0, ((Source *) lfirst(cell))->rte->rtekind == RTE_RELATION
							   ? ((Source *) lfirst(cell))->rte->relid
							   : 0);
	return sum;
}

static bool
match_from(Containment *containment)
{
	QueryBlock *defined = containment->defined;
	QueryBlock *given = containment->given;

	containment->closeness = same_clause(containment, CLAUSE_FROM)			? SAME_FROM
							 : relations_of(defined) == relations_of(given) ? SAME_RELATIONS
																			: OTHER_RELATIONS;
	if (containment->closeness == SAME_FROM)
		return true;
	if (containment->closeness == OTHER_RELATIONS)
		return holds(containment, false,
					 "the query and the definition have different relations in FROM");
	if (terms_equal(&(Comparison){.ignore_policies = true}, defined->clauses[CLAUSE_FROM],
					given->clauses[CLAUSE_FROM]))
		return holds(
			containment, false,
			"the query is under other row-security policies than the definition; a view applies its owner's");
	return holds(
		containment, false,
		"the FROM clauses differ: in a kind of join, the condition of an outer join, ONLY, a subquery or a set operation");
}

static bool
remove_equal(Containment *containment, Term *defined, List **given)
{
	ListCell *cell;

	foreach(cell, *given)
		if (terms_equal(&containment->comparison, defined, lfirst(cell)))
		{
			*given = list_delete_cell(*given, cell);
			return true;
		}
	return false;
}

/* Leaves in `left` what must still be checked; false if the definition drops a wanted row. */
static bool
subtract_conditions(Containment *containment, List *defined, List *given, List **left)
{
	ListCell *cell;

	*left = list_copy(given);
	/* Fixed conditions choose first, so that a parameter does not take their only partner. */
	for (int with_parameters = 0; with_parameters < 2; with_parameters++)
		foreach(cell, defined)
		{
			Term *condition = lfirst(cell);

			if (((condition->contains & CONTAINS_PARAMETER) != 0) != with_parameters ||
				remove_equal(containment, condition, left) ||
				is_equated_in(containment->given, condition, containment->defined))
				continue;
			if (!is_implied(containment->defined, condition, containment->given, given))
				return holds(containment, false,
							 "the definition's filter leaves out rows that the query may need");
		}

	foreach(cell, *left)
		if (is_equated_in(containment->defined, lfirst(cell), containment->given) ||
			is_implied(containment->given, lfirst(cell), containment->defined, defined))
			*left = foreach_delete_current(*left, cell);
	containment->same_rows &= *left == NIL;
	foreach(cell, *left)
		if (((Term *) lfirst(cell))->scope->fenced)
			return holds(
				containment, false,
				"the definition lacks a condition of a security barrier view or a materialized CTE");
	return true;
}

static bool
is_limit_within(const Containment *containment)
{
	Term *limits[] = {containment->defined->clauses[CLAUSE_LIMIT],
					  containment->given->clauses[CLAUSE_LIMIT]};
	int64 values[2][2] = {{0}};

	if (containment->given->owners[CLAUSE_LIMIT] != containment->given->scope)
		return false;
	for (int side = 0; side < 2; side++)
		for (int part = 0; part < 2; part++)
		{
			Term *term = term_arg(limits[side], part);
			Const *constant = term->input ? term->input->constant : NULL;

			if (limit_has_ties(limits[side]) || constant == NULL || constant->constisnull ||
				(values[side][part] = DatumGetInt64(constant->constvalue)) < 0)
				return false;
		}
	return values[0][1] == 0 && values[1][0] <= values[0][0] - values[1][1];
}

/* A clause that drops or multiplies rows is only of use after exactly the query's earlier ones. */
static bool
match_late_clauses(Containment *containment)
{
	QueryBlock *defined = containment->defined;
	bool limited = defined->owners[CLAUSE_LIMIT] != NULL;
	bool distinct = defined->owners[CLAUSE_DISTINCT] != NULL;
	bool *done = containment->done;

	done[CLAUSE_SORT] = same_clause(containment, CLAUSE_SORT);
	containment->sealed = limited || distinct || defined->owners[CLAUSE_SETS] != NULL;
	if (!containment->sealed)
		return true;

	done[CLAUSE_SETS] = same_clause(containment, CLAUSE_SETS);
	done[CLAUSE_DISTINCT] = same_clause(containment, CLAUSE_DISTINCT);
	done[CLAUSE_LIMIT] = same_clause(containment, CLAUSE_LIMIT);
	return holds(
			   containment, containment->same_rows,
			   "the definition has LIMIT, DISTINCT or a set-returning function, so the query must filter and group exactly as it does") &&
		   holds(containment, done[CLAUSE_SETS], "the set-returning functions differ") &&
		   holds(containment,
				 done[CLAUSE_DISTINCT] || !containment->given->scope->query->hasDistinctOn,
				 "the DISTINCT ON clauses differ") &&
		   holds(containment, done[CLAUSE_DISTINCT] || !(limited || distinct),
				 "the DISTINCT clauses differ") &&
		   holds(containment,
				 done[CLAUSE_SORT] ||
					 !(limited ||
					   (distinct && defined->owners[CLAUSE_DISTINCT]->query->hasDistinctOn)),
				 "the definition keeps only the first rows of another order") &&
		   holds(containment, !limited || done[CLAUSE_LIMIT] || is_limit_within(containment),
				 "the definition's LIMIT leaves out rows that the query may need");
}

/* Only the outermost level's clauses can be carried over to the rewritten query. */
static bool
can_do_the_rest(Containment *containment)
{
	static const Clause clauses[] = {CLAUSE_GROUP, CLAUSE_SETS, CLAUSE_DISTINCT, CLAUSE_LIMIT};
	QueryBlock *given = containment->given;
	bool reordered =
		containment->defined->owners[CLAUSE_SORT] != NULL && !containment->done[CLAUSE_SORT];

	for (size_t i = 0; i < lengthof(clauses); i++)
		if (given->owners[clauses[i]] != NULL && given->owners[clauses[i]] != given->scope &&
			!containment->done[clauses[i]])
			return holds(
				containment, false,
				"a subquery groups or limits its rows in a way that the definition does not");
	return holds(containment,
				 !reordered || !(given->clauses[CLAUSE_FROM]->contains & CONTAINS_SORT),
				 "the definition's ORDER BY has undone the order of a subquery") &&
		   holds(containment,
				 !reordered || given->owners[CLAUSE_SORT] ||
					 !(given->owners[CLAUSE_LIMIT] || given->scope->query->hasDistinctOn),
				 "the query has no ORDER BY, so the definition's would decide which rows it keeps");
}

static bool
has_grouping_sets(const QueryBlock *block)
{
	return block->owners[CLAUSE_GROUP] && block->owners[CLAUSE_GROUP]->query->groupingSets;
}

static bool
match_grouping(Containment *containment)
{
	QueryBlock *defined = containment->defined;
	QueryBlock *given = containment->given;

	containment->having = given->having;
	if (containment->grain == GRAIN_ROW)
	{
		containment->same_rows &= given->owners[CLAUSE_GROUP] == NULL;
		return true;
	}
	if (containment->grain == GRAIN_FINER_GROUP)
	{
		containment->same_rows = false;
		/* A grand total has its row even when no row passes, and a group does not. */
		return holds(containment,
					 defined->clauses[CLAUSE_GROUP]->args || !given->clauses[CLAUSE_GROUP]->args,
					 "the definition is a grand total, and the query has groups") &&
			   holds(
				   containment, defined->having == NIL && !has_grouping_sets(defined),
				   "a definition with HAVING or grouping sets only serves queries that group and filter rows as it does");
	}

	/* For the same reason, it cannot be filtered afterwards. */
	containment->done[CLAUSE_GROUP] = true;
	return same_clause(containment, CLAUSE_GROUP) &&
		   (containment->where == NIL ||
			(defined->clauses[CLAUSE_GROUP]->args != NIL && !has_grouping_sets(defined))) &&
		   subtract_conditions(containment, defined->having, given->having, &containment->having);
}

static Containment *
try_grain(const Containment *common, Grain grain)
{
	Containment *containment = palloc(sizeof(Containment));

	*containment = *common;
	containment->comparison.pairs = list_copy(common->comparison.pairs);
	containment->grain = grain;
	if (match_grouping(containment) && match_late_clauses(containment) &&
		can_do_the_rest(containment))
		containment->rewritten = rewrite_over_definition(containment);
	return containment;
}

Containment *
contain(Analysis *definition, Canon *canon, bool given_values)
{
	Containment *common = palloc(sizeof(Containment));
	Containment *same;
	Containment *finer;

	*common = (Containment){definition,
							canon,
							definition->canon->root,
							canon->root,
							.comparison.given_values = given_values,
							.same_rows = true};
	common->defined->peer = common->given;
	if (!match_from(common) ||
		!subtract_conditions(common, common->defined->where, common->given->where,
							 &common->where) ||
		!is_safe_to_run(common))
		return common;

	if (common->defined->owners[CLAUSE_GROUP] == NULL)
		return try_grain(common, GRAIN_ROW);
	if (!holds(common, common->given->owners[CLAUSE_GROUP] != NULL,
			   "the definition is grouped, and the query needs single rows"))
		return common;
	same = try_grain(common, GRAIN_GROUP);
	if (same->rewritten != NULL)
		return same;
	finer = try_grain(common, GRAIN_FINER_GROUP);
	return finer->rewritten != NULL || same->reason == NULL ? finer : same;
}
