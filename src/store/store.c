#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "common/hash.h"
#include "store/arena.h"
#include "store/automatic.h"
#include "store/claims.h"
#include "store/internal.h"
#include "store/store.h"

#define BYTES_PER_BUCKET 2048

#define MAX_IN_USE 4096
#define IN_USE_MICROSECONDS (10 * USECS_PER_MINUTE)
#define USE_PRECISION_MICROSECONDS (100 * 1000)

SharedStore *shared_store;
static dlist_head pins = DLIST_STATIC_INIT(pins);

static Size
bucket_count(void)
{
	return pg_nextpower2_size_t(Max(arena_capacity() / BYTES_PER_BUCKET, BUCKET_LOCKS));
}

Size
store_shmem_size(void)
{
	return offsetof(SharedStore, buckets) + bucket_count() * sizeof(Entry *);
}

void
store_shmem_init(void)
{
	bool found;

	shared_store = ShmemInitStruct("cachemgr store", store_shmem_size(), &found);
	if (!found)
	{
		memset(shared_store, 0, store_shmem_size());
		shared_store->tranche = LWLockNewTrancheId();
		for (int i = 0; i < BUCKET_LOCKS; i++)
			LWLockInitialize(&shared_store->bucket_locks[i].lock, shared_store->tranche);
		LWLockInitialize(&shared_store->queue_lock, shared_store->tranche);
		pg_atomic_init_u64(&shared_store->next_serial, 1);
		for (int standing = 0; standing < STANDING_COUNT; standing++)
			dlist_init(&shared_store->queues[standing]);
		dlist_init(&shared_store->in_use);
		shared_store->bucket_mask = bucket_count() - 1;
	}
	LWLockRegisterTranche(shared_store->tranche, "CachemgrStore");
}

void
store_drop_reference(Entry *entry)
{
	if (pg_atomic_sub_fetch_u32(&entry->references, 1) > 0)
		return;
	chunks_free(entry->chunks);
	if (entry->disk_bytes > 0)
		disk_remove(entry->serial, entry->disk_bytes);
	arena_free(entry, entry->header_size);
}

void
store_unpin(Pin *pin)
{
	Entry *entry = pin->entry;
	uint64 claim = pin->claim;

	if (entry == NULL && claim == 0)
		return;
	pin->entry = NULL;
	pin->claim = 0;
	dlist_delete(&pin->node);
	if (entry != NULL && entry->disk_bytes > 0)
		chunks_release(pin);
	if (entry != NULL)
		store_drop_reference(entry);
	else
		claims_release(claim);
}

static void
unpin_callback(void *pin)
{
	store_unpin(pin);
}

/* Made before the reference is taken, so that taking it cannot fail. */
static Pin *
empty_pin(void)
{
	Pin *pin = palloc(sizeof(Pin));

	arena_attach();
	pin->entry = NULL;
	pin->claim = 0;
	pin->verified = NIL;
	pin->file = 0;
	pin->owner = CurrentResourceOwner;
	pin->taken_in = GetCurrentSubTransactionId();
	pin->callback.func = unpin_callback;
	pin->callback.arg = pin;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &pin->callback);
	return pin;
}

static Pin *
take_reference(Pin *pin, Entry *entry)
{
	pg_atomic_fetch_add_u32(&entry->references, 1);
	pin->entry = entry;
	dlist_push_head(&pins, &pin->node);
	return pin;
}

void
store_at_resource_release(ResourceReleasePhase phase, bool commit, bool top, void *argument)
{
	dlist_mutable_iter iter;

	if (likely(pins.head.next == &pins.head) || phase != RESOURCE_RELEASE_BEFORE_LOCKS)
		return;
	dlist_foreach_modify(iter, &pins)
	{
		Pin *pin = dlist_container(Pin, node, iter.cur);

		/* The newest come first, and a subtransaction owns none that is older than itself. */
		if (CurrentResourceOwner == CurTransactionResourceOwner &&
			pin->taken_in < GetCurrentSubTransactionId())
			break;
		if (pin->owner == CurrentResourceOwner)
			store_unpin(pin);
	}
}

static inline uint64
bucket_of(const EntryKey *key)
{
	return hash_mix(key->hash, key->definition) & shared_store->bucket_mask;
}

static inline LWLock *
bucket_lock(uint64 bucket)
{
	return &shared_store->bucket_locks[bucket % BUCKET_LOCKS].lock;
}

