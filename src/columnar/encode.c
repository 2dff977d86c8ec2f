/*
 * Choosing and writing the stored form of one column.
 *
 * A column becomes either integers that are its values (by-value types and
 * scaled decimals) or an area of values with integers that point into it.
 * Either way a dictionary is put in between if that is smaller.
 */
#include "postgres.h"

#include <lz4.h>

#include "catalog/pg_type_d.h"

#include "columnar/bounds.h"
#include "columnar/decimal.h"
#include "columnar/distinct.h"
#include "columnar/encode.h"
#include "columnar/stream.h"

/* Every read pays for LZ4, so it is for wide values, and must save a quarter. */
#define LZ4_MIN_AVERAGE_SIZE 64
#define LZ4_MIN_AREA_SIZE 1024
#define LZ4_WORTHWHILE(size) ((size) - (size) / 4)

/* Labels and statuses are common, and have about this many values at most. */
#define SMALL_DICTIONARY 128

typedef struct ColumnEncoder
{
	PendingColumn *column;
	int nrows;
	bool compress;
	ByteArray *out;
	BatchColumn *result;
} ColumnEncoder;

/* A dictionary, with the plans for its two streams. */
typedef struct DictionaryPlan
{
	ColumnDictionary dictionary;
	IntStreamPlan entries;
	IntStreamPlan codes;
} DictionaryPlan;

/* Writes one integer for each row, in the smallest way allowed. */
static Size
write_row_stream(ColumnEncoder *encoder, const int64 *integers)
{
	IntStreamPlan plan = intstream_plan(integers, encoder->nrows, !encoder->compress);

	return intstream_write(encoder->out, &plan, integers, encoder->nrows);
}

/* Records the nulls and fills their places, so later steps can ignore them. */
static void
encode_nulls(ColumnEncoder *encoder)
{
	PendingColumn *column = encoder->column;
	int64 *flags = pending_alloc_integers(encoder->nrows);
	int neighbour = 0;

	while (column->nulls[neighbour])
		neighbour++;
	for (int i = 0; i < encoder->nrows; i++)
	{
		flags[i] = column->nulls[i];
		neighbour = column->nulls[i] ? neighbour : i;
		column->integers[i] = column->integers[neighbour];
	}
	encoder->result->nulls = write_row_stream(encoder, flags);
}

/* A narrow Datum's upper bits depend on its maker. Use fetch_att()'s. */
static void
sign_extend(int64 *integers, int count, int typlen)
{
	int shift = 64 - typlen * BITS_PER_BYTE;

	for (int i = 0; shift > 0 && i < count; i++)
		integers[i] = (int64) ((uint64) integers[i] << shift) >> shift;
}

static ColumnEncoding
stream_encoding(const ColumnEncoder *encoder, const IntStreamPlan *plan)
{
	if (!encoder->compress)
		return ENCODING_PLAIN;
	if (plan->kind != STREAM_PACKED)
		return plan->kind == STREAM_RUNS ? ENCODING_RUN_LENGTH : ENCODING_DELTA;
	if (plan->width == 0)
		return ENCODING_CONSTANT;
	if (encoder->column->type == BOOLOID)
		return ENCODING_BITMAP;
	if (encoder->column->byval && plan->width == encoder->column->typlen * BITS_PER_BYTE)
		return ENCODING_PLAIN;
	return ENCODING_BIT_PACKED;
}

/* Sketches every row, and returns a lower bound on the distinct values. */
static int
sketch_rows(ColumnEncoder *encoder)
{
	return distinct_count(encoder->column, encoder->column->integers, encoder->nrows);
}

/* Plans the streams, and returns their size. Entries need random access. */
static Size
plan_dictionary(const ColumnEncoder *encoder, DictionaryPlan *plan)
{
	plan->entries = intstream_plan(plan->dictionary.entries, plan->dictionary.nentries, true);
	plan->codes = intstream_plan(plan->dictionary.codes, encoder->nrows, false);
	return plan->entries.size + plan->codes.size;
}

