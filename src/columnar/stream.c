/* Choosing and packing integer streams. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "columnar/stream.h"
#include "common/simd.h"

int
intstream_width(uint64 range)
{
	return range == 0 ? 0 : pg_leftmost_one_pos64(range) + 1;
}

static inline int64
wrapping_difference(int64 a, int64 b)
{
	return (uint64) a - (uint64) b;
}

static Size
packed_size(int nitems, int width)
{
	return offsetof(IntStream, words) + ((uint64) nitems * width + 63) / 64 * sizeof(uint64);
}

/* Switches the plan to items from `low` to `high`, if that is much smaller. */
static void
consider(IntStreamPlan *plan, IntStreamKind kind, int nitems, int64 low, int64 high, Size extra)
{
	int width = intstream_width(wrapping_difference(high, low));
	Size size = packed_size(nitems, width) + extra;

	/* The others are slower to read. */
	if (kind == STREAM_PACKED ? size >= plan->size : size >= plan->size - plan->size / 3)
		return;
	plan->kind = kind;
	plan->base = low;
	plan->width = width;
	plan->nitems = nitems;
	plan->size = size;
}

VECTORIZED IntStreamPlan
intstream_plan(const int64 *values, int count, bool packed_only)
{
	int64 min = values[0];
	int64 max = values[0];
	int64 min_delta = PG_INT64_MAX;
	int64 max_delta = PG_INT64_MIN;
	int nruns = 1;

	for (int i = 1; i < count; i++)
	{
		int64 delta = wrapping_difference(values[i], values[i - 1]);

		min = Min(min, values[i]);
		max = Max(max, values[i]);
		min_delta = Min(min_delta, delta);
		max_delta = Max(max_delta, delta);
		nruns += delta != 0;
	}

	IntStreamPlan plan = {.size = SIZE_MAX, .min = min, .max = max};

	consider(&plan, STREAM_PACKED, count, min, max, 0);
	if (!packed_only && nruns > 1)
	{
		consider(&plan, STREAM_RUNS, nruns, min, max,
				 packed_size(nruns, intstream_width(count - nruns)));
		consider(&plan, STREAM_DELTA, count, min_delta, max_delta, 0);
	}
	return plan;
}

void
intstream_widen(IntStreamPlan *plan, int width)
{
	Assert(plan->kind == STREAM_PACKED && width >= plan->width);
	plan->width = width;
	plan->size = packed_size(plan->nitems, width);
}

/* Writes a header and its items: the values, or for deltas their steps. */
static Size
write_items(ByteArray *out, const IntStreamPlan *plan, const int64 *values)
{
	int nitems = plan->nitems;
	int width = plan->width;
	uint64 base = plan->base;
	bool delta = plan->kind == STREAM_DELTA;
	Size offset = bytes_extend(out, packed_size(nitems, width), MAXIMUM_ALIGNOF);
	IntStream *stream = (IntStream *) (out->data + offset);
	uint64 previous = delta ? values[0] - base : 0;

	memset(stream, 0, offsetof(IntStream, words));
	stream->base = base;
	stream->origin = previous;
	stream->nitems = nitems;
	stream->kind = plan->kind;
	stream->width = width;
	if (width == 0)
		return offset;

	uint64 *next = stream->words;
	uint64 word = 0;
	int used = 0;

	for (int i = 0; i < nitems; i++)
	{
		uint64 bits = values[i] - previous - base;

		if (delta)
			previous = values[i];
		word |= bits << used;
		used += width;
		if (used >= 64)
		{
			*next++ = word;
			used -= 64;
			word = bits >> 1 >> (width - used - 1);
		}
	}
	if (used > 0)
		*next = word;
	return offset;
}

static Size
write_runs(ByteArray *out, const IntStreamPlan *plan, const int64 *values, int count)
{
	int nruns = plan->nitems;
	int64 *run_values = MemoryContextAllocHuge(CurrentMemoryContext, 2 * sizeof(int64) * nruns);
	int64 *lengths = run_values + nruns;

	for (int run = 0, i = 0; run < nruns; run++)
	{
		int start = i;

		while (i < count && values[i] == values[start])
			i++;
		run_values[run] = values[start];
		lengths[run] = i - start;
	}

	IntStreamPlan lengths_plan = intstream_plan(lengths, nruns, true);
	Size offset = write_items(out, plan, run_values);

	write_items(out, &lengths_plan, lengths);
	return offset;
}

Size
intstream_write(ByteArray *out, const IntStreamPlan *plan, const int64 *values, int count)
{
	if (plan->kind == STREAM_RUNS)
		return write_runs(out, plan, values, count);
	return write_items(out, plan, values);
}

const IntStream *
intstream_run_lengths(const IntStream *stream)
{
	return (const IntStream *) ((const char *) stream + packed_size(stream->nitems, stream->width));
}
