/*
 * Eviction. An entry is worth the time that it has saved for each byte, on top of what was being
 * evicted when it was last used, so that old merit fades. Of a sample, the least worth goes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "store/arena.h"
#include "store/internal.h"

#define SAMPLE_SIZE 32
#define SWEEP_LIMIT 1024

/* After these, a hit seldom writes to the entry, and readers on other cores keep their copy. */
#define MAX_USES 64

/* An entry with this share of the budget is large. Ranges that can spill leave as much free. */
#define LARGE_SHARE 8

/* To move to disk, an entry must free this many times what stays, and be slower to compute. */
#define LEAST_FREED_SHARE 16
#define FILE_MICROSECONDS 100
#define FILE_BYTES_PER_MICROSECOND 500

typedef struct Need
{
	const Entry *entry;
	Size bytes;
	bool is_header;
	bool is_large;
	double worth;
} Need;

void
store_note_use(Entry *entry)
{
	if (entry->uses < MAX_USES)
		entry->uses++;
	if (entry->base_worth != shared_store->evicted_worth)
		entry->base_worth = shared_store->evicted_worth;
}

static double
worth_of(const Entry *entry)
{
	return entry->base_worth + (double) ((entry->uses + 1) * entry->fill_microseconds) /
								   (double) (entry->bytes + entry->disk_bytes);
}

static Need
need_of(const Entry *entry, Size bytes, Size capacity)
{
	Size total = entry->bytes + entry->disk_bytes + bytes;

	return (Need){entry, bytes,
				  .is_large = entry->kind == ENTRY_RANGE || total > capacity / LARGE_SHARE,
				  .worth = shared_store->evicted_worth +
						   (double) (GetCurrentTimestamp() - entry->begun_at) / (double) total};
}

static bool
can_spill(const Entry *entry)
{
	return entry->storage != STORAGE_MEMORY && disk_capacity() > 0;
}

static bool
is_spared(Entry *entry, const Need *need)
{
	const Entry *evictor = need->entry;
	const Entry *whole = whole_of(entry);
	bool is_wanted = GetCurrentStatementStartTimestamp() - whole->used_at < LATELY_MICROSECONDS &&
					 (!evictor->is_requested || (can_spill(evictor) && !need->is_header));

	if (store_is_stale(whole))
		return false;
	if (entry->kind == ENTRY_TABLE && !dlist_is_empty(&entry->copies))
		return true;
	if (evictor->kind != ENTRY_RANGE || whole->kind != ENTRY_TABLE)
		return need->is_large && is_wanted && worth_of(entry) > need->worth;
	/* One range in memory makes room for the headers of many on disk. */
	if (need->is_header && can_spill(evictor) && entry->chunks != NULL)
		return false;
	/*
	 * Tables that take turns at evicting each other, or themselves, would be slower than the heap.
	 */
	return whole->key.definition == evictor->key.definition || is_wanted;
}

static Entry *
sweep(Standing standing, const Need *need)
{
	dlist_head *queue = &shared_store->queues[standing];
	Entry *last = dlist_is_empty(queue) ? NULL : dlist_tail_element(Entry, in_queue, queue);
	Entry *entry = NULL;
	Entry *least = NULL;

	for (int passed = 0, sampled = 0;
		 entry != last && passed < SWEEP_LIMIT && sampled < SAMPLE_SIZE; passed++)
	{
		entry = dlist_container(Entry, in_queue, dlist_pop_head_node(queue));
		if (standing == STANDING_UNPROVEN && entry->uses > 0 && !store_is_stale(entry))
			entry->standing = STANDING_PROVEN;
		dlist_push_tail(&shared_store->queues[entry->standing], &entry->in_queue);
		if (entry->is_moving)
			continue;
		if (store_is_stale(entry))
			return entry;
		if (entry->standing != standing || is_spared(entry, need))
			continue;
		sampled++;
		if (least == NULL || worth_of(entry) < worth_of(least))
			least = entry;
	}
	return least;
}

