/* Collecting rows, column by column, until they make a batch. */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "fmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "columnar/encode.h"
#include "columnar/stream.h"

#define FULL_BATCH_BYTES (4 * 1024 * 1024)

/* Arrays start this small, since most results are. */
#define INITIAL_ROWS 16
#define INITIAL_AREA_BYTES 256

/* 2^10 registers, for a standard error of about 3%. */
#define SKETCH_WIDTH 10

struct BatchBuilder
{
	MemoryContext scratch; /* reset after each use */
	bool compress;
	int max_rows;
	Size row_bytes; /* what a row counts for besides its areas */

	int nrows;
	int capacity; /* of the columns' arrays, in rows */
	Size pending_bytes;
	ByteArray batch; /* the last one finished */

	int ncolumns;
	PendingColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

static void
init_column(PendingColumn *column, Form_pg_attribute attribute)
{
	/* No hand-numbered type is a domain, which saves most lookups. */
	column->type = attribute->atttypid < FirstGenbkiObjectId ? attribute->atttypid
															 : getBaseType(attribute->atttypid);
	column->collation = attribute->attcollation;
	column->typlen = attribute->attlen;
	column->byval = attribute->attbyval;
	column->packable = attribute->attstorage != TYPSTORAGE_PLAIN;
	column->alignment = att_align_nominal(1, attribute->attalign);

	column->integers = pending_alloc_integers(INITIAL_ROWS);
	column->nulls = palloc(INITIAL_ROWS * sizeof(bool));
	if (!column->byval)
		bytes_init(&column->area, INITIAL_AREA_BYTES);
}

BatchBuilder *
batch_builder_create(TupleDesc desc, int max_rows, bool compress, bool sketch)
{
	BatchBuilder *builder =
		palloc0(offsetof(BatchBuilder, columns) + desc->natts * sizeof(PendingColumn));

	Assert(max_rows > 0);
	builder->scratch = AllocSetContextCreate(CurrentMemoryContext, "cachemgr batch encoding",
											 ALLOCSET_DEFAULT_SIZES);
	builder->compress = compress;
	builder->max_rows = max_rows;
	builder->capacity = INITIAL_ROWS;
	builder->ncolumns = desc->natts;
	bytes_init(&builder->batch, (desc->natts + 1) * 2 * sizeof(BatchColumn));

	for (int i = 0; i < desc->natts; i++)
	{
		PendingColumn *column = &builder->columns[i];

		init_column(column, TupleDescAttr(desc, i));
		if ((column->is_sketched = sketch))
			initHyperLogLog(&column->sketch, SKETCH_WIDTH);

		/* Nulls count too, or wide rows of them could grow without limit. */
		builder->row_bytes += column->byval ? column->typlen : 1;
	}
	return builder;
}

static void
grow_rows(BatchBuilder *builder)
{
	int64 capacity = (int64) builder->capacity * 4;

	if (builder->capacity < builder->max_rows)
		capacity = Min(capacity, builder->max_rows);
	capacity = Min(capacity, PG_INT32_MAX);

	for (int i = 0; i < builder->ncolumns; i++)
	{
		PendingColumn *column = &builder->columns[i];

		column->integers = repalloc_huge(column->integers, capacity * sizeof(int64));
		column->nulls = repalloc_huge(column->nulls, capacity * sizeof(bool));
	}
	builder->capacity = capacity;
}

/* Copies a detoasted varlena, with the shortest header that it may have. */
static inline Size
add_varlena(PendingColumn *column, const char *value)
{
	ByteArray *area = &column->area;
	Size size = VARSIZE_ANY_EXHDR(value);
	Size offset;

	if (column->packable && size + VARHDRSZ_SHORT <= VARATT_SHORT_MAX)
	{
		offset = bytes_extend(area, VARHDRSZ_SHORT + size, 1);
		SET_VARSIZE_SHORT(area->data + offset, VARHDRSZ_SHORT + size);
	}
	else
	{
		offset = bytes_extend(area, VARHDRSZ + size, column->alignment);
		SET_VARSIZE(area->data + offset, VARHDRSZ + size);
	}
	memcpy(area->data + area->size - size, VARDATA_ANY(value), size);
	return offset;
}

static pg_noinline Size
add_toasted(BatchBuilder *builder, PendingColumn *column, Datum value)
{
	MemoryContext caller = MemoryContextSwitchTo(builder->scratch);
	Size offset = add_varlena(column, (const char *) PG_DETOAST_DATUM_PACKED(value));

	MemoryContextSwitchTo(caller);
	MemoryContextReset(builder->scratch);
	return offset;
}

static inline Size
add_by_reference(BatchBuilder *builder, PendingColumn *column, Datum datum)
{
	const char *value = DatumGetPointer(datum);
	Size size_before = column->area.size;
	Size offset;

	if (column->typlen != -1)
		offset = pending_value_copy(column, value, &column->area);
	else if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))
		offset = add_toasted(builder, column, datum);
	else if (VARATT_IS_SHORT(value) && column->packable)
		offset = bytes_append(&column->area, value, VARSIZE_SHORT(value), 1);
	else
		offset = add_varlena(column, value);
	builder->pending_bytes += column->area.size - size_before;
	return offset;
}

