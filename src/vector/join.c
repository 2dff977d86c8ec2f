#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "common/simd.h"
#include "vector/convert.h"
#include "vector/grouper.h"
#include "vector/join.h"
#include "vector/spill.h"

/* Inner row 0 is all nulls, and stands for no match. */
#define NO_ROW 0

/* Looking a function's results up by inner row pays while there are no more than this. */
#define MAX_CODED_ROWS (256 * 1024)

typedef struct Side
{
	JoinSidePlan plan;
	ColumnSource *input;
	int ncolumns;
	Expression **columns;
	Expression **keys;
	Vector *key_values[MAX_GROUP_KEYS];
	Vector **spilled;
	Spill *spill;
	Rows read_back;
} Side;

struct Joiner
{
	ColumnSource source;
	JoinType kind;
	Side outer;
	Side inner;
	Grouper *grouper;
	bool is_built;

	/* The inner rows. Those of one key are chained, the latest first, as in PostgreSQL's table. */
	Vector **stored;
	Vector *chain;
	Vector *heads; /* for each group */
	bool has_chains;
	bool is_unique; /* a group's row is its number plus 1 */

	/* The outer window, and how far its matches have been given out. */
	const Rows *probed;
	Groups groups;
	int next_outer;
	int64 next_inner;

	/* The window of joined rows. */
	Subset matched; /* its indexes are into `probed` */
	const Rows *outer_rows;
	int64 inner_rows[WINDOW_ROWS];
	uint64 serial;
	Subset narrowed;
	uint64 narrowed_for;
};

static void
load_outer(Joiner *joiner, int column, const Rows *rows, Vector *out)
{
	ColumnSource *source = joiner->outer.plan.evaluator->source;
	Subset *narrowed = &joiner->narrowed;

	if (rows->serial != joiner->serial && rows->serial != joiner->narrowed_for)
	{
		for (int i = 0; i < rows->count; i++)
			narrowed->positions[i] = rows_position(joiner->outer_rows, rows_position(rows, i));
		narrowed->rows = rows_make(rows->count, narrowed->positions);
		joiner->narrowed_for = rows->serial;
	}
	source->load(source, column,
				 rows->serial == joiner->serial ? joiner->outer_rows : &narrowed->rows, out);
}

static void
load(ColumnSource *source, int column, const Rows *rows, Vector *out)
{
	Joiner *joiner = (Joiner *) source;
	Vector *stored;
	int64 *codes;

	if (column < joiner->outer.ncolumns)
	{
		load_outer(joiner, column, rows, out);
		return;
	}
	stored = joiner->stored[column - joiner->outer.ncolumns];
	vector_reset(out, rows->count);
	codes = vector_room(out, ROOM_CODES);
	if (rows->positions == NULL)
		memcpy(codes, joiner->inner_rows, rows->count * sizeof(int64));
	else
		for (int i = 0; i < rows->count; i++)
			codes[i] = joiner->inner_rows[rows->positions[i]];
	vector_set_dictionary(out, stored, codes);
	if (stored->count > MAX_CODED_ROWS)
		vector_flatten(out)->dictionary = NULL;
}

static void
prepare_side(Side *side, const JoinSidePlan *plan, Size budget)
{
	*side = (Side){*plan, plan->evaluator->source, list_length(plan->columns)};
	side->columns = palloc(side->ncolumns * sizeof(Expression *));
	side->keys = palloc(list_length(plan->keys) * sizeof(Expression *));
	side->spilled = palloc(side->ncolumns * sizeof(Vector *));
	side->spill = spill_create(side->ncolumns, budget);
	for (int i = 0; i < side->ncolumns; i++)
		side->columns[i] = expression_compile(plan->evaluator, list_nth(plan->columns, i));
	for (int i = 0; i < list_length(plan->keys); i++)
		side->keys[i] = expression_compile(plan->evaluator, list_nth(plan->keys, i));
}

Joiner *
joiner_create(const JoinPlan *plan)
{
	Joiner *joiner = palloc0(sizeof(Joiner));
	Size budget = get_hash_memory_limit();

	joiner->source.load = load;
	joiner->kind = plan->kind;
	prepare_side(&joiner->outer, &plan->outer, budget);
	prepare_side(&joiner->inner, &plan->inner, budget);
	joiner->grouper =
		grouper_create(list_length(plan->inner.keys), plan->key_types, budget, plan->outer_rows);
	joiner->stored = palloc(joiner->inner.ncolumns * sizeof(Vector *));
	return joiner;
}

ColumnSource *
joiner_source(Joiner *joiner)
{
	return &joiner->source;
}

