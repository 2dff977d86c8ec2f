/* What a batch says about itself without being decoded. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "columnar/decimal.h"
#include "columnar/format.h"

Size
batch_size(const Batch *batch)
{
	return batch->size;
}

BatchColumnInfo
batch_column_info(const Batch *batch, int column)
{
	return batch_column(batch, column)->info;
}

static Datum
bound_datum(const Batch *batch, const BatchColumn *column, int64 integer)
{
	if (column->mapping == MAPPING_AREA)
		return PointerGetDatum(batch_at(batch, integer));
	if (column->mapping != MAPPING_DATUM)
		decimal_decode(column->mapping, column->scale, &integer, NULL, 1,
					   column->mapping == MAPPING_NUMERIC ? palloc(sizeof(DecimalNumeric)) : NULL);
	return (Datum) integer;
}

bool
batch_column_bounds(const Batch *batch, int column, Datum *min, Datum *max)
{
	const BatchColumn *stored = batch_column(batch, column);

	if (!stored->has_bounds)
		return false;
	*min = bound_datum(batch, stored, stored->min);
	*max = bound_datum(batch, stored, stored->max);
	return true;
}

bool
batch_column_bytewise_bounds(const Batch *batch, int column, Datum *min, Datum *max)
{
	const BatchColumn *stored = batch_column(batch, column);

	*min = PointerGetDatum(batch_at(batch, stored->bytewise_min));
	*max = PointerGetDatum(batch_at(batch, stored->bytewise_max));
	return stored->bytewise_min != 0;
}

char *
batch_encoding_names(uint32 encodings)
{
	static const struct
	{
		ColumnEncoding encoding;
		const char *name;
	} names[] = {
		{ENCODING_SCALED, "scaled integer"},
		{ENCODING_DICTIONARY, "dictionary"},
		{ENCODING_CONSTANT, "constant"},
		{ENCODING_RUN_LENGTH, "run-length"},
		{ENCODING_DELTA, "delta"},
		{ENCODING_BIT_PACKED, "bit-packed"},
		{ENCODING_BITMAP, "bitmap"},
		{ENCODING_PLAIN, "plain"},
		{ENCODING_LZ4, "lz4"},
	};
	StringInfoData text;

	initStringInfo(&text);
	for (Size i = 0; i < lengthof(names); i++)
	{
		if (encodings & names[i].encoding)
			appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "", names[i].name);
	}
	return text.data;
}
