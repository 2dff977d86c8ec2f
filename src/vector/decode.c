#include "postgres.h"

#include "columnar/cursor.h"
#include "common/simd.h"
#include "vector/decode.h"

typedef struct DecodedColumn
{
	uint64 opened;
	ColumnCursor cursor;
	Vector *dictionary; /* with a last entry for NULL, if there are nulls */
	bool has_dictionary;
} DecodedColumn;

/* Turns stored integers, in the vector's own storage, into what a vector holds. */
VECTORIZED static void
apply_mapping(Decoder *decoder, DecodedColumn *column, Vector *vector)
{
	const BatchColumn *stored = column->cursor.stored;
	int64 *values = (int64 *) vector->values;
	int count = vector->count;

	if (stored->mapping == MAPPING_AREA)
	{
		int64 area = (int64) column_area(&column->cursor, decoder->context);

		for (int i = 0; i < count; i++)
			values[i] += area;
	}
	else if (stored->mapping == MAPPING_FLOAT4 || stored->mapping == MAPPING_FLOAT8)
		decimal_decode(stored->mapping, stored->scale, values, NULL, count, NULL);
	else if (vector->class != CLASS_FLOAT)
	{
		vector->scale = stored->mapping == MAPPING_NUMERIC ? stored->scale : AS_DATUMS;
		vector->min = stored->min;
		vector->max = stored->max;
	}
}

static void
decode_dictionary(Decoder *decoder, DecodedColumn *column, const Vector *model)
{
	const BatchColumn *stored = column->cursor.stored;
	const IntStream *stream = batch_at(decoder->batch, stored->dictionary);
	int count = stream->nitems;
	IntStreamCursor entries;
	int64 *values;

	if (column->dictionary == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(decoder->context);

		column->dictionary = vector_create_like(model);
		MemoryContextSwitchTo(caller);
	}
	vector_reset(column->dictionary, count + (stored->nulls != 0));
	vector_renew_identity(column->dictionary);
	values = vector_own_values(column->dictionary);
	intstream_open(&entries, stream);
	intstream_read(&entries, 0, NULL, count, values);
	if (stored->nulls != 0)
	{
		values[count] = values[0];
		((bool *) memset(vector_own_nulls(column->dictionary), false, count))[count] = true;
	}
	apply_mapping(decoder, column, column->dictionary);
	column->has_dictionary = true;
}

VECTORIZED static void
decode_nulls(Decoder *decoder, DecodedColumn *column, const Rows *rows, Vector *out)
{
	int64 flags[WINDOW_ROWS];
	uint8 *pg_restrict nulls = (uint8 *) vector_own_nulls(out);
	int64 *pg_restrict codes = (int64 *) out->codes;
	int count = rows->count;

	intstream_read(&column->cursor.nulls, decoder->first_row, rows->positions, count, flags);
	for (int i = 0; i < count; i++)
		nulls[i] = (uint8) flags[i];
	if (codes == NULL)
		return;
	for (int64 i = 0, null_code = out->dictionary->count - 1; i < count; i++)
		codes[i] ^= (codes[i] ^ null_code) & -flags[i];
}

static void
load(ColumnSource *source, int number, const Rows *rows, Vector *out)
{
	Decoder *decoder = (Decoder *) source;
	DecodedColumn *column = decoder->columns[number];
	const BatchColumn *stored;

	if (unlikely(column == NULL))
		column = decoder->columns[number] =
			MemoryContextAllocZero(decoder->context, sizeof(DecodedColumn));
	if (column->opened != decoder->opened)
	{
		column_open(&column->cursor, decoder->batch, decoder->stored_as[number]);
		column->opened = decoder->opened;
		column->has_dictionary = false;
	}
	stored = column->cursor.stored;
	if (stored->integers == 0)
	{
		vector_fill(out, 0, true, rows->count);
		return;
	}

	vector_reset(out, rows->count);
	if (out->wants_only_nulls)
	{
		if (stored->nulls != 0)
			decode_nulls(decoder, column, rows, out);
		return;
	}
	if (stored->dictionary != 0)
	{
		if (!column->has_dictionary)
			decode_dictionary(decoder, column, out);
		out->dictionary = column->dictionary;
		out->codes = vector_room(out, ROOM_CODES);
	}
	intstream_read(&column->cursor.integers, decoder->first_row, rows->positions, rows->count,
				   out->codes != NULL ? (int64 *) out->codes : vector_own_values(out));
	if (stored->dictionary == 0)
		apply_mapping(decoder, column, out);
	if (stored->nulls != 0)
		decode_nulls(decoder, column, rows, out);
	if (stored->display_scales != 0)
	{
		/* 1.0 and 1.00 share a code, so the codes say nothing. */
		vector_flatten(out)->dictionary = NULL;
		out->codes = NULL;
		intstream_read(&column->cursor.display_scales, decoder->first_row, rows->positions,
					   rows->count, vector_own_display(out));
	}
}

Decoder *
decoder_create(int ncolumns, const int *stored_as)
{
	Decoder *decoder = palloc(sizeof(Decoder));

	*decoder = (Decoder){.source.load = load,
						 .stored_as = stored_as,
						 .columns = palloc0(ncolumns * sizeof(DecodedColumn *)),
						 .context = CurrentMemoryContext};
	return decoder;
}

void
decoder_open(Decoder *decoder, const Batch *batch)
{
	decoder->batch = batch;
	decoder->first_row = 0;
	decoder->opened++;
}
