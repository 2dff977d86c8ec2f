/*
 * Grouping and join keys as integers that are equal exactly when the values are. Where the type
 * has no such form, values are numbered in the order in which they are met.
 */
#ifndef CACHEMGR_VECTOR_KEY_H
#define CACHEMGR_VECTOR_KEY_H

#include "vector/vector.h"

typedef struct KeyType
{
	Oid type;
	Oid equality; /* a hashable operator */
	Oid collation;
} KeyType;

typedef struct KeyCoder KeyCoder;

/* Whether the operator's two sides can share a coder. */
extern bool key_equality_is_usable(Oid equality);

extern KeyCoder *key_coder_create(KeyType type);

/* Forgets the numbered values. New ones will be kept in `context`. */
extern void key_coder_restart(KeyCoder *coder, MemoryContext context);

/* A flat vector. Without `add`, new values all get an integer that no added one has. */
extern Vector *key_integers(KeyCoder *coder, Vector *keys, int count, bool add);

/* Mixes the keys into `hashes`, in a way that does not depend on what has been numbered. */
extern void key_hash(KeyCoder *coder, Vector *keys, int count, uint64 *hashes);

/* Whether the keys are their own integers. */
extern bool key_is_integer(const KeyCoder *coder);

/* Whether equal values are identical, so that key_restore can turn integers back into them. */
extern bool key_is_restorable(const KeyCoder *coder);
extern void key_restore(KeyCoder *coder, Vector *integers);

/*
 * Whether the integers count the values from 0, NULL included, with -1 for one that is not added.
 */
extern bool key_is_numbered(const KeyCoder *coder);
extern int key_count_numbered(const KeyCoder *coder);

#endif
