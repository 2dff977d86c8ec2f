/* Text whose characters are single bytes, and have the same case in nearly every language. */
#ifndef CACHEMGR_VECTOR_ASCII_H
#define CACHEMGR_VECTOR_ASCII_H

#include "utils/formatting.h"

#include "common/hash.h"

static inline bool
is_ascii(const char *text, int size)
{
	uint64 seen = size >= 8 ? load_bytes(text + size - 8, 8) : 0;

	for (int i = 0; size < 8 && i < size; i++)
		seen |= (uint8) text[i];
	for (int i = 0; i + 8 < size; i += 8)
		seen |= load_bytes(text + i, 8);
	return (seen & UINT64CONST(0x8080808080808080)) == 0;
}

static inline void
fold_ascii(const char *text, int size, bool to_upper, char *pg_restrict folded)
{
	uint8 first = to_upper ? 'a' : 'A';

	for (int i = 0; i < size; i++)
		folded[i] = (char) (text[i] ^ ((uint8) (text[i] - first) < 26 ? 'a' ^ 'A' : 0));
}

/* Not Turkish. */
static inline bool
collation_folds_ascii(Oid collation)
{
	return strcmp(str_tolower("I", 1, collation), "i") == 0 &&
		   strcmp(str_toupper("i", 1, collation), "I") == 0;
}

#endif