static Entry *
search_bucket(uint64 bucket, const EntryKey *key)
{
	Entry *entry = shared_store->buckets[bucket];

	while (entry != NULL &&
		   !(entry->key.hash == key->hash && entry->key.definition == key->definition &&
			 entry->database == MyDatabaseId && bytes_equal(entry->key.inputs, key->inputs) &&
			 bytes_equal(entry->key.form, key->form)))
		entry = entry->next_in_bucket;
	return entry;
}

Pin *
store_find(const EntryKey *key)
{
	Pin *pin = empty_pin();
	uint64 bucket = bucket_of(key);
	Entry *entry;

	LWLockAcquire(bucket_lock(bucket), LW_SHARED);
	entry = search_bucket(bucket, key);
	if (entry != NULL)
		take_reference(pin, entry);
	LWLockRelease(bucket_lock(bucket));
	return entry ? pin : NULL;
}

static uint64
claim_tag(const EntryKey *key)
{
	return hash_mix(hash_mix(key->hash, key->definition), MyDatabaseId) | UINT64CONST(1) << 63;
}

Pin *
store_claim(const EntryKey *key, TimestampTz deadline)
{
	Pin *pin = empty_pin();
	ClaimResult result = claims_take(claim_tag(key), deadline);

	if (result == CLAIM_TAKEN)
	{
		pin->claim = claim_tag(key);
		dlist_push_head(&pins, &pin->node);
	}
	return result == CLAIM_TAKEN || result == CLAIM_UNRECORDED ? pin : NULL;
}

bool
store_is_stale(const Entry *entry)
{
	if (entry->expires_at != 0 && GetCurrentTimestamp() < entry->expires_at)
		return validity_schema_changed(&entry->dependencies);
	return entry->is_inexact || validity_changed(&entry->dependencies);
}

static void
set_in_use(Entry *entry, bool is_in_use)
{
	if (entry->is_in_use == is_in_use)
		return;
	entry->is_in_use = is_in_use;
	shared_store->in_use_count += is_in_use ? 1 : -1;
	if (is_in_use)
		dlist_push_tail(&shared_store->in_use, &entry->in_use);
	else
		dlist_delete(&entry->in_use);
}

void
store_note_hit(Entry *entry)
{
	TimestampTz now = GetCurrentStatementStartTimestamp();

	store_note_use(entry);
	if (now - entry->used_at < USE_PRECISION_MICROSECONDS)
		return;
	entry->use_interval = entry->used_at != 0 ? Min(now - entry->used_at, LATELY_MICROSECONDS) : 0;
	entry->used_at = now;

	if (entry->is_in_use || shared_store->in_use_count >= MAX_IN_USE ||
		!LWLockConditionalAcquire(&shared_store->queue_lock, LW_EXCLUSIVE))
		return;
	set_in_use(entry, entry->published);
	LWLockRelease(&shared_store->queue_lock);
}

void
store_survey_in_use(void (*look)(Entry *, void *), void *argument, TimestampTz now)
{
	dlist_mutable_iter iter;

	if (shared_store->in_use_count == 0)
		return;
	LWLockAcquire(&shared_store->queue_lock, LW_EXCLUSIVE);
	dlist_foreach_modify(iter, &shared_store->in_use)
	{
		Entry *entry = dlist_container(Entry, in_use, iter.cur);

		if (now - entry->used_at > IN_USE_MICROSECONDS)
			set_in_use(entry, false);
		else
			look(entry, argument);
	}
	LWLockRelease(&shared_store->queue_lock);
}

List *
store_pin_in_use(void)
{
	List *pinned = NIL;
	dlist_iter iter;

	LWLockAcquire(&shared_store->queue_lock, LW_SHARED);
	dlist_foreach(iter, &shared_store->in_use)
		if (dlist_container(Entry, in_use, iter.cur)->database == MyDatabaseId)
			pinned = lappend(pinned,
							 take_reference(empty_pin(), dlist_container(Entry, in_use, iter.cur)));
	LWLockRelease(&shared_store->queue_lock);
	return pinned;
}

bool
store_has_tables(void)
{
	return shared_store->tables > 0;
}

bool
store_is_filling_untracked(void)
{
	dlist_iter iter;

	dlist_foreach(iter, &pins)
	{
		const Entry *entry = dlist_container(Pin, node, iter.cur)->entry;

		if (entry != NULL && entry->is_untracked && !entry->published)
			return true;
	}
	return false;
}

