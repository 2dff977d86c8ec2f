/* Which types have bounds, and how they are compared. */
#include "postgres.h"

#include "catalog/pg_collation_d.h"
#include "catalog/pg_type_d.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"

#include "columnar/bounds.h"

/* A batch stores its bounds uncompressed, so they have to be small. */
#define MAX_BOUND_SIZE 1024

/* Comparing under a locale costs as much as encoding several whole rows. */
#define MAX_COLLATED_CANDIDATES 256

bool
bounds_follow_integers(const PendingColumn *column)
{
	switch (column->type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case MONEYOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return column->byval;
		default:
			return false;
	}
}

/* Any other collation is loaded at its first use, which can warn or raise. */
static bool
collation_is_usable(Oid collation, int count)
{
	return collation == DEFAULT_COLLATION_OID && count <= MAX_COLLATED_CANDIDATES;
}

static PGFunction
comparator(const PendingColumn *column, int count)
{
	switch (column->type)
	{
		case FLOAT4OID:
			return btfloat4cmp;
		case FLOAT8OID:
			return btfloat8cmp;
		case NUMERICOID:
			return numeric_cmp;
		case INTERVALOID:
			return interval_cmp;
		case TIMETZOID:
			return timetz_cmp;
		case UUIDOID:
			return uuid_cmp;
		case TEXTOID:
		case VARCHAROID:
			return collation_is_usable(column->collation, count) ? bttextcmp : NULL;
		case BPCHAROID:
			return collation_is_usable(column->collation, count) ? bpcharcmp : NULL;
		default:
			return NULL;
	}
}

static inline Datum
candidate_datum(const PendingColumn *column, int64 candidate)
{
	return column->byval ? (Datum) candidate : PointerGetDatum(pending_value(column, candidate));
}

static inline bool
precedes(PGFunction compare, const PendingColumn *column, int64 a, int64 b)
{
	return a != b && DatumGetInt32(DirectFunctionCall2Coll(compare, column->collation,
														   candidate_datum(column, a),
														   candidate_datum(column, b))) < 0;
}

bool
bounds_search(const PendingColumn *column, const int64 *candidates, int count, int64 *min,
			  int64 *max)
{
	PGFunction compare = comparator(column, count);

	if (compare == NULL)
		return false;

	*min = *max = candidates[0];
	for (int i = 0; i < count; i++)
	{
		if (!column->byval &&
			pending_value_size(column, pending_value(column, candidates[i])) > MAX_BOUND_SIZE)
			return false;
		if (precedes(compare, column, *max, candidates[i]))
			*max = candidates[i];
		else if (precedes(compare, column, candidates[i], *min))
			*min = candidates[i];
	}
	return true;
}

static inline int
compare_bytes(const PendingColumn *column, int64 offset_a, int64 offset_b)
{
	const char *a = pending_value(column, offset_a);
	const char *b = pending_value(column, offset_b);
	int length_a = VARSIZE_ANY_EXHDR(a);
	int length_b = VARSIZE_ANY_EXHDR(b);
	int order;

	if (column->type == BPCHAROID)
	{
		length_a = bpchartruelen(VARDATA_ANY(a), length_a);
		length_b = bpchartruelen(VARDATA_ANY(b), length_b);
	}
	order = memcmp(VARDATA_ANY(a), VARDATA_ANY(b), Min(length_a, length_b));
	return order != 0 ? order : length_a - length_b;
}

bool
bounds_search_bytewise(const PendingColumn *column, const int64 *candidates, int count, int64 *min,
					   int64 *max)
{
	if (column->type != TEXTOID && column->type != VARCHAROID && column->type != BPCHAROID)
		return false;

	*min = *max = candidates[0];
	for (int i = 1; i < count; i++)
	{
		if (candidates[i] == candidates[i - 1])
			continue;
		if (compare_bytes(column, *max, candidates[i]) < 0)
			*max = candidates[i];
		else if (compare_bytes(column, candidates[i], *min) < 0)
			*min = candidates[i];
	}
	return pending_value_size(column, pending_value(column, *min)) <= MAX_BOUND_SIZE &&
		   pending_value_size(column, pending_value(column, *max)) <= MAX_BOUND_SIZE;
}
