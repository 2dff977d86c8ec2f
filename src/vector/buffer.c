#include "postgres.h"

#include "access/detoast.h"
#include "utils/memutils.h"

#include "vector/buffer.h"

static void
load(ColumnSource *source, int column, const Rows *rows, Vector *out)
{
	vector_select(out, ((RowBuffer *) source)->columns[column], rows->positions, rows->count);
}

RowBuffer *
buffer_create(TupleDesc row, const Bitmapset *wanted)
{
	RowBuffer *buffer = palloc(sizeof(RowBuffer));

	*buffer = (RowBuffer){.source.load = load,
						  .kept = palloc(bms_num_members(wanted) * sizeof(int)),
						  .columns = palloc0(row->natts * sizeof(Vector *)),
						  .copies = AllocSetContextCreate(CurrentMemoryContext, "cachemgr rows", 0,
														  ALLOCSET_DEFAULT_INITSIZE * 4,
														  ALLOCSET_DEFAULT_MAXSIZE)};
	for (int column = -1; (column = bms_next_member(wanted, column)) >= 0;)
	{
		buffer->kept[buffer->nkept++] = column;
		buffer->columns[column] = vector_create(TupleDescAttr(row, column)->atttypid);
	}
	buffer_clear(buffer);
	return buffer;
}

void
buffer_clear(RowBuffer *buffer)
{
	for (int i = 0; i < buffer->nkept; i++)
		vector_reset_for_put(buffer->columns[buffer->kept[i]], 0);
	buffer->count = 0;
	buffer->bytes = 0;
	MemoryContextReset(buffer->copies);
}

bool
buffer_add(RowBuffer *buffer, const Datum *values, const bool *nulls)
{
	for (int i = 0; i < buffer->nkept; i++)
	{
		int column = buffer->kept[i];
		Vector *vector = buffer->columns[column];

		if (vector->typlen == -1 && !nulls[column] &&
			(VARATT_IS_EXTERNAL(values[column]) || !VARATT_IS_SHORT(values[column])))
			buffer->bytes += toast_raw_datum_size(values[column]);
		vector_append(vector, values[column], nulls[column], buffer->copies);
	}
	return ++buffer->count == WINDOW_ROWS || buffer->bytes >= FULL_WINDOW_BYTES;
}
