#include "postgres.h"

#include "access/transam.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/typcache.h"

#include "scan/input.h"
#include "scan/vector_nodes.h"

typedef struct VectorTop
{
	Stage stage;
	ChildInput *input;
	List *limits;
	Top *top; /* NULL if it lets every row through */
	Cutoff cutoff;
} VectorTop;

static List *
keys_of(const VectorTop *top)
{
	return child_input_columns_at(top->input,
								  list_nth(stage_plan(&top->stage)->custom_private, TOP_KEYS));
}

/* The LIMIT plus the OFFSET, or 0 if that is no use. The Limit node has checked both. */
static int
rows_wanted(VectorTop *top)
{
	int64 total = 0;
	ListCell *cell;

	foreach(cell, top->limits)
	{
		bool null;
		int64 rows = DatumGetInt64(
			ExecEvalExprSwitchContext(lfirst(cell), top->stage.node.ss.ps.ps_ExprContext, &null));

		if (null ? foreach_current_index(cell) == 0 : rows < 0 || rows > MAX_TOP_ROWS)
			return 0;
		total += null ? 0 : rows;
	}
	return (int) total;
}

static void
open_top(Stage *stage)
{
	VectorTop *top = (VectorTop *) stage;
	List *private = stage_plan(stage)->custom_private;
	int wanted = rows_wanted(top);

	stage->evaluator->source = &top->input->source;
	top->top = wanted == 0
				   ? NULL
				   : top_create(&top->input->source, keys_of(top), list_nth(private, TOP_CLAUSES),
								wanted, intVal(list_nth(private, TOP_WITH_TIES)), &top->cutoff);
}

static Yield
next_candidates(Stage *stage, Rows *window)
{
	VectorTop *top = (VectorTop *) stage;
	const Rows *rows;

	while ((rows = child_input_next(top->input)) != NULL)
		if (top->top == NULL || (rows = top_choose(top->top, rows))->count > 0)
		{
			*window = *rows;
			return YIELD_WINDOW;
		}
	return YIELD_NOTHING;
}

static void
close_top(Stage *stage)
{
	((VectorTop *) stage)->cutoff = (Cutoff){0};
}

static void
begin(CustomScanState *node, EState *estate, int flags)
{
	VectorTop *top = (VectorTop *) node;
	CustomScan *plan = stage_plan(&top->stage);
	SortGroupClause *first = linitial(list_nth(plan->custom_private, TOP_CLAUSES));
	Var *key;
	TypeCacheEntry *type;

	top->input = child_input_begin(&top->stage, 0, flags);
	top->limits = ExecInitExprList(plan->custom_exprs, &node->ss.ps);

	/* Batches have bounds in their types' own order. */
	key = linitial(keys_of(top));
	type = lookup_type_cache(key->vartype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	if (!OidIsValid(key->varcollid) &&
		(first->sortop == type->lt_opr || first->sortop == type->gt_opr))
		child_input_set_cutoff(top->input, key->varattno - 1, &top->cutoff);
}

static void
rescan(CustomScanState *node)
{
	VectorTop *top = (VectorTop *) node;

	stage_close(&top->stage);
	stage_rescan(&top->stage);
	child_input_rescan(top->input, &top->stage);
}

static void
explain(CustomScanState *node, List *ancestors, ExplainState *out)
{
	stage_explain((Stage *) node, out);
}

static const StageMethods methods = {
	{"VectorTop", begin, stage_execute, stage_end, rescan, .ExplainCustomScan = explain},
	open_top,
	next_candidates,
	close_top};

static Node *
create_state(CustomScan *plan)
{
	return stage_create(sizeof(VectorTop), &methods);
}

const CustomScanMethods vector_top_methods = {"VectorTop", create_state};
