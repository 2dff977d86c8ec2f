#include "postgres.h"

#include "planner/cheap.h"

#define REMEMBERED_SHAPES 128

static struct
{
	uint64 shape;
	Cost with_entries;
} shapes[REMEMBERED_SHAPES];

void
cheap_remember(uint64 shape, Cost with_entries)
{
	shapes[shape % REMEMBERED_SHAPES].shape = shape;
	shapes[shape % REMEMBERED_SHAPES].with_entries = with_entries;
}

bool
cheap_is_known(uint64 shape)
{
	return shapes[shape % REMEMBERED_SHAPES].shape == shape;
}

void
cheap_confirm(uint64 shape, Cost plain)
{
	if (cheap_is_known(shape) && plain > shapes[shape % REMEMBERED_SHAPES].with_entries)
		shapes[shape % REMEMBERED_SHAPES].shape = 0;
}
