/*
 * Stands in for valgrind/memcheck.h. PostgreSQL tells Valgrind where its palloc chunks end, which
 * are freed, and which buffers are not pinned. This tells the address sanitizer instead.
 */
#include <sanitizer/asan_interface.h>

#define VALGRIND_MAKE_MEM_NOACCESS(address, size) __asan_poison_memory_region(address, size)
#define VALGRIND_MAKE_MEM_DEFINED(address, size) __asan_unpoison_memory_region(address, size)
#define VALGRIND_MAKE_MEM_UNDEFINED(address, size) __asan_unpoison_memory_region(address, size)
#define VALGRIND_MEMPOOL_ALLOC(context, address, size) __asan_unpoison_memory_region(address, size)
#define VALGRIND_MEMPOOL_CHANGE(context, old, address, size) \
	__asan_unpoison_memory_region(address, size)

/* A server with assertions wipes what is freed or reset, and that marks it as out of bounds. */
#define VALGRIND_MEMPOOL_FREE(context, address) ((void) 0)
#define VALGRIND_CREATE_MEMPOOL(context, red_zone, zeroed) ((void) 0)
#define VALGRIND_DESTROY_MEMPOOL(context) ((void) 0)

/* The sanitizer does not know which bytes are initialized. */
#define VALGRIND_CHECK_MEM_IS_DEFINED(address, size) ((void) 0)