List *
store_pin_all(const DefinitionId *only)
{
	List *pinned = NIL;
	dlist_iter iter;

	LWLockAcquire(&shared_store->queue_lock, LW_SHARED);
	for (Standing standing = 0; standing < STANDING_COUNT; standing++)
		dlist_foreach(iter, &shared_store->queues[standing])
		{
			Entry *entry = dlist_container(Entry, in_queue, iter.cur);

			if (entry->database == MyDatabaseId && (!only || entry->key.definition == *only))
				pinned = lappend(pinned, take_reference(empty_pin(), entry));
		}
	LWLockRelease(&shared_store->queue_lock);
	return pinned;
}

void
store_unpublish(Entry *entry, dlist_head *removed)
{
	uint64 bucket = bucket_of(&entry->key);
	Entry **link = &shared_store->buckets[bucket];

	LWLockAcquire(bucket_lock(bucket), LW_EXCLUSIVE);
	while (*link != entry)
		link = &(*link)->next_in_bucket;
	*link = entry->next_in_bucket;
	LWLockRelease(bucket_lock(bucket));

	entry->published = false;
	shared_store->tables -= entry->kind == ENTRY_TABLE;
	set_in_use(entry, false);
	if (entry->original != NULL)
		dlist_delete(&entry->in_original);
	while (!dlist_is_empty(&entry->copies))
		store_unpublish(dlist_head_element(Entry, in_original, &entry->copies), removed);
	dlist_delete(&entry->in_queue);
	dlist_push_tail(removed, &entry->in_queue);
}

bool
store_switch_to_file(Entry *entry, Size bytes)
{
	LWLock *lock = bucket_lock(bucket_of(&entry->key));
	bool is_unread;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	if ((is_unread = pg_atomic_read_u32(&entry->references) == 2))
	{
		entry->chunks = NULL;
		entry->bytes = arena_round(entry->header_size);
		entry->disk_bytes = bytes;
		entry->standing = STANDING_ON_DISK;
		dlist_delete(&entry->in_queue);
		dlist_push_tail(&shared_store->queues[STANDING_ON_DISK], &entry->in_queue);
	}
	LWLockRelease(lock);
	return is_unread;
}

void
store_unlock_and_release(dlist_head *removed)
{
	LWLockRelease(&shared_store->queue_lock);
	while (!dlist_is_empty(removed))
		store_drop_reference(dlist_container(Entry, in_queue, dlist_pop_head_node(removed)));
}

/* Copies into the header's tail, or zeroes it. */
static void *
place(char **tail, const void *data, Size size)
{
	void *copy = *tail;

	if (data != NULL)
		memcpy(copy, data, size);
	else
		memset(copy, 0, size);
	*tail += size;
	return copy;
}

Pin *
store_begin(const Entry *model, Standing standing)
{
	Size dependencies = model->dependencies.count * sizeof(Dependency);
	Size columns = model->kind == ENTRY_RESULT ? model->ncolumns * sizeof(StoredColumn) : 0;
	Size size = sizeof(Entry) + dependencies + columns + model->extra_size +
				model->key.form.length + model->key.inputs.length + model->parameters.length;
	Entry header = {.database = MyDatabaseId,
					.kind = model->kind,
					.key = model->key,
					.serial = store_next_serial(),
					.dependencies = model->dependencies,
					.parameters = model->parameters,
					.private_to = model->private_to,
					.is_requested = model->is_requested,
					.filled_at = model->filled_at,
					.expires_at = model->expires_at,
					.is_untracked = model->is_untracked,
					.is_inexact = model->is_inexact,
					.extra_size = model->extra_size,
					.ncolumns = model->ncolumns,
					.begun_at = GetCurrentTimestamp(),
					.header_size = size,
					.storage = model->kind == ENTRY_RESULT || model->kind == ENTRY_TABLE
								   ? registry_storage(model->key.definition)
								   : model->storage,
					.standing = is_automatic(model->key.definition)
									? Min(standing, STANDING_AUTOMATIC)
									: standing};
	Pin *pin = empty_pin();
	Entry *entry = room_for_header(&header);
	char *tail;

	if (entry == NULL)
		return NULL;
	*entry = header;
	entry->bytes = arena_round(size);
	entry->last_chunk = &entry->chunks;
	tail = (char *) (entry + 1);
	entry->dependencies.items = place(&tail, model->dependencies.items, dependencies);
	entry->columns = place(&tail, NULL, columns);
	entry->extra = place(&tail, model->extra, model->extra_size);
	entry->key.form.data = place(&tail, model->key.form.data, model->key.form.length);
	entry->key.inputs.data = place(&tail, model->key.inputs.data, model->key.inputs.length);
	entry->parameters.data = place(&tail, model->parameters.data, model->parameters.length);
	pg_atomic_init_u32(&entry->references, 0);
	pg_atomic_init_flag(&entry->reported_stale);
	dlist_init(&entry->copies);
	return take_reference(pin, entry);
}

