#include "postgres.h"

#include "vector/pattern.h"

#define MAX_PIECES 8

typedef char Block __attribute__((vector_size(16), aligned(1)));
typedef uint64 Halves __attribute__((vector_size(16)));

/* The first piece starts the text and the last ends it. Either may be empty. */
struct Pattern
{
	int npieces;
	bool has_wildcards; /* each is a zero byte, which text never has */
	int starts[MAX_PIECES + 1];
	char bytes[FLEXIBLE_ARRAY_MEMBER];
};

Pattern *
pattern_compile(const char *text, int size, bool is_prefix, MemoryContext context)
{
	Pattern *pattern = MemoryContextAllocZero(context, offsetof(Pattern, bytes) + size);
	int used = 0;

	for (int i = 0; i < size; i++)
	{
		bool is_special = !is_prefix && (text[i] == '%' || text[i] == '_' || text[i] == '\\');

		if (!is_special || (text[i] == '\\' && ++i < size))
			pattern->bytes[used++] = text[i];
		else if (i < size && text[i] == '_')
		{
			pattern->bytes[used++] = '\0';
			pattern->has_wildcards = true;
		}
		else if (i < size && text[i] == '%' && pattern->npieces < MAX_PIECES - 1)
			pattern->starts[++pattern->npieces] = used;
		else
		{
			pfree(pattern);
			return NULL;
		}
	}
	pattern->starts[++pattern->npieces] = used;
	if (is_prefix)
		pattern->starts[++pattern->npieces] = used;
	return pattern;
}

bool
pattern_counts_characters(const Pattern *pattern)
{
	return pattern->has_wildcards;
}

static inline bool
is_at(const Pattern *pattern, const char *text, const char *piece, int size)
{
	int same = 0;

	if (!pattern->has_wildcards)
		return size == 0 || memcmp(text, piece, size) == 0;
	while (same < size && (text[same] == piece[same] || piece[same] == '\0'))
		same++;
	return same == size;
}

static inline const char *
find_among(const Pattern *pattern, const char *from, const char *last, const char *piece, int size)
{
	for (; from <= last; from++)
		if ((from[0] == piece[0] || piece[0] == '\0') && is_at(pattern, from, piece, size))
			return from;
	return NULL;
}

/* Unlike memmem, this has nothing to set up: it tries sixteen places at once, by both ends. */
static const char *
find(const Pattern *pattern, const char *from, const char *end, const char *piece, int size)
{
	const char *last = end - size;

	if (size == 0)
		return from;
	if (last - from < (int) sizeof(Block) - 1 || piece[0] == '\0' || piece[size - 1] == '\0')
		return find_among(pattern, from, last, piece, size);
	for (;; from += sizeof(Block))
	{
		const char *at = Min(from, last - (sizeof(Block) - 1));
		Halves likely = (Halves) ((*(const Block *) at == piece[0]) &
								  (*(const Block *) (at + size - 1) == piece[size - 1]));
		const char *found = (likely[0] | likely[1]) != 0
								? find_among(pattern, at, at + sizeof(Block) - 1, piece, size)
								: NULL;

		if (found != NULL || at + sizeof(Block) > last)
			return found;
	}
}

bool
pattern_matches(const Pattern *pattern, const char *text, int size)
{
	const int *starts = pattern->starts;
	int last = pattern->npieces - 1;
	int head = starts[1];
	int tail = starts[last + 1] - starts[last];
	const char *end = text + size - tail;

	if (size < starts[last + 1] || !is_at(pattern, text, pattern->bytes, head))
		return false;
	if (last == 0)
		return size == head;
	if (!is_at(pattern, end, pattern->bytes + starts[last], tail))
		return false;
	text += head;
	for (int piece = 1; piece < last; piece++)
	{
		int length = starts[piece + 1] - starts[piece];

		if ((text = find(pattern, text, end, pattern->bytes + starts[piece], length)) == NULL)
			return false;
		text += length;
	}
	return true;
}
