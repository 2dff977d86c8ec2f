/*
 * A run is a series of slices. A slice has a header and then, for each column, a tag and an integer
 * for each row, and the values that those point to.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "columnar/bytes.h"
#include "vector/convert.h"
#include "vector/spill.h"

#define MIN_RUNS 4
#define MAX_RUNS 64

/* A window takes slices until the next might not fit. */
#define MAX_SLICE_ROWS (WINDOW_ROWS / 8)

/* Any other tag is the display scale of a scaled numeric. */
#define TAG_NULL (-2)
#define TAG_DATUM AS_DATUMS

typedef struct SliceHeader
{
	Size size;
	int64 rows;
} SliceHeader;

static void
load(ColumnSource *source, int column, const Rows *rows, Vector *out)
{
	vector_select(out, ((Spill *) source)->columns[column], rows->positions, rows->count);
}

Spill *
spill_create(int ncolumns, Size budget)
{
	Spill *spill = palloc(sizeof(Spill));
	Size buffers = Max(Min(budget / 4 / BLCKSZ, MAX_RUNS), MIN_RUNS);

	*spill = (Spill){.source.load = load,
					 .ncolumns = ncolumns,
					 .nruns = (int) pg_prevpower2_size_t(buffers),
					 .context = CurrentMemoryContext,
					 .columns = palloc0(ncolumns * sizeof(Vector *))};
	return spill;
}

bool
spill_is_splitting(const Spill *spill)
{
	return spill->writing != NULL;
}

void
spill_begin_split(Spill *spill)
{
	if (spill->writing == NULL)
		spill->writing =
			MemoryContextAllocZero(spill->context, spill->nruns * sizeof(LogicalTape *));
}

static void
append_column(ByteArray *out, Vector *column, const uint16 *rows, int count)
{
	Size start = bytes_extend(out, count * (sizeof(int64) + sizeof(int8)), MAXIMUM_ALIGNOF);

	if (column->nulls == NULL && column->display == NULL &&
		(column->byval || column->scale != AS_DATUMS))
	{
		int64 *pg_restrict integers = (int64 *) (out->data + start);

		for (int i = 0; i < count; i++)
			integers[i] = column->values[rows[i]];
		memset(integers + count, column->scale, count);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		int64 value = column->values[rows[i]];
		int tag =
			vector_is_null(column, rows[i]) ? TAG_NULL : vector_display_scale(column, rows[i]);

		if (tag > column->scale)
		{
			value = (int64) vector_datum(column, rows[i]);
			tag = TAG_DATUM;
		}
		if (tag >= 0 && tag < column->scale)
			value /= powers_of_ten[column->scale - tag];
		else if (tag == TAG_DATUM && !column->byval)
		{
			Datum plain = column->typlen == -1 ? PointerGetDatum(varlena_of(value)) : (Datum) value;

			value =
				(int64) bytes_append(out, DatumGetPointer(plain),
									 datumGetSize(plain, false, column->typlen), MAXIMUM_ALIGNOF);
		}
		((int64 *) (out->data + start))[i] = value;
		((int8 *) (out->data + start + count * sizeof(int64)))[i] = (int8) tag;
	}
}

static void
write_slice(Spill *spill, int run, ByteArray *out, Vector **columns, const uint16 *rows, int count)
{
	MemoryContext caller;

	out->size = 0;
	bytes_extend(out, sizeof(SliceHeader) + spill->ncolumns * sizeof(uint64), MAXIMUM_ALIGNOF);
	for (int column = 0; column < spill->ncolumns; column++)
	{
		((uint64 *) (out->data + sizeof(SliceHeader)))[column] = MAXALIGN(out->size);
		if (columns[column] != NULL)
			append_column(out, columns[column], rows, count);
	}
	*(SliceHeader *) out->data = (SliceHeader){out->size, count};

	caller = MemoryContextSwitchTo(spill->context);
	if (spill->file == NULL)
		spill->file = LogicalTapeSetCreate(true, NULL, -1);
	if (spill->writing[run] == NULL)
		spill->writing[run] = LogicalTapeCreate(spill->file);
	LogicalTapeWrite(spill->writing[run], out->data, out->size);
	MemoryContextSwitchTo(caller);
}

void
spill_write(Spill *spill, Vector **columns, const uint64 *hashes, const uint16 *indexes, int count)
{
	uint16 ends[MAX_RUNS + 1] = {0};
	uint16 sorted[WINDOW_ROWS];
	uint64 mask = spill->nruns - 1;
	ByteArray out;

	spill_begin_split(spill);
	spill->rows_written += count;
	for (int column = 0; column < spill->ncolumns; column++)
		if (columns[column] != NULL && vector_flatten(columns[column]) &&
			spill->columns[column] == NULL)
		{
			MemoryContext caller = MemoryContextSwitchTo(spill->context);

			spill->columns[column] = vector_create_like(columns[column]);
			MemoryContextSwitchTo(caller);
		}

	for (int i = 0; i < count; i++)
		ends[(hashes[indexes != NULL ? indexes[i] : i] & mask) + 1]++;
	for (int run = 1; run < spill->nruns; run++)
		ends[run] += ends[run - 1];
	for (int i = 0; i < count; i++)
	{
		int row = indexes != NULL ? indexes[i] : i;

		sorted[ends[hashes[row] & mask]++] = row;
	}

	bytes_init(&out, 4096);
	for (int run = 0, start = 0; run < spill->nruns; start = ends[run++])
		for (; start < ends[run]; start += MAX_SLICE_ROWS)
			write_slice(spill, run, &out, columns, &sorted[start],
						Min(ends[run] - start, MAX_SLICE_ROWS));
	pfree(out.data);
}