static void
write_dictionary(ColumnEncoder *encoder, const DictionaryPlan *plan)
{
	const ColumnDictionary *dictionary = &plan->dictionary;
	BatchColumn *result = encoder->result;

	result->dictionary =
		intstream_write(encoder->out, &plan->entries, dictionary->entries, dictionary->nentries);
	result->integers =
		intstream_write(encoder->out, &plan->codes, dictionary->codes, encoder->nrows);
	result->info.encodings |= stream_encoding(encoder, &plan->codes);
	if (dictionary->nentries > 1)
		result->info.encodings |= ENCODING_DICTIONARY;
}

/* Writes the integers through a dictionary, if that beats `direct`. */
static bool
try_integer_dictionary(ColumnEncoder *encoder, const int64 *integers, int min_distinct,
					   const IntStreamPlan *direct)
{
	uint64 entry_bits = (uint64) min_distinct * intstream_width((uint64) direct->max - direct->min);
	uint64 code_bits = (uint64) encoder->nrows * intstream_width(min_distinct - 1);
	DictionaryPlan plan;

	if (2 * sizeof(IntStream) + (entry_bits + code_bits) / BITS_PER_BYTE >= direct->size ||
		!distinct_dictionary(integers, encoder->nrows, NULL, min_distinct, &plan.dictionary) ||
		plan_dictionary(encoder, &plan) >= direct->size)
		return false;
	write_dictionary(encoder, &plan);
	return true;
}

/* Encodes integers that are values. `ordered` says that they sort alike. */
static void
encode_integers(ColumnEncoder *encoder, const int64 *integers, bool ordered)
{
	BatchColumn *result = encoder->result;
	IntStreamPlan plan = intstream_plan(integers, encoder->nrows, !encoder->compress);
	int min_distinct = sketch_rows(encoder);

	result->min = plan.min;
	result->max = plan.max;
	result->has_bounds = ordered || bounds_search(encoder->column, integers, encoder->nrows,
												  &result->min, &result->max);

	if (!encoder->compress)
		intstream_widen(&plan, encoder->column->typlen * BITS_PER_BYTE);
	else if (try_integer_dictionary(encoder, integers, min_distinct, &plan))
		return;
	result->integers = intstream_write(encoder->out, &plan, integers, encoder->nrows);
	result->info.encodings |= stream_encoding(encoder, &plan);
}

static void
encode_decimals(ColumnEncoder *encoder, const DecimalColumn *decimals)
{
	BatchColumn *result = encoder->result;

	result->mapping = decimals->mapping;
	result->scale = decimals->scale;
	result->info.encodings |= ENCODING_SCALED;
	if (decimals->display_scales != NULL)
		result->display_scales = write_row_stream(encoder, decimals->display_scales);
	encode_integers(encoder, decimals->integers, true);
}

static void
write_area_bounds(ColumnEncoder *encoder, const int64 *offsets, int count)
{
	const PendingColumn *column = encoder->column;
	BatchColumn *result = encoder->result;
	int64 min;
	int64 max;

	if (bounds_search_bytewise(column, offsets, count, &min, &max))
	{
		result->bytewise_min = pending_value_copy(column, pending_value(column, min), encoder->out);
		result->bytewise_max = pending_value_copy(column, pending_value(column, max), encoder->out);
	}
	if (!bounds_search(column, offsets, count, &min, &max))
		return;
	result->has_bounds = true;
	result->min = pending_value_copy(column, pending_value(column, min), encoder->out);
	result->max = pending_value_copy(column, pending_value(column, max), encoder->out);
}

static bool
try_lz4_area(ColumnEncoder *encoder, const ByteArray *area, int nvalues)
{
	if (area->size < LZ4_MIN_AREA_SIZE || area->size / nvalues < LZ4_MIN_AVERAGE_SIZE ||
		area->size > LZ4_MAX_INPUT_SIZE)
		return false;

	/* LZ4 returns 0 when the output does not fit. */
	int room = LZ4_WORTHWHILE(area->size);
	Size offset = bytes_extend(encoder->out, room, 1);
	int size = LZ4_compress_default(area->data, encoder->out->data + offset, area->size, room);

	encoder->out->size = offset + size;
	if (size == 0)
		return false;
	encoder->result->area = offset;
	encoder->result->area_lz4_size = size;
	encoder->result->info.encodings |= ENCODING_LZ4;
	return true;
}

