#include "postgres.h"

#include "common/hash.h"
#include "scan/range.h"
#include "store/admission.h"
#include "store/chunks.h"

/* Filling a range costs about as much as reading it from the heap this many times. */
#define FILL_COST 3

/*
 * A range that is mostly changed is filled again at once, until that has been in vain this often.
 */
#define FREE_STRIKES 3
#define MAX_STRIKES 8

/* How the processes of a parallel scan share a table that has no entry. */
#define UNSTORED_RANGE_PAGES 128

static uint32
pages_per_range(const TableView *view)
{
	return view->entry != NULL ? layout_of(view->entry)->pages_per_range : UNSTORED_RANGE_PAGES;
}

uint32
range_count(const TableView *view)
{
	uint32 size = pages_per_range(view);

	return view->pages / size + (view->pages % size != 0);
}

void
range_key(const CachedTable *table, BlockNumber first_page, RangeKey *key)
{
	const Entry *entry = table->view.entry;

	key->form[0] = entry->serial;
	key->form[1] = first_page;
	key->key = (EntryKey){entry->key.definition,
						  hash_mix(entry->serial, first_page),
						  {(const char *) key->form, sizeof(key->form)}};
}

RangeVisit
range_find(CachedTable *table, uint32 number)
{
	uint32 size = pages_per_range(&table->view);
	RangeVisit visit = {number * size, (int) Min(size, table->view.pages - number * size)};
	RangeKey key;

	if (table->view.entry != NULL)
	{
		range_key(table, visit.first_page, &key);
		visit.pin = store_find(&key.key);
	}
	return visit;
}

static bool
log_tells(CachedTable *table, XLogRecPtr since)
{
	if (table->log == LOG_UNREAD)
		table->log =
			pages_catch_up(&table->view.clock, table->view.pages) ? LOG_CAUGHT_UP : LOG_UNUSABLE;
	return table->log == LOG_CAUGHT_UP && pages_known_since(since);
}

/* A new page has no place in the log until its first row has. */
static bool
page_is_as_read(CachedTable *table, BlockNumber page, XLogRecPtr read_at)
{
	XLogRecPtr changed = page_last_change(cached_table_reader(table), page);

	return changed != InvalidXLogRecPtr && changed <= read_at;
}

void
range_judge(CachedTable *table, RangeVisit *visit)
{
	const TableClock *clock = &table->view.clock;
	Range *range = visit->pin != NULL ? range_of(visit) : NULL;
	XLogRecPtr read_at;
	XLogRecPtr looked_at;
	bool is_quiet;
	bool asks_log;

	visit->ngood = 0;
	if (range == NULL || !horizon_is_seen(&range->horizon, table->snapshot))
		return;
	read_at = pg_atomic_read_u64(&range->read_at);
	is_quiet =
		visit->was_filled || (range->generation >= clock->generation && !clock->has_own_writes);
	if (!is_quiet && !clock->is_logged)
		return;
	asks_log = !is_quiet && log_tells(table, read_at);
	is_quiet |= asks_log && !pages_changed_since(clock, visit->first_page, visit->npages, read_at);
	if (is_quiet && range->nunsettled == 0 && range->npages >= visit->npages)
	{
		visit->ngood = visit->npages;
		return;
	}

	looked_at = is_quiet || asks_log ? InvalidXLogRecPtr : pages_watch(clock);
	visit->good = palloc0(visit->npages * sizeof(bool));
	for (int i = 0; i < Min(visit->npages, range->npages); i++)
		visit->ngood += visit->good[i] =
			!(range->starts[i] & PAGE_UNSETTLED) &&
			(is_quiet || (asks_log ? !pages_changed_since(clock, visit->first_page + i, 1, read_at)
								   : page_is_as_read(table, visit->first_page + i, read_at)));
	/* From now on the log can vouch for it again. */
	if (looked_at != InvalidXLogRecPtr && visit->ngood == range->npages - range->nunsettled)
		pg_atomic_write_u64(&range->read_at, looked_at);
}

static bool
is_worth_refilling(const CachedTable *table, const RangeVisit *visit)
{
	const TableClock *clock = &table->view.clock;
	Range *range = range_of(visit);
	int missed = visit->npages - visit->ngood;
	int strikes = range->was_used ? 0 : Min(range->strikes, MAX_STRIKES);
	bool was_quiet_since = range->last_generation == clock->generation;

	/* What this snapshot could store would be no better. */
	if (clock->has_own_writes || !horizon_is_seen(&range->horizon, table->snapshot))
		return false;
	if (missed * 2 > visit->npages)
	{
		range->last_generation = clock->generation;
		if (range->generation < clock->generation && (strikes < FREE_STRIKES || was_quiet_since))
			return true;
	}
	return pg_atomic_add_fetch_u32(&range->pages_missed, missed) >=
		   (uint32) visit->npages * FILL_COST << strikes;
}

/* In a full cache, the only room for a range may be that of its outdated copy. */
static bool
fill_in_its_place(CachedTable *table, RangeVisit *visit)
{
	if (visit->pin == NULL || visit->ngood * 2 > visit->npages)
		return false;
	store_withdraw(visit->pin->entry);
	store_unpin(visit->pin);
	*visit = (RangeVisit){visit->first_page, visit->npages};
	return range_fill(table, visit);
}

void
range_fill_unless_claimed(CachedTable *table, RangeVisit *visit)
{
	const EntryKey *whole = &table->view.entry->key;
	uint64 judged = visit->pin != NULL ? visit->pin->entry->serial : 0;
	RangeKey key;
	Pin *claim;
	Pin *newer;

	if (table->builder == NULL && admission_request(whole) == REJECT_HELD_BACK)
		table->may_fill = false;
	range_key(table, visit->first_page, &key);
	if (!table->may_fill || (claim = store_claim(&key.key, 0)) == NULL)
		return;
	if ((newer = store_find(&key.key)) != NULL && newer->entry->serial == judged)
		store_unpin(newer);
	if (newer != NULL && newer->entry != NULL)
	{
		visit->pin = newer;
		range_judge(table, visit);
	}
	else if (!(table->may_fill = range_fill(table, visit) || fill_in_its_place(table, visit)))
		admission_hold_back(whole);
	store_unpin(claim);
}

RangeVisit
range_visit(CachedTable *table, uint32 number)
{
	RangeVisit visit = range_find(table, number);

	range_judge(table, &visit);
	if (visit.ngood < visit.npages && table->view.entry != NULL && table->may_fill &&
		(visit.pin == NULL || is_worth_refilling(table, &visit)))
		range_fill_unless_claimed(table, &visit);
	if (visit.ngood > 0 && !store_verify(visit.pin))
	{
		visit.ngood = 0;
		visit.was_filled = false;
	}
	if (visit.ngood > 0)
		store_note_use(visit.pin->entry);
	if (visit.ngood * 2 > visit.npages && !visit.was_filled && !range_of(&visit)->was_used)
		range_of(&visit)->was_used = true;
	return visit;
}
