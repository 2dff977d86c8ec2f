/* The unit of vectorized work: some of the rows of a window that a source has open. */
#ifndef CACHEMGR_VECTOR_ROWS_H
#define CACHEMGR_VECTOR_ROWS_H

#include "columnar/stream.h"

#define WINDOW_ROWS STREAM_SPAN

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

/* The same, from `count` indexes that the caller has put in the subset. */
extern const Rows *subset_finish(Subset *subset, const Rows *of, int count);

extern int mask_count(const int64 *mask, int count);

#endif
