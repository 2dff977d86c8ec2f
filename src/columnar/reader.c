/*
 * Turning a batch back into rows.
 *
 * Columns are decoded a chunk of rows at a time, in one tight loop per step,
 * and rows are then handed out from the chunk.
 */
#include "postgres.h"

#include "columnar/cursor.h"
#include "columnar/decimal.h"

/* A chunk should stay in the processor's cache, so wide rows get fewer. */
#define CHUNK_VALUES 4096
#define MIN_CHUNK_ROWS 16
#define MAX_CHUNK_ROWS 256

typedef struct ColumnReader
{
	int column;
	ColumnCursor cursor;
	const char *area;
} ColumnReader;

struct BatchReader
{
	MemoryContext context;
	const Batch *batch;
	int decoded_rows; /* of the batch, including this chunk */
	int chunk_rows;
	int next_row; /* within the chunk */

	/* The chunk, in one allocation of `capacity` rows */
	int capacity;
	Datum *values;			  /* row by row */
	DecimalNumeric *numerics; /* column by column */
	bool *nulls;			  /* row by row */

	int ncolumns;
	ColumnReader columns[FLEXIBLE_ARRAY_MEMBER];
};

BatchReader *
batch_reader_create(int ncolumns, const int *columns)
{
	BatchReader *reader = palloc0(offsetof(BatchReader, columns) + ncolumns * sizeof(ColumnReader));

	reader->context = CurrentMemoryContext;
	reader->ncolumns = ncolumns;
	for (int i = 0; i < ncolumns; i++)
		reader->columns[i].column = columns[i];
	return reader;
}

void
batch_reader_open(BatchReader *reader, const Batch *batch)
{
	reader->batch = batch;
	reader->decoded_rows = 0;
	reader->chunk_rows = 0;
	reader->next_row = 0;
}

static void
reserve_chunk(BatchReader *reader, int nrows)
{
	Size nvalues = (Size) nrows * reader->ncolumns;

	if (nrows <= reader->capacity)
		return;

	Datum *chunk = MemoryContextAlloc(
		reader->context, nvalues * (sizeof(Datum) + sizeof(DecimalNumeric) + sizeof(bool)));

	if (reader->values != NULL)
		pfree(reader->values);
	reader->values = chunk;
	reader->numerics = (DecimalNumeric *) (reader->values + nvalues);
	reader->nulls = (bool *) (reader->numerics + nvalues);
	reader->capacity = nrows;
}

static void
open_column(BatchReader *reader, ColumnReader *column)
{
	column_open(&column->cursor, reader->batch, column->column);

	/* A column that is asked for twice is decompressed once. */
	for (const ColumnReader *earlier = reader->columns;
		 column->cursor.stored->area_lz4_size != 0 && earlier < column; earlier++)
	{
		if (earlier->column == column->column)
			column->cursor.area = earlier->area;
	}
	column->area = column_area(&column->cursor, reader->context);
}

/* Decodes `count` of the column's values, as Datums widened to 64 bits. */
static void
decode_values(const Batch *batch, ColumnReader *column, int first, int count,
			  int64 *pg_restrict values, DecimalNumeric *numerics)
{
	const BatchColumn *stored = column->cursor.stored;

	intstream_read(&column->cursor.integers, first, NULL, count, values);

	if (stored->dictionary != 0)
	{
		const IntStream *dictionary = batch_at(batch, stored->dictionary);

		for (int i = 0; i < count; i++)
			values[i] = intstream_item(dictionary, values[i]);
	}

	if (stored->mapping == MAPPING_AREA)
	{
		for (int i = 0; i < count; i++)
			values[i] = PointerGetDatum(column->area + values[i]);
	}
	else if (stored->display_scales != 0)
	{
		int64 display_scales[MAX_CHUNK_ROWS];

		intstream_read(&column->cursor.display_scales, first, NULL, count, display_scales);
		decimal_decode(stored->mapping, stored->scale, values, display_scales, count, numerics);
	}
	else if (stored->mapping != MAPPING_DATUM)
		decimal_decode(stored->mapping, stored->scale, values, NULL, count, numerics);
}

/* Fills one output position of the chunk's rows. */
static void
decode_column(BatchReader *reader, int position, int count)
{
	ColumnReader *column = &reader->columns[position];
	const BatchColumn *stored = batch_column(reader->batch, column->column);
	bool all_null = stored->integers == 0;
	Size stride = reader->ncolumns;
	Datum *values = reader->values + position;
	bool *nulls = reader->nulls + position;
	int64 decoded[MAX_CHUNK_ROWS];

	if (reader->decoded_rows == 0)
		open_column(reader, column);

	if (all_null)
		memset(decoded, 0, count * sizeof(int64));
	else
		decode_values(reader->batch, column, reader->decoded_rows, count, decoded,
					  reader->numerics + position * count);
	for (int i = 0; i < count; i++)
	{
		values[i * stride] = (Datum) decoded[i];
		nulls[i * stride] = all_null;
	}

	if (stored->nulls != 0)
	{
		intstream_read(&column->cursor.nulls, reader->decoded_rows, NULL, count, decoded);
		for (int i = 0; i < count; i++)
		{
			nulls[i * stride] = decoded[i] != 0;
			values[i * stride] &= (Datum) (decoded[i] - 1); /* 0 for a null */
		}
	}
}

static pg_noinline bool
decode_chunk(BatchReader *reader)
{
	int count = reader->batch->nrows - reader->decoded_rows;

	if (count == 0)
		return false;
	count = Min(count, MAX_CHUNK_ROWS);
	if (count * reader->ncolumns > CHUNK_VALUES)
		count = Min(count, Max(CHUNK_VALUES / reader->ncolumns, MIN_CHUNK_ROWS));

	reserve_chunk(reader, count);
	for (int i = 0; i < reader->ncolumns; i++)
		decode_column(reader, i, count);
	reader->decoded_rows += count;
	reader->chunk_rows = count;
	reader->next_row = 0;
	return true;
}

bool
batch_reader_next(BatchReader *reader, Datum *values, bool *nulls)
{
	if (reader->next_row == reader->chunk_rows && !decode_chunk(reader))
		return false;

	int ncolumns = reader->ncolumns;
	int first = reader->next_row++ * ncolumns;
	const Datum *row_values = reader->values + first;
	const bool *row_nulls = reader->nulls + first;

	for (int i = 0; i < ncolumns; i++)
	{
		values[i] = row_values[i];
		nulls[i] = row_nulls[i];
	}
	return true;
}
