#include "postgres.h"

#include "common/simd.h"
#include "vector/rows.h"

typedef uint16 Eight __attribute__((vector_size(16), aligned(2)));

/* For each byte, the numbers of its set bits. */
static Eight set_bits[256];

Rows
rows_make(int count, const uint16 *positions)
{
	static uint64 serial;

	return (Rows){count, positions, ++serial};
}

static void
list_set_bits(void)
{
	for (int byte = 0; byte < 256; byte++)
		for (int bit = 0, found = 0; bit < 8; bit++)
			if (byte >> bit & 1)
				set_bits[byte][found++] = bit;
}

VECTORIZED static int
mask_indexes(const int64 *mask, int count, uint16 *indexes)
{
	int chosen = 0;
	int row = 0;

	for (; row + 64 <= count; row += 64)
	{
		uint64 bits = 0;

		for (uint64 i = 0; i < 64; i++)
			bits |= (uint64) mask[row + i] << i;
		if (bits == 0)
			continue;
		for (int i = 0; i < 64; i += 8, bits >>= 8)
		{
			*(Eight *) &indexes[chosen] = set_bits[(uint8) bits] + (uint16) (row + i);
			chosen += __builtin_popcount((uint8) bits);
		}
	}
	for (; row < count; row++)
	{
		indexes[chosen] = row;
		chosen += (int) mask[row];
	}
	return chosen;
}

const Rows *
subset_finish(Subset *subset, const Rows *of, int count)
{
	const uint16 *positions = of->positions;

	if (count == of->count)
		return of;
	for (int i = 0; positions != NULL && i < count; i++)
		subset->positions[i] = positions[subset->indexes[i]];
	subset->rows = rows_make(count, positions != NULL ? subset->positions : subset->indexes);
	return &subset->rows;
}

const Rows *
subset_choose(Subset *subset, const Rows *of, const int64 *mask)
{
	if (unlikely(set_bits[255][1] == 0))
		list_set_bits();
	return subset_finish(subset, of, mask_indexes(mask, of->count, subset->indexes));
}

VECTORIZED int
mask_count(const int64 *mask, int count)
{
	int64 sum = 0;

	for (int i = 0; i < count; i++)
		sum += mask[i];
	return (int) sum;
}
