/* One aggregate function's state for every group. Rows reach it in their order. */
#ifndef CACHEMGR_VECTOR_ACCUMULATOR_H
#define CACHEMGR_VECTOR_ACCUMULATOR_H

#include "catalog/pg_aggregate.h"
#include "nodes/execnodes.h"

#include "vector/groups.h"

typedef struct Accumulator Accumulator;

typedef struct AccumulatorMethods
{
	/* Makes room for more groups; from 0, at the start of a pass, with nothing left of the last. */
	void (*grow)(Accumulator *accumulator, int from, int to);

	/* `counts` are the rows that each group had before these. */
	void (*add)(Accumulator *accumulator, const Groups *groups, Vector **args, const int64 *counts);

	/* The results for some groups, or their transition states if the aggregate is partial. */
	void (*emit)(Accumulator *accumulator, const int64 *groups, int count, const int64 *counts,
				 Vector *out);

	bool takes_nulls; /* otherwise rows with a null first argument are left out, and not counted */
} AccumulatorMethods;

struct Accumulator
{
	const AccumulatorMethods *methods;
	Aggref *aggregate;
	Oid transition;
	Oid final;
	bool is_partial;
	bool needs_counts; /* exact ones, rather than whether a group has had rows */
	MemoryContext context;
	int capacity;
};

/* Whether the function can be computed here at all, by a kernel or by calling it. */
extern bool accumulator_supports(const Aggref *aggregate);

/* Raises as Agg would. */
extern void accumulator_check_privileges(Aggref *aggregate);

/* States will be kept in `context`. */
extern Accumulator *accumulator_create(Aggref *aggregate, MemoryContext context);

/* For the files that implement accumulators. Each returns NULL for a function it has none for. */
extern Accumulator *accumulator_for_decimals(const Accumulator *base);
extern Accumulator *accumulator_for_floats(const Accumulator *base);
extern Accumulator *accumulator_for_extremes(const Accumulator *base, Oid sort_operator);
extern Accumulator *accumulator_by_calls(const Accumulator *base, HeapTuple catalog_row);

extern void *accumulator_extend(const Accumulator *base, Size size,
								const AccumulatorMethods *methods);

static inline void *
accumulator_grow_array(Accumulator *accumulator, void *array, Size width, int from, int to)
{
	return groups_grow_array(from > 0 ? array : NULL, width, from, to, accumulator->context);
}

/* Keeps each group's greatest value, or with a `flip` of -1 its least. */
extern void extremes_keep(int64 *best, const Groups *groups, const int64 *values, int64 flip);

/* What a transition function takes for the Agg node that calls it. It keeps states in `context`. */
extern Node *accumulator_caller(MemoryContext context);

/* Raises unless the role may call the function, if there is one. */
extern void check_execute(Oid function, Oid role, ObjectType type);

#endif
