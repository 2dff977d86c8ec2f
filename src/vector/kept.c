#include "postgres.h"

#include "vector/convert.h"
#include "vector/groups.h"
#include "vector/kept.h"

#define NULL_ENTRY 0

/* Looking a function's results up by entry pays while there are no more than this. */
#define MAX_CODED_ENTRIES (256 * 1024)

struct KeptColumn
{
	MemoryContext context;
	Vector *entries;
	int rows;
	int32 *entry_of; /* for each row; NULL while each is its own entry */
	bool has_null;	 /* that is kept as NULL_ENTRY */

	/* The entries of one dictionary's codes, or NULL_ENTRY for those not met yet. */
	uint64 identity;
	int32 *by_code;
};

KeptColumn *
kept_create(Oid type, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	KeptColumn *column = palloc(sizeof(KeptColumn));

	*column = (KeptColumn){context, vector_create(type), 1};
	vector_reset_for_put(column->entries, 0);
	vector_append(column->entries, 0, true, context);
	MemoryContextSwitchTo(caller);
	return column;
}

static void
append_datums(KeptColumn *column, Vector *values, int count)
{
	const int64 *datums = vector_datums(values);

	for (int i = 0; i < count; i++)
		vector_append(column->entries, datums[i], vector_is_null(values, i), column->context);
}

static void
give_up_scale(KeptColumn *column)
{
	MemoryContext caller = MemoryContextSwitchTo(column->context);
	Vector *entries = column->entries;
	int64 *values = (int64 *) entries->values;

	for (int i = 0; i < entries->count; i++)
		values[i] = (int64) decimal_to_numeric(values[i], entries->scale, entries->scale);
	entries->scale = AS_DATUMS;
	MemoryContextSwitchTo(caller);
}

static void
append_numerics(KeptColumn *column, Vector *values, int count)
{
	Vector *entries = column->entries;
	Vector *decimals =
		column->rows == 1 || entries->scale != AS_DATUMS ? vector_decimals(values) : NULL;

	if (decimals != NULL && decimals->display == NULL &&
		(column->rows == 1 || decimals->scale == entries->scale))
	{
		entries->scale = decimals->scale;
		vector_append_integers(entries, decimals, count);
		return;
	}
	if (entries->scale != AS_DATUMS)
		give_up_scale(column);
	append_datums(column, values, count);
}

static void
map_more_rows(KeptColumn *column, int count)
{
	int mapped = column->entry_of != NULL ? column->rows : 0;

	column->entry_of = groups_grow_array(column->entry_of, sizeof(int32), mapped,
										 column->rows + count, column->context);
	for (; mapped < column->rows; mapped++)
		column->entry_of[mapped] = mapped;
}

static void
append_coded(KeptColumn *column, Vector *values, int count)
{
	if (column->by_code == NULL || column->identity != values->dictionary->identity)
	{
		if (column->by_code != NULL)
			pfree(column->by_code);
		column->by_code =
			MemoryContextAllocZero(column->context, values->dictionary->count * sizeof(int32));
		column->identity = values->dictionary->identity;
	}
	map_more_rows(column, count);
	for (int i = 0; i < count; i++)
	{
		int32 *entry = &column->by_code[values->codes[i]];

		if (vector_is_null(values, i))
		{
			column->has_null = true;
			continue;
		}
		if (*entry == NULL_ENTRY)
		{
			*entry = column->entries->count;
			vector_append(column->entries, vector_datum(values, i), false, column->context);
		}
		column->entry_of[column->rows + i] = *entry;
	}
}

static void
append_references(KeptColumn *column, Vector *values, int count)
{
	if (column->entry_of != NULL)
	{
		map_more_rows(column, count);
		for (int i = 0; i < count; i++)
			column->entry_of[column->rows + i] = column->entries->count + i;
	}
	append_datums(column, values, count);
}

void
kept_append(KeptColumn *column, Vector *values, int count)
{
	if (column->entries->byval)
		vector_append_integers(column->entries, vector_flatten(values), count);
	else if (column->entries->class == CLASS_NUMERIC)
		append_numerics(column, values, count);
	else if (values->dictionary != NULL)
		append_coded(column, values, count);
	else
		append_references(column, values, count);
	column->rows += count;
}

/* Gives the entries the bounds and the form that kernels are quickest with. */
void
kept_finish(KeptColumn *column, bool loads_row_0)
{
	Vector *entries = column->entries;

	if (entries->class == CLASS_NUMERIC && vector_decimals(entries) != NULL)
		entries = column->entries = vector_decimals(entries);
	vector_renew_identity(entries);
	if (entries->count > 1)
		((int64 *) entries->values)[NULL_ENTRY] = entries->values[1];
	entries->first_code = !loads_row_0 && !column->has_null;
	if (entries->first_code > 0 && memchr(entries->nulls + 1, true, entries->count - 1) == NULL)
		entries->nulls = NULL;
	vector_tighten(entries);
}

void
kept_load(KeptColumn *column, const int64 *numbers, const Rows *rows, Vector *out)
{
	const uint16 *positions = rows->positions;
	const int32 *entry_of = column->entry_of;
	int count = rows->count;
	int64 *pg_restrict codes;

	vector_reset(out, count);
	codes = vector_room(out, ROOM_CODES);
	if (positions == NULL)
		memcpy(codes, numbers, count * sizeof(int64));
	else
		for (int i = 0; i < count; i++)
			codes[i] = numbers[positions[i]];
	for (int i = 0; entry_of != NULL && i < count; i++)
		codes[i] = entry_of[codes[i]];
	vector_set_dictionary(out, column->entries, codes);
	if (column->entries->count > MAX_CODED_ENTRIES)
		vector_flatten(out)->dictionary = NULL;
}