/* Reads the side's next window, and looks its keys up.  */
static const Rows *
read_side(Joiner *joiner, Side *side)
{
	Evaluator *evaluator = side->plan.evaluator;
	const Rows *rows = evaluator->source == side->input			   ? side->plan.next(side->input)
					   : spill_read(side->spill, &side->read_back) ? &side->read_back
																   : NULL;
	MemoryContext caller;

	if (rows == NULL)
		return NULL;
	MemoryContextReset(evaluator->window);
	caller = MemoryContextSwitchTo(evaluator->window);
	for (int key = 0; key < joiner->grouper->nkeys; key++)
		side->key_values[key] = expression_evaluate(side->keys[key], rows);
	grouper_find(joiner->grouper, side->key_values, rows->count, side == &joiner->inner,
				 &joiner->groups);
	MemoryContextSwitchTo(caller);
	return rows;
}

static bool
has_null_key(const Joiner *joiner, const Side *side, int row)
{
	for (int key = 0; key < joiner->grouper->nkeys; key++)
		if (vector_is_null(side->key_values[key], row))
			return true;
	return false;
}

/* Sets aside the rows whose keys have no group. Those with a null key match nothing anyway. */
static void
spill_missing(Joiner *joiner, Side *side, const Rows *rows, bool *was_spilled)
{
	MemoryContext caller = MemoryContextSwitchTo(side->plan.evaluator->window);
	uint64 hashes[WINDOW_ROWS];
	uint16 missing[WINDOW_ROWS];
	int count = 0;

	for (int i = 0; i < rows->count; i++)
	{
		missing[count] = i;
		count += was_spilled[i] =
			joiner->groups.ids[i] == NO_GROUP && !has_null_key(joiner, side, i);
	}
	grouper_hash(joiner->grouper, side->key_values, rows->count, side->spill->depth, hashes);
	for (int i = 0; i < side->ncolumns; i++)
		side->spilled[i] = expression_evaluate(side->columns[i], rows);
	spill_write(side->spill, side->spilled, hashes, missing, count);
	spill_begin_split(joiner->outer.spill);
	MemoryContextSwitchTo(caller);
}

static Vector *
start_store(Oid type, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Vector *store = vector_create(type);

	vector_reset_for_put(store, 0);
	vector_renew_identity(store);
	MemoryContextSwitchTo(caller);
	return store;
}

static void
store_rows(Joiner *joiner, const Rows *rows)
{
	Side *inner = &joiner->inner;
	MemoryContext kept = joiner->grouper->context;
	MemoryContext caller = MemoryContextSwitchTo(inner->plan.evaluator->window);
	bool needs_one = joiner->kind == JOIN_SEMI || joiner->kind == JOIN_ANTI;

	while (joiner->heads->count < grouper_count(joiner->grouper))
		vector_append(joiner->heads, NO_ROW, false, kept);
	for (int i = 0; i < rows->count; i++)
	{
		int32 group = joiner->groups.ids[i];
		int64 *head = (int64 *) &joiner->heads->values[Max(group, 0)];

		if (group == NO_GROUP || (needs_one && *head != NO_ROW))
			continue;
		if (has_null_key(joiner, inner, i))
		{
			joiner->is_unique = false;
			continue;
		}
		joiner->is_unique &= joiner->chain->count == group + 1;
		joiner->has_chains |= *head != NO_ROW;
		vector_append(joiner->chain, *head, false, kept);
		*head = joiner->chain->count - 1;
		for (int column = 0; column < inner->ncolumns; column++)
		{
			Vector *values = expression_evaluate(inner->columns[column], rows);
			bool null = vector_is_null(values, i);

			vector_append(joiner->stored[column], null ? 0 : vector_datum(values, i), null, kept);
		}
	}
	MemoryContextSwitchTo(caller);
}

/* Gives the columns the bounds and the forms that kernels are quickest with. */
static void
finish_store(Joiner *joiner)
{
	for (int column = 0; column < joiner->inner.ncolumns; column++)
	{
		Vector *stored = joiner->stored[column];

		if (stored->class == CLASS_NUMERIC && vector_decimals(stored) != NULL)
			vector_renew_identity(stored = joiner->stored[column] = vector_decimals(stored));
		if (stored->count > 1)
			((int64 *) stored->values)[NO_ROW] = stored->values[1];
		stored->first_code = joiner->kind != JOIN_LEFT && joiner->kind != JOIN_ANTI;
		if (stored->first_code > 0 && stored->nulls != NULL &&
			memchr(stored->nulls + 1, true, stored->count - 1) == NULL)
			stored->nulls = NULL;
		vector_tighten(stored);
	}
}

static void
build(Joiner *joiner)
{
	MemoryContext kept = joiner->grouper->context;
	bool was_spilled[WINDOW_ROWS];
	const Rows *rows;

	grouper_restart(joiner->grouper);
	joiner->heads = start_store(INT8OID, kept);
	vector_append(joiner->chain = start_store(INT8OID, kept), NO_ROW, false, kept);
	for (int column = 0; column < joiner->inner.ncolumns; column++)
	{
		Var *var = list_nth(joiner->inner.plan.columns, column);

		vector_append(joiner->stored[column] = start_store(var->vartype, kept), 0, true, kept);
	}
	joiner->is_unique = true;
	joiner->has_chains = false;
	while ((rows = read_side(joiner, &joiner->inner)) != NULL)
	{
		if (joiner->groups.missing > 0)
			spill_missing(joiner, &joiner->inner, rows, was_spilled);
		store_rows(joiner, rows);
	}
	finish_store(joiner);
	joiner->is_built = true;
	joiner->probed = NULL;
}

