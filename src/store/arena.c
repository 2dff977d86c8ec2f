#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/freepage.h"

#include "common/settings.h"
#include "store/area.h"
#include "store/arena.h"

/* dsa keeps a 64 kB block for each small size in use, so only a few sizes are used. */
#define SMALLEST_BLOCK 512
#define LARGEST_SMALL_BLOCK 8192

typedef struct SharedArena
{
	int tranche;
	pg_atomic_uint64 used;
	char area[FLEXIBLE_ARRAY_MEMBER];
} SharedArena;

static SharedArena *shared;
static dsa_area *area;

Size
arena_capacity(void)
{
	return (Size) cachemgr.max_memory_kb * 1024;
}

static Size
area_size(void)
{
	return Max(arena_capacity(), dsa_minimum_size());
}

Size
arena_shmem_size(void)
{
	return offsetof(SharedArena, area) + area_size();
}

void
arena_shmem_init(void)
{
	bool found;

	shared = ShmemInitStruct("cachemgr entries", arena_shmem_size(), &found);
	if (!found)
	{
		shared->tranche = LWLockNewTrancheId();
		pg_atomic_init_u64(&shared->used, 0);
		dsa_detach(area_create(shared->area, area_size(), shared->tranche));
	}
	LWLockRegisterTranche(shared->tranche, "CachemgrArena");
}

void
arena_attach(void)
{
	if (unlikely(area == NULL))
		area = area_attach(shared->area);
}

Size
arena_round(Size size)
{
	if (size > LARGEST_SMALL_BLOCK)
		return TYPEALIGN(FPM_PAGE_SIZE, size);
	return pg_nextpower2_size_t(Max(size, SMALLEST_BLOCK));
}

void *
arena_allocate(Size size)
{
	dsa_pointer block;

	arena_attach();
	block = dsa_allocate_extended(area, arena_round(size), DSA_ALLOC_HUGE | DSA_ALLOC_NO_OOM);
	if (!DsaPointerIsValid(block))
		return NULL;
	pg_atomic_fetch_add_u64(&shared->used, (int64) arena_round(size));
	return dsa_get_address(area, block);
}

void
arena_free(void *block, Size size)
{
	arena_attach();
	/* The area has one segment, in which a dsa_pointer is an offset. */
	dsa_free(area, (char *) block - shared->area);
	pg_atomic_fetch_sub_u64(&shared->used, (int64) arena_round(size));
}

Size
arena_used(void)
{
	return pg_atomic_read_u64(&shared->used);
}