bool
spill_next_run(Spill *spill)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->context);
	SpillRun *next;

	if (spill->reading != NULL)
		LogicalTapeClose(spill->reading);
	spill->reading = NULL;
	for (int run = 0; spill->writing != NULL && run < spill->nruns; run++)
	{
		SpillRun finished = {spill->writing[run], spill->depth + 1};

		if (finished.tape != NULL)
			LogicalTapeRewindForRead(finished.tape, 4 * BLCKSZ);
		spill->runs =
			lappend(spill->runs, memcpy(palloc(sizeof(SpillRun)), &finished, sizeof(finished)));
	}
	if (spill->writing != NULL)
		pfree(spill->writing);
	spill->writing = NULL;
	MemoryContextSwitchTo(caller);
	if (spill->runs == NIL)
		return false;

	next = llast(spill->runs);
	spill->runs = list_delete_last(spill->runs);
	spill->reading = next->tape;
	spill->depth = next->depth;
	pfree(next);
	return true;
}

static void
read_exactly(Spill *spill, void *to, Size size)
{
	if (LogicalTapeRead(spill->reading, to, size) != size)
		ereport(ERROR, errcode_for_file_access(), errmsg("unexpected end of temporary file"));
}

/* Numerics stay scaled integers as long as all of the window's have one scale. */
static void
restore_rows(Vector *column, const char *slice, uint64 start, int first, int count)
{
	const int64 *values = (const int64 *) (slice + start);
	const int8 *tags = (const int8 *) (values + count);

	if (first == 0)
		column->scale = Max(tags[0], AS_DATUMS);
	if ((column->byval || column->scale != AS_DATUMS) && tags[0] == column->scale &&
		memcmp(tags, tags + 1, count - 1) == 0)
	{
		memcpy((int64 *) column->values + first, values, count * sizeof(int64));
		return;
	}
	for (int i = 0; i < count; i++)
	{
		int64 value = values[i];

		if (unlikely(tags[i] != column->scale && tags[i] != TAG_NULL && column->scale != AS_DATUMS))
		{
			for (int row = 0; row < first + i; row++)
				((int64 *) column->values)[row] =
					(int64) decimal_to_numeric(column->values[row], column->scale, column->scale);
			column->scale = AS_DATUMS;
		}
		if (tags[i] == TAG_DATUM && !column->byval)
			value += (int64) slice;
		else if (tags[i] >= 0 && column->scale == AS_DATUMS)
			value = (int64) decimal_to_numeric(value, tags[i], tags[i]);
		vector_put(column, first + i, value, tags[i] == TAG_NULL);
	}
}

bool
spill_read(Spill *spill, Rows *window)
{
	MemoryContext caller;
	SliceHeader header;
	Size bytes = 0;
	int count = 0;

	CHECK_FOR_INTERRUPTS();
	if (spill->reading == NULL)
		return false;
	if (spill->window == NULL)
		spill->window =
			AllocSetContextCreate(spill->context, "cachemgr spill", ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(spill->window);
	for (int column = 0; column < spill->ncolumns; column++)
		if (spill->columns[column] != NULL)
			vector_reset_for_put(spill->columns[column], WINDOW_ROWS);

	while (count <= WINDOW_ROWS - MAX_SLICE_ROWS && bytes < FULL_WINDOW_BYTES)
	{
		char *slice;

		/* The tape makes its buffer when it is first read. */
		caller = MemoryContextSwitchTo(spill->context);
		if (LogicalTapeRead(spill->reading, &header, sizeof(header)) == 0)
			header.rows = 0;
		MemoryContextSwitchTo(caller);
		if (header.rows == 0)
			break;
		slice = MemoryContextAllocHuge(spill->window, header.size);
		read_exactly(spill, slice + sizeof(header), header.size - sizeof(header));
		MemoryContextSwitchTo(spill->window);
		for (int column = 0; column < spill->ncolumns; column++)
			if (spill->columns[column] != NULL)
				restore_rows(spill->columns[column], slice,
							 ((uint64 *) (slice + sizeof(header)))[column], count,
							 (int) header.rows);
		MemoryContextSwitchTo(caller);
		count += (int) header.rows;
		bytes += header.size;
	}
	*window = rows_make(count, NULL);
	return count > 0;
}

void
spill_clear(Spill *spill)
{
	while (spill_next_run(spill))
		continue;
	if (spill->file != NULL)
		LogicalTapeSetClose(spill->file);
	spill->file = NULL;
	spill->depth = 0;
}