bool
batch_builder_add(BatchBuilder *builder, const Datum *values, const bool *nulls)
{
	int row = builder->nrows;

	if (row == builder->capacity)
		grow_rows(builder);

	for (int i = 0; i < builder->ncolumns; i++)
	{
		PendingColumn *column = &builder->columns[i];
		bool isnull = nulls[i];

		column->nulls[row] = isnull;
		if (isnull)
			column->null_count++;
		else if (column->byval)
			column->integers[row] = values[i];
		else
			column->integers[row] = add_by_reference(builder, column, values[i]);
	}

	builder->nrows++;
	builder->pending_bytes += builder->row_bytes;
	return builder->nrows >= builder->max_rows || builder->pending_bytes >= FULL_BATCH_BYTES;
}

const Batch *
batch_builder_finish(BatchBuilder *builder)
{
	static const char slack[STREAM_OVERREAD] = {0};
	ByteArray *out = &builder->batch;

	if (builder->nrows == 0)
		return NULL;

	MemoryContext caller = MemoryContextSwitchTo(builder->scratch);

	out->size = 0;
	bytes_extend(out, offsetof(Batch, columns) + builder->ncolumns * sizeof(BatchColumn),
				 MAXIMUM_ALIGNOF);
	for (int i = 0; i < builder->ncolumns; i++)
	{
		PendingColumn *column = &builder->columns[i];
		BatchColumn encoded;

		column_encode(column, builder->nrows, builder->compress, out, &encoded);
		memcpy(&((Batch *) out->data)->columns[i], &encoded, sizeof(BatchColumn));
		column->null_count = 0;
		column->area.size = 0;
		MemoryContextReset(builder->scratch);
	}
	bytes_append(out, slack, sizeof(slack), MAXIMUM_ALIGNOF);
	MemoryContextSwitchTo(caller);

	Batch *batch = (Batch *) out->data;

	batch->size = out->size;
	batch->nrows = builder->nrows;
	batch->ncolumns = builder->ncolumns;
	builder->nrows = 0;
	builder->pending_bytes = 0;
	return batch;
}

/* As estimateHyperLogLog, which calls pow() for every register and so takes 10 microseconds. */
static double
estimate_distinct(const hyperLogLogState *sketch)
{
	double registers = (double) sketch->nRegisters;
	uint64 sum = 0; /* of 2^-rank, in units of 2^-32 */
	int zeros = 0;
	double estimate;

	for (Size i = 0; i < sketch->nRegisters; i++)
	{
		sum += UINT64CONST(1) << (32 - sketch->hashesArr[i]);
		zeros += sketch->hashesArr[i] == 0;
	}
	estimate = sketch->alphaMM / ldexp((double) sum, -32);
	return estimate <= 2.5 * registers && zeros > 0 ? registers * log(registers / zeros) : estimate;
}

double
batch_builder_distinct(BatchBuilder *builder, int column)
{
	PendingColumn *pending = &builder->columns[column];
	double estimate = estimate_distinct(&pending->sketch);

	return Min(estimate, (double) pending->sketched);
}
