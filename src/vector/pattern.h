/* LIKE patterns with a few percent signs, matched byte by byte. */
#ifndef CACHEMGR_VECTOR_PATTERN_H
#define CACHEMGR_VECTOR_PATTERN_H

typedef struct Pattern Pattern;

/* One chunk in `context`, or NULL for any other pattern. A prefix has no special characters. */
extern Pattern *pattern_compile(const char *text, int size, bool is_prefix, MemoryContext context);

extern bool pattern_matches(const Pattern *pattern, const char *text, int size);

/* Whether it is right only for text whose characters are single bytes. */
extern bool pattern_counts_characters(const Pattern *pattern);

#endif
