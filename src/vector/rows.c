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

VECTORIZED const Rows *
subset_choose_bits(Subset *subset, const Rows *of, const uint64 *bits)
{
	const uint16 *positions = of->positions;
	int count = 0;

	if (unlikely(set_bits[255][1] == 0))
		list_set_bits();
	for (int row = 0; row < of->count; row += 64)
	{
		uint64 word = bits[row / 64];
		Eight first = (Eight){0} + (uint16) row;

		for (int i = 0; i < 8 && bits[row / 64] != 0; i++, word >>= 8, first += 8)
		{
			*(Eight *) &subset->indexes[count] = set_bits[(uint8) word] + first;
			count += __builtin_popcount((uint8) word);
		}
	}
	if (count == of->count)
		return of;
	for (int i = 0; positions != NULL && i < count; i++)
		subset->positions[i] = positions[subset->indexes[i]];
	subset->rows = rows_make(count, positions != NULL ? subset->positions : subset->indexes);
	return &subset->rows;
}

VECTORIZED const Rows *
subset_choose(Subset *subset, const Rows *of, const int64 *mask)
{
	uint64 bits[WINDOW_WORDS];
	int count = of->count;

	SET_BITS(bits, count, mask[i]);
	return subset_choose_bits(subset, of, bits);
}

VECTORIZED void
bits_of_present(const bool *nulls, int count, uint64 *bits)
{
	SET_BITS(bits, count, ((const uint8 *) nulls)[i] ^ 1);
}

VECTORIZED int
mask_count(const int64 *mask, int count)
{
	int64 sum = 0;

	for (int i = 0; i < count; i++)
		sum += mask[i];
	return (int) sum;
}
