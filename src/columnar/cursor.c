/* Opening a stored column. */
#include "postgres.h"

#include <lz4.h>

#include "columnar/cursor.h"

void
column_open(ColumnCursor *cursor, const Batch *batch, int column)
{
	const BatchColumn *stored = batch_column(batch, column);

	cursor->batch = batch;
	cursor->stored = stored;
	cursor->area = NULL;
	if (stored->integers != 0)
		intstream_open(&cursor->integers, batch_at(batch, stored->integers));
	if (stored->nulls != 0)
		intstream_open(&cursor->nulls, batch_at(batch, stored->nulls));
	if (stored->display_scales != 0)
		intstream_open(&cursor->display_scales, batch_at(batch, stored->display_scales));
}

const char *
column_area(ColumnCursor *cursor, MemoryContext context)
{
	const BatchColumn *stored = cursor->stored;

	if (stored->area_lz4_size == 0)
		return batch_at(cursor->batch, stored->area);
	if (cursor->area != NULL)
		return cursor->area;

	if (cursor->decompressed_room < stored->area_size)
	{
		if (cursor->decompressed != NULL)
			pfree(cursor->decompressed);
		cursor->decompressed_room = stored->area_size + stored->area_size / 8;
		cursor->decompressed = MemoryContextAllocHuge(context, cursor->decompressed_room);
	}
	if (LZ4_decompress_safe(batch_at(cursor->batch, stored->area), cursor->decompressed,
							stored->area_lz4_size, stored->area_size) != (int) stored->area_size)
		ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
						errmsg_internal("compressed column of a cached batch is corrupt")));
	return cursor->area = cursor->decompressed;
}
