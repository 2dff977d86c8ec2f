/* The unit of vectorized work: some of the rows of a window that a source has open. */
#ifndef CACHEMGR_VECTOR_ROWS_H
#define CACHEMGR_VECTOR_ROWS_H

#include "columnar/stream.h"

#define WINDOW_ROWS STREAM_SPAN
#define WINDOW_WORDS (WINDOW_ROWS / 64)

/* A window that is put together row by row ends at this many bytes of detoasted values. */
#define FULL_WINDOW_BYTES (4 * 1024 * 1024)

typedef struct Rows
{
	int count;
	const uint16 *positions; /* never descending; NULL for the window's first `count` */
	uint64 serial;			 /* equal only for the same rows of the same window */
} Rows;

/* Rows chosen from others. */
typedef struct Subset
{
	Rows rows;
	uint16 indexes[WINDOW_ROWS + 8]; /* among the others */
	uint16 positions[WINDOW_ROWS];
} Subset;

extern Rows rows_make(int count, const uint16 *positions);

static inline int
rows_position(const Rows *rows, int index)
{
	return rows->positions != NULL ? rows->positions[index] : index;
}

/* A mask has a 0 or a 1 for each row. Returns `of` itself if all are chosen. */
extern const Rows *subset_choose(Subset *subset, const Rows *of, const int64 *mask);

/* The same for a bit for each row, with zeroes to the end of the last word. */
extern const Rows *subset_choose_bits(Subset *subset, const Rows *of, const uint64 *bits);

/* Sets `count` bits, where `test` holds for row i. Whole words make loops that are vectorized. */
#define SET_BITS(bits, count, test)                                       \
	do                                                                    \
		for (int start_ = 0; start_ < (count); start_ += 64)              \
		{                                                                 \
			uint64 word_ = 0;                                             \
                                                                          \
			if (start_ + 64 <= (count))                                   \
				for (uint64 bit_ = 0, i = start_; bit_ < 64; bit_++, i++) \
					word_ |= (uint64) (test) << bit_;                     \
			else                                                          \
				for (int i = start_; i < (count); i++)                    \
					word_ |= (uint64) (test) << (i - start_);             \
			(bits)[start_ / 64] = word_;                                  \
		}                                                                 \
	while (0)

extern void bits_of_present(const bool *nulls, int count, uint64 *bits);

extern int mask_count(const int64 *mask, int count);

#endif