/* Replaces the outer rows' groups with their first inner rows; -1 for one that is set aside. */
VECTORIZED static void
find_first_matches(Joiner *joiner)
{
	int32 *ids = joiner->groups.ids;
	int count = joiner->probed->count;
	bool is_splitting = spill_is_splitting(joiner->inner.spill);
	bool was_spilled[WINDOW_ROWS];

	if (is_splitting)
		spill_missing(joiner, &joiner->outer, joiner->probed, was_spilled);
	if (joiner->is_unique)
		for (int i = 0; i < count; i++)
			ids[i]++;
	else
		for (int i = 0; i < count; i++)
			ids[i] = ids[i] == NO_GROUP ? NO_ROW : (int32) joiner->heads->values[ids[i]];
	for (int i = 0; is_splitting && i < count; i++)
		ids[i] = was_spilled[i] ? -1 : ids[i];
	joiner->next_outer = 0;
	joiner->next_inner = NO_ROW;
}

VECTORIZED static void
pair_once(Joiner *joiner)
{
	const int32 *firsts = joiner->groups.ids;
	int32 least = joiner->kind == JOIN_INNER || joiner->kind == JOIN_SEMI ? 1 : NO_ROW;
	int32 most = joiner->kind == JOIN_ANTI ? NO_ROW : PG_INT32_MAX;
	int count = joiner->probed->count;
	int64 *pg_restrict inner_rows = joiner->inner_rows;
	int64 mask[WINDOW_ROWS];
	int64 kept = 0;

	for (int i = 0; i < count; i++)
	{
		kept += mask[i] = (firsts[i] >= least) & (firsts[i] <= most);
		inner_rows[i] = firsts[i];
	}
	joiner->next_outer = count;
	joiner->outer_rows =
		kept == count ? joiner->probed : subset_choose(&joiner->matched, joiner->probed, mask);
	for (int i = 0; kept < count && i < kept; i++)
		inner_rows[i] = firsts[joiner->matched.indexes[i]];
}

static void
pair_along_chains(Joiner *joiner)
{
	Subset *matched = &joiner->matched;
	int count = 0;

	while (count < WINDOW_ROWS && joiner->next_outer < joiner->probed->count)
	{
		int64 row = joiner->next_inner != NO_ROW ? joiner->next_inner
												 : joiner->groups.ids[joiner->next_outer];

		if (row > NO_ROW || (row == NO_ROW && joiner->kind == JOIN_LEFT))
		{
			matched->positions[count] = rows_position(joiner->probed, joiner->next_outer);
			joiner->inner_rows[count++] = row;
		}
		joiner->next_inner = row > NO_ROW ? joiner->chain->values[row] : NO_ROW;
		joiner->next_outer += joiner->next_inner == NO_ROW;
	}
	matched->rows = rows_make(count, matched->positions);
	joiner->outer_rows = &matched->rows;
}

static bool
is_futile(const Joiner *joiner)
{
	return joiner->chain->count == 1 && !spill_is_splitting(joiner->inner.spill) &&
		   (joiner->kind == JOIN_INNER || joiner->kind == JOIN_SEMI);
}

static bool
probe_next(Joiner *joiner)
{
	for (;;)
	{
		if (!joiner->is_built)
			build(joiner);
		if (!is_futile(joiner) && (joiner->probed = read_side(joiner, &joiner->outer)) != NULL)
			break;
		joiner->probed = NULL;
		if (!spill_next_run(joiner->inner.spill) || !spill_next_run(joiner->outer.spill))
			return false;
		joiner->inner.plan.evaluator->source = &joiner->inner.spill->source;
		joiner->outer.plan.evaluator->source = &joiner->outer.spill->source;
		joiner->is_built = false;
	}
	find_first_matches(joiner);
	return true;
}

bool
joiner_next(Joiner *joiner, Rows *window)
{
	do
	{
		CHECK_FOR_INTERRUPTS();
		if ((joiner->probed == NULL || joiner->next_outer == joiner->probed->count) &&
			!probe_next(joiner))
			return false;
		(joiner->has_chains ? pair_along_chains : pair_once)(joiner);
	} while (joiner->outer_rows->count == 0);
	*window = rows_make(joiner->outer_rows->count, NULL);
	joiner->serial = window->serial;
	return true;
}

void
joiner_clear(Joiner *joiner)
{
	for (int i = 0; i < 2; i++)
	{
		Side *side = i == 0 ? &joiner->outer : &joiner->inner;

		spill_clear(side->spill);
		side->plan.evaluator->source = side->input;
		evaluator_rescan(side->plan.evaluator);
	}
	joiner->is_built = false;
	joiner->probed = NULL;
}
