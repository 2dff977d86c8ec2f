/*
 * Sequences of 64-bit integers, packed into as few bits as they need.
 *
 * A stream knows nothing of types or nulls. Its arithmetic wraps, so any
 * sequence survives any kind of stream.
 */
#ifndef CACHEMGR_STREAM_H
#define CACHEMGR_STREAM_H

#include "columnar/bytes.h"

typedef enum IntStreamKind
{
	STREAM_PACKED, /* an item is a value; width 0 is a constant */
	STREAM_DELTA,  /* an item is added to the previous value */
	STREAM_RUNS	   /* an item is a run's value; a packed stream
					* of the runs' lengths follows */
} IntStreamKind;

/* Item i is `base` plus the `width` bits that start at bit i * width. */
typedef struct IntStream
{
	int64 base;
	int64 origin; /* for deltas: the value before the first */
	int32 nitems;
	uint8 kind; /* an IntStreamKind */
	uint8 width;
	uint64 words[FLEXIBLE_ARRAY_MEMBER];
} IntStream;

/* Unpacking reads, and ignores, up to this many bytes past a stream's end. */
#define STREAM_OVERREAD (2 * sizeof(uint64))

/* How a sequence would be stored, and at what size. */
typedef struct IntStreamPlan
{
	IntStreamKind kind;
	int64 base;
	int width;
	int nitems;
	Size size; /* for runs, an upper bound */
	int64 min; /* of the values */
	int64 max;
} IntStreamPlan;

typedef struct IntStreamPlace
{
	int row;
	int run;
	int run_used; /* how many of its rows come before */
	int64 value;  /* of the row before, for deltas */
} IntStreamPlace;

/* Deltas and runs are read in order, so it remembers both ends of the last read. */
typedef struct IntStreamCursor
{
	const IntStream *stream;
	IntStreamPlace before;
	IntStreamPlace after;
} IntStreamCursor;

/* Chosen positions lie below this. */
#define STREAM_SPAN 1024

/* Chooses the smallest kind, or always STREAM_PACKED. Needs count > 0. */
extern IntStreamPlan intstream_plan(const int64 *values, int count, bool packed_only);

/* Makes a packed plan spend `width` bits on a value, which must be enough. */
extern void intstream_widen(IntStreamPlan *plan, int width);

/* Appends the stream and returns its offset. May leak into the context. */
extern Size intstream_write(ByteArray *out, const IntStreamPlan *plan, const int64 *values,
							int count);

/*
 * Unpacks `count` values from row `first` on, or those that lie `positions`
 * after it. Positions may repeat but never descend.
 */
extern void intstream_read(IntStreamCursor *cursor, int first, const uint16 *positions, int count,
						   int64 *values);

extern const IntStream *intstream_run_lengths(const IntStream *stream);

/* The bits needed for the integers from 0 to `range`. */
extern int intstream_width(uint64 range);

static inline void
intstream_open(IntStreamCursor *cursor, const IntStream *stream)
{
	cursor->stream = stream;
	cursor->before = cursor->after = (IntStreamPlace){.value = stream->origin};
}

static inline int64
intstream_item(const IntStream *stream, int64 item)
{
	uint64 position = (uint64) item * stream->width;
	const uint64 *word = &stream->words[position / 64];
	int shift = position % 64;

	/* Shifts are split in two, as one by 64 is undefined. */
	uint64 bits = word[0] >> shift | word[1] << 1 << (63 - shift);
	uint64 mask = (UINT64CONST(1) << stream->width / 2 << (stream->width + 1) / 2) - 1;

	return (uint64) stream->base + (bits & mask);
}

#endif
