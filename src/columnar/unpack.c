/* Reading integer streams. */
#include "postgres.h"

#include "columnar/stream.h"
#include "common/simd.h"

/* The widest item that one unaligned load holds wherever it starts. */
#ifdef WORDS_BIGENDIAN
#define MAX_LOADED_WIDTH 0
#else
#define MAX_LOADED_WIDTH 57
#endif

#define RUNS_AT_ONCE 64
#define SHORT_RUN 16

typedef uint64 EightLanes __attribute__((vector_size(64), aligned(8)));
typedef uint64 Lanes __attribute__((vector_size(32), aligned(8)));

static inline uint64
load_word(const char *bytes)
{
	uint64 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Eight items fill a whole number of bytes, so every eight are laid out alike. */
static pg_attribute_always_inline void
unpack_eights(const IntStream *stream, int first, int count, int64 *values, int per_load)
{
	int width = stream->width;
	const char *bytes = (const char *) stream->words + (Size) first / 8 * width;
	uint64 mask = (UINT64CONST(1) << width) - 1;
	uint64 base = stream->base;
	int offsets[8];
	Lanes shifts[2];

	for (int i = 0; i < 8; i++)
	{
		offsets[i] = i / per_load * per_load * width / 8;
		shifts[i / 4][i % 4] = i * width - offsets[i] * 8;
	}
	for (int i = 0; i < count; i += 8, bytes += width)
		for (int half = 0; half < 2; half++)
		{
			const int *at = &offsets[half * 4];
			Lanes words = {load_word(bytes + at[0]), load_word(bytes + at[1 / per_load * per_load]),
						   load_word(bytes + at[2 / per_load * per_load]),
						   load_word(bytes + at[3 / per_load * per_load])};

			*(Lanes *) &values[i + half * 4] = (words >> shifts[half] & mask) + base;
		}
}

/* One word holds all eight. */
static pg_attribute_always_inline void
unpack_narrow(const IntStream *stream, int first, int count, int64 *values)
{
	uint64 width = stream->width;
	const char *bytes = (const char *) stream->words + first / 8 * width;
	uint64 mask = (UINT64CONST(1) << width) - 1;
	uint64 base = stream->base;
	EightLanes shifts = (EightLanes){0, 1, 2, 3, 4, 5, 6, 7} * width;

#pragma GCC unroll 4
	for (int64 *end = values + count; values < end; values += 8, bytes += width)
		*(EightLanes *) values = (load_word(bytes) >> shifts & mask) + base;
}

VECTORIZED static void
fill(int64 *values, int count, uint64 first, uint64 step)
{
	for (int i = 0; i < count; i++, first += step)
		values[i] = (int64) first;
}

VECTORIZED static void
unpack(const IntStream *stream, int first, int count, int64 *values)
{
	int width = stream->width;
	int head = Min(-first & 7, count);
	int body = width > MAX_LOADED_WIDTH ? 0 : (count - head) & ~7;

	for (int i = 0; i < head; i++)
		values[i] = intstream_item(stream, first + i);
	if (body > 0 && width <= 8)
		unpack_narrow(stream, first + head, body, values + head);
	else if (body > 0 && width <= 16)
		unpack_eights(stream, first + head, body, values + head, 4);
	else if (body > 0 && width <= 28)
		unpack_eights(stream, first + head, body, values + head, 2);
	else if (body > 0)
		unpack_eights(stream, first + head, body, values + head, 1);
	for (int i = head + body; i < count; i++)
		values[i] = intstream_item(stream, first + i);
}

VECTORIZED static void
unpack_chosen(const IntStream *stream, int first, const uint16 *positions, int count,
			  int64 *pg_restrict values)
{
	uint64 width = stream->width;
	uint64 base = stream->base;

	if (width > MAX_LOADED_WIDTH)
	{
		for (int i = 0; i < count; i++)
			values[i] = intstream_item(stream, first + positions[i]);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		uint64 bit = (first + (uint64) positions[i]) * width;
		uint64 word = load_word((const char *) stream->words + bit / 8);

		values[i] = (int64) (base + (word >> bit % 8 & ((UINT64CONST(1) << width) - 1)));
	}
}

/* Without `values`, only moves on. */
VECTORIZED static void
read_runs(const IntStream *stream, IntStreamPlace *place, int64 *values, int count)
{
	const IntStream *all_lengths = intstream_run_lengths(stream);
	int64 lengths[RUNS_AT_ONCE];
	int64 run_values[RUNS_AT_ONCE];
	int64 done = -place->run_used;

	while (done < count)
	{
		int nruns = Min(stream->nitems - place->run, RUNS_AT_ONCE);

		unpack(all_lengths, place->run, nruns, lengths);
		if (values != NULL)
			unpack(stream, place->run, nruns, run_values);
		for (int i = 0; i < nruns; i++)
		{
			int64 start = Max(done, 0);
			int64 end = done + lengths[i];

			/* Most runs are short, and writing too many is quicker than a loop. */
			if (values != NULL && lengths[i] <= SHORT_RUN && start + SHORT_RUN <= count)
				for (int j = 0; j < SHORT_RUN; j++)
					values[start + j] = run_values[i];
			else if (values != NULL)
				fill(values + start, (int) (Min(end, count) - start), run_values[i], 0);
			if (end >= count)
			{
				place->run += i + (end == count);
				place->run_used = end == count ? 0 : (int) (count - done);
				place->row += count;
				return;
			}
			done = end;
		}
		place->run += nruns;
	}
}

static void
read_deltas(const IntStream *stream, IntStreamPlace *place, int64 *values, int count)
{
	uint64 sum = place->value;

	unpack(stream, place->row, count, values);
	for (int i = 0; i < count; i++)
		values[i] = (int64) (sum += values[i]);
	place->value = (int64) sum;
	place->row += count;
}

static void
read_in_order(IntStreamCursor *cursor, int first, int64 *values, int count)
{
	const IntStream *stream = cursor->stream;
	IntStreamPlace *place = &cursor->after;

	if (first < cursor->before.row)
		intstream_open(cursor, stream);
	else if (first < place->row)
		*place = cursor->before;

	if (stream->kind == STREAM_RUNS && first > place->row)
		read_runs(stream, place, NULL, first - place->row);
	while (place->row < first)
	{
		int64 passed[STREAM_SPAN];

		read_deltas(stream, place, passed, Min(first - place->row, STREAM_SPAN));
	}
	cursor->before = *place;
	(stream->kind == STREAM_RUNS ? read_runs : read_deltas)(stream, place, values, count);
}

/* A column's part of a batch is too short for the processor to see what is coming. */
static inline void
prefetch_after(const IntStream *stream, int first)
{
	const char *bytes = (const char *) stream->words;
	Size end = (Size) Min(first + 2 * STREAM_SPAN, stream->nitems) * stream->width / 8;

	for (Size at = (Size) (first + STREAM_SPAN) * stream->width / 8; at < end; at += 64)
		__builtin_prefetch(bytes + at, 0, 2);
}

void
intstream_read(IntStreamCursor *cursor, int first, const uint16 *positions, int count,
			   int64 *values)
{
	const IntStream *stream = cursor->stream;
	bool is_sequence = stream->kind == STREAM_DELTA && stream->width == 0;

	if (count == 0)
		return;
	if (stream->kind != STREAM_RUNS && (positions == NULL ? count : count * 16) >= STREAM_SPAN / 2)
		prefetch_after(stream, first);
	if (stream->kind == STREAM_PACKED && positions != NULL)
		unpack_chosen(stream, first, positions, count, values);
	else if (stream->kind == STREAM_PACKED)
		unpack(stream, first, count, values);
	else if (positions != NULL)
	{
		int64 span[STREAM_SPAN];

		intstream_read(cursor, first + positions[0], NULL, positions[count - 1] - positions[0] + 1,
					   span);
		for (int i = 0; i < count; i++)
			values[i] = span[positions[i] - positions[0]];
	}
	else if (is_sequence)
		fill(values, count, stream->origin + (first + UINT64CONST(1)) * stream->base, stream->base);
	else
		read_in_order(cursor, first, values, count);
}
