/*
 * A result's rows once more, in the form that some reader wants. A copy is made when that form is
 * asked for twice. It takes only room that is free, and goes when its original does.
 */
#ifndef CACHEMGR_COPY_H
#define CACHEMGR_COPY_H

#include "access/tupdesc.h"
#include "lib/stringinfo.h"

#include "store/store.h"

/* About the size in which to append to a copy. */
#define COPY_CHUNK_SIZE (256 * 1024)

typedef enum CopyForm
{
	COPY_AS_MESSAGES,
	COPY_AS_TUPLES
} CopyForm;

/* The start of a format, to which the caller adds whatever else decides the bytes. */
extern StringInfoData copy_format(CopyForm form, TupleDesc row, const int *columns);
extern EntryKey copy_key(const Entry *original, const StringInfoData *format);

extern Pin *copy_find(const EntryKey *key);

/* NULL if none is to be made now. One that is begun and not finished holds back the next. */
extern Pin *copy_begin(const EntryKey *key, const Entry *original);

/* Does nothing once the copy has run out of room. */
extern void copy_append(Pin *copy, const char *bytes, Size size);

/* Publishes it if it is whole, and unpins it. */
extern void copy_finish(Pin *copy, Entry *original);

#endif