void
store_publish(Pin *pin, Entry *original)
{
	dlist_head removed = DLIST_STATIC_INIT(removed);
	Entry *entry = pin->entry;
	uint64 bucket = bucket_of(&entry->key);

	LWLockAcquire(&shared_store->queue_lock, LW_EXCLUSIVE);
	if (original == NULL || original->published)
	{
		Entry *previous = search_bucket(bucket, &entry->key);

		entry->published = true;
		shared_store->tables += entry->kind == ENTRY_TABLE;
		pg_atomic_fetch_add_u32(&entry->references, 1);
		entry->base_worth = shared_store->evicted_worth;
		entry->standing = entry->disk_bytes > 0 ? STANDING_ON_DISK : entry->standing;
		dlist_push_tail(&shared_store->queues[entry->standing], &entry->in_queue);
		if ((entry->original = original) != NULL)
			dlist_push_tail(&original->copies, &entry->in_original);

		/* In front of its predecessor first, so that readers always find one of them. */
		LWLockAcquire(bucket_lock(bucket), LW_EXCLUSIVE);
		entry->next_in_bucket = shared_store->buckets[bucket];
		shared_store->buckets[bucket] = entry;
		LWLockRelease(bucket_lock(bucket));
		if (previous != NULL)
			store_unpublish(previous, &removed);
	}
	store_unlock_and_release(&removed);
}

void
store_withdraw(Entry *entry)
{
	dlist_head removed = DLIST_STATIC_INIT(removed);

	LWLockAcquire(&shared_store->queue_lock, LW_EXCLUSIVE);
	if (entry->published)
		store_unpublish(entry, &removed);
	store_unlock_and_release(&removed);
}

void
store_count_fill(const Entry *entry)
{
	counters_add(COUNTER_FILLS);
	registry_count(entry->database, entry->key.definition, COUNTER_FILLS);
	/* Nothing else would free the entry of a definition that was removed meanwhile. */
	if (registry_unused_fills(entry->key.definition) < 0)
		store_remove_definition(entry->key.definition, PG_UINT64_MAX);
}

void
store_report_stale(Entry *entry)
{
	if (!pg_atomic_test_set_flag(&entry->reported_stale))
		return;
	counters_add(COUNTER_INVALIDATIONS);
	registry_count(entry->database, entry->key.definition, COUNTER_INVALIDATIONS);
}

uint64
store_next_serial(void)
{
	return pg_atomic_fetch_add_u64(&shared_store->next_serial, 1);
}

void
store_remove(Oid database, const Hashes *definitions, uint64 before_serial)
{
	dlist_head removed = DLIST_STATIC_INIT(removed);
	Entry *doomed = NULL;
	dlist_iter iter;

	LWLockAcquire(&shared_store->queue_lock, LW_EXCLUSIVE);
	for (Standing standing = STANDING_AUTOMATIC; standing < STANDING_COUNT; standing++)
		dlist_foreach(iter, &shared_store->queues[standing])
		{
			Entry *entry = dlist_container(Entry, in_queue, iter.cur);

			if (entry->database == database && entry->original == NULL &&
				entry->serial < before_serial &&
				(definitions == NULL || hashes_contain(definitions, entry->key.definition)))
			{
				entry->next_doomed = doomed;
				doomed = entry;
			}
		}
	/* Each takes its ranges out of the same queues. */
	for (; doomed != NULL; doomed = doomed->next_doomed)
		store_unpublish(doomed, &removed);
	store_unlock_and_release(&removed);
}

void
store_remove_definition(DefinitionId definition, uint64 before_serial)
{
	uint64 id = definition;

	store_remove(MyDatabaseId, &(Hashes){1, &id}, before_serial);
}

void
store_forget_database(Oid database)
{
	store_remove(database, NULL, PG_UINT64_MAX);
	registry_forget_database(database);
	automatic_forget_database(database);
}
