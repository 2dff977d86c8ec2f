/*
 * A growing run of bytes that, unlike a StringInfo, can pass 1 GB.
 *
 * The data is MAXALIGNed, so an aligned offset is an aligned address. It
 * moves as it grows: keep offsets across calls, not pointers.
 */
#ifndef CACHEMGR_BYTES_H
#define CACHEMGR_BYTES_H

typedef struct ByteArray
{
	char *data;
	Size size;
	Size capacity;
} ByteArray;

/* The array stays in the memory context that is current here. */
static inline void
bytes_init(ByteArray *bytes, Size capacity)
{
	bytes->data = MemoryContextAllocHuge(CurrentMemoryContext, capacity);
	bytes->size = 0;
	bytes->capacity = capacity;
}

/*
 * Adds `size` uninitialised bytes at a multiple of `alignment`, and returns
 * their offset. Padding is zeroed, so that equal rows make equal batches.
 */
static inline Size
bytes_extend(ByteArray *bytes, Size size, int alignment)
{
	Size offset = TYPEALIGN(alignment, bytes->size);

	if (unlikely(offset + size > bytes->capacity))
	{
		bytes->capacity = Max(offset + size, bytes->capacity * 2);
		bytes->data = repalloc_huge(bytes->data, bytes->capacity);
	}
	if (offset > bytes->size)
		memset(bytes->data + bytes->size, 0, offset - bytes->size);
	bytes->size = offset + size;
	return offset;
}

static inline Size
bytes_append(ByteArray *bytes, const void *data, Size size, int alignment)
{
	Size offset = bytes_extend(bytes, size, alignment);

	memcpy(bytes->data + offset, data, size);
	return offset;
}

#endif