static bool
is_worth_moving(const Entry *entry)
{
	return entry->standing == STANDING_PROVEN && can_spill(entry) &&
		   entry->bytes > LEAST_FREED_SHARE * entry->header_size &&
		   entry->fill_microseconds >
			   FILE_MICROSECONDS + (int64) (entry->bytes / FILE_BYTES_PER_MICROSECOND) &&
		   !store_is_stale(whole_of(entry));
}

/* Gives up the queue lock. It stays readable meanwhile, and is removed if it cannot be moved. */
static void
move_to_disk(Entry *entry)
{
	dlist_head removed = DLIST_STATIC_INIT(removed);
	Chunk *chunks = entry->chunks;
	bool has_moved;
	Size bytes;

	HOLD_INTERRUPTS();
	entry->is_moving = true;
	pg_atomic_fetch_add_u32(&entry->references, 1);
	LWLockRelease(&shared_store->queue_lock);
	bytes = chunks_write_file(entry);

	LWLockAcquire(&shared_store->queue_lock, LW_EXCLUSIVE);
	entry->is_moving = false;
	has_moved = bytes > 0 && entry->published && store_switch_to_file(entry, bytes);
	if (!has_moved && entry->published)
		store_unpublish(entry, &removed);
	store_unlock_and_release(&removed);

	if (has_moved)
		chunks_free(chunks);
	else if (bytes > 0)
		disk_remove(entry->serial, bytes);
	store_drop_reference(entry);
	RESUME_INTERRUPTS();
}

static bool
evict_one(const Need *need, Standing lowest, Standing highest)
{
	dlist_head removed = DLIST_STATIC_INIT(removed);
	Entry *victim = NULL;
	Entry gone;

	LWLockAcquire(&shared_store->queue_lock, LW_EXCLUSIVE);
	for (Standing standing = lowest; victim == NULL && standing <= highest; standing++)
		victim = sweep(standing, need);
	if (victim == NULL)
	{
		LWLockRelease(&shared_store->queue_lock);
		return false;
	}
	gone = *victim;
	if (victim->standing != STANDING_ENCODED && !store_is_stale(victim))
		shared_store->evicted_worth = Max(shared_store->evicted_worth, worth_of(victim));
	if (is_worth_moving(victim))
		move_to_disk(victim);
	else
	{
		store_unpublish(victim, &removed);
		store_unlock_and_release(&removed);
	}

	if (gone.standing != STANDING_ENCODED)
	{
		counters_add(COUNTER_EVICTIONS);
		registry_count(gone.database, gone.key.definition, COUNTER_EVICTIONS);
	}
	CHECK_FOR_INTERRUPTS();
	return true;
}

static void *
allocate(const Need *need, Size limit)
{
	Standing own = need->entry->standing;
	Standing highest = own == STANDING_PROVEN && need->is_header ? STANDING_ON_DISK : own;

	if (need->entry->bytes + arena_round(need->bytes) > limit)
		return NULL;
	do
	{
		void *block = arena_used() + need->bytes <= limit ? arena_allocate(need->bytes) : NULL;

		if (block != NULL)
			return block;
	} while (own != STANDING_ENCODED && evict_one(need, STANDING_ENCODED, highest));
	return NULL;
}

void *
room_for_header(const Entry *entry)
{
	return allocate(&(Need){entry, entry->header_size, .is_header = true}, arena_capacity());
}

void *
room_for_chunk(const Entry *entry, Size size)
{
	Need need = need_of(entry, size, arena_capacity());
	Size kept_free =
		entry->kind == ENTRY_RANGE && can_spill(entry) ? arena_capacity() / LARGE_SHARE : 0;

	return allocate(&need, arena_capacity() - kept_free);
}

bool
room_on_disk(const Entry *entry, Size bytes)
{
	Need need = need_of(entry, bytes, disk_capacity());

	if (entry->disk_bytes + bytes > disk_capacity())
		return false;
	while (!disk_reserve(bytes))
		if (!evict_one(&need, STANDING_ON_DISK, STANDING_ON_DISK))
			return false;
	return true;
}

void
store_trim_disk(void)
{
	while (disk_used() > disk_capacity() &&
		   evict_one(&(Need){&(Entry){0}}, STANDING_ON_DISK, STANDING_ON_DISK))
		continue;
}