static void
write_area(ColumnEncoder *encoder, const ByteArray *area, int nvalues)
{
	encoder->result->area_size = area->size;
	if (!encoder->compress || !try_lz4_area(encoder, area, nvalues))
		encoder->result->area = bytes_append(encoder->out, area->data, area->size, MAXIMUM_ALIGNOF);
}

/* Sketches the values, and lists the distinct ones if many repeat. */
static bool
find_area_dictionary(ColumnEncoder *encoder, ColumnDictionary *dictionary)
{
	PendingColumn *column = encoder->column;
	int nrows = encoder->nrows;
	double worthwhile = (nrows - column->null_count) * 0.75;

	/* A right guess saves hashing every row twice, and a wrong one ends soon. */
	if (distinct_dictionary(column->integers, nrows, column, SMALL_DICTIONARY, dictionary))
	{
		distinct_count(column, dictionary->entries, dictionary->nentries);
		return dictionary->nentries <= worthwhile;
	}

	int min_distinct = sketch_rows(encoder);

	return min_distinct <= worthwhile &&
		   distinct_dictionary(column->integers, nrows, column, min_distinct, dictionary);
}

/* Writes each distinct value once, if that takes less than `plain_size`. */
static bool
try_area_dictionary(ColumnEncoder *encoder, Size plain_size)
{
	const PendingColumn *column = encoder->column;
	int nvalues = encoder->nrows - column->null_count;
	DictionaryPlan plan;
	ColumnDictionary *dictionary = &plan.dictionary;
	ByteArray area;

	if (!find_area_dictionary(encoder, dictionary))
		return false;

	const int64 *originals = dictionary->entries;

	dictionary->entries = pending_alloc_integers(dictionary->nentries);
	bytes_init(&area, column->area.size / nvalues * dictionary->nentries);
	for (int i = 0; i < dictionary->nentries; i++)
		dictionary->entries[i] =
			pending_value_copy(column, pending_value(column, originals[i]), &area);
	if (area.size + plan_dictionary(encoder, &plan) >= plain_size)
		return false;

	write_dictionary(encoder, &plan);
	write_area(encoder, &area, dictionary->nentries);
	write_area_bounds(encoder, originals, dictionary->nentries);
	return true;
}

static void
encode_area(ColumnEncoder *encoder)
{
	const PendingColumn *column = encoder->column;
	BatchColumn *result = encoder->result;
	IntStreamPlan offsets = intstream_plan(column->integers, encoder->nrows, false);

	result->mapping = MAPPING_AREA;
	if (!encoder->compress)
		sketch_rows(encoder);
	else if (try_area_dictionary(encoder, column->area.size + offsets.size))
		return;

	result->info.encodings |= ENCODING_PLAIN;
	result->integers = intstream_write(encoder->out, &offsets, column->integers, encoder->nrows);
	write_area(encoder, &column->area, encoder->nrows - column->null_count);
	write_area_bounds(encoder, column->integers, encoder->nrows);
}

static void
encode_values(ColumnEncoder *encoder)
{
	PendingColumn *column = encoder->column;
	DecimalColumn decimals;

	if (column->null_count > 0)
		encode_nulls(encoder);
	if (column->byval)
		sign_extend(column->integers, encoder->nrows, column->typlen);
	column->sketched += encoder->nrows - column->null_count;

	if (encoder->compress && decimal_encode(column, encoder->nrows, &decimals))
		encode_decimals(encoder, &decimals);
	else if (column->byval)
	{
		encoder->result->mapping = MAPPING_DATUM;
		encode_integers(encoder, column->integers, bounds_follow_integers(column));
	}
	else
		encode_area(encoder);
}

void
column_encode(PendingColumn *column, int nrows, bool compress, ByteArray *out, BatchColumn *result)
{
	ColumnEncoder encoder = {
		.column = column, .nrows = nrows, .compress = compress, .out = out, .result = result};
	Size start = out->size;

	memset(result, 0, sizeof(BatchColumn));
	if (column->null_count < nrows)
		encode_values(&encoder);
	else
		result->info.encodings = compress ? ENCODING_CONSTANT : ENCODING_PLAIN;

	result->info.null_count = column->null_count;
	result->info.bytes = sizeof(BatchColumn) + out->size - start;
	result->info.raw_bytes =
		column->byval ? (Size) (nrows - column->null_count) * column->typlen : column->area.size;
}
