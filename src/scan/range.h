/* One range of a cached table's pages: which of them a snapshot can take from its batches. */
#ifndef CACHEMGR_RANGE_H
#define CACHEMGR_RANGE_H

#include "scan/cached_table.h"

/* In a page's start: the batches have none of its rows. */
#define PAGE_UNSETTLED 0x80000000

/* The `extra` of an ENTRY_RANGE. */
typedef struct Range
{
	uint64 generation;		  /* of the table's data, from before its pages were read */
	pg_atomic_uint64 read_at; /* the place in the log at which they were as they are here */
	Horizon horizon;

	/* For deciding when to read them again. Races only move that moment. */
	int strikes; /* how many ranges in a row, before this one, were replaced without being used */
	volatile bool was_used;
	volatile uint64 last_generation; /* at which a reader last found most of it changed */
	pg_atomic_uint32 pages_missed;

	int npages;
	int nunsettled;
	uint32 starts[FLEXIBLE_ARRAY_MEMBER]; /* each page's first row, and then the end */
} Range;

/* A range as one reader finds it. */
typedef struct RangeVisit
{
	BlockNumber first_page;
	int npages;
	Pin *pin;	/* NULL if it is not stored */
	int ngood;	/* pages that the batches have right */
	bool *good; /* which those are, unless they are all or none */
	bool was_filled;
} RangeVisit;

static inline Range *
range_of(const RangeVisit *visit)
{
	return visit->pin->entry->extra;
}

static inline bool
page_is_good(const RangeVisit *visit, int page)
{
	return visit->ngood == visit->npages || (visit->ngood > 0 && visit->good[page]);
}

static inline int64
page_start(const RangeVisit *visit, int page)
{
	return range_of(visit)->starts[page] & ~PAGE_UNSETTLED;
}

extern uint32 range_count(const TableView *view);

/* These allocate, and pin, in the current memory context. */
extern RangeVisit range_find(CachedTable *table, uint32 number);
extern void range_judge(CachedTable *table, RangeVisit *visit);

/* Finds and judges a range for a scan, and first fills it if that is worth the scan's while. */
extern RangeVisit range_visit(CachedTable *table, uint32 number);

/* Reads its pages into a new entry, and judges that. False if there is no room. */
extern bool range_fill(CachedTable *table, RangeVisit *visit);

/*
 * The same, unless somebody else is at it or has just done it. Clears may_fill if there is no room.
 */
extern void range_fill_unless_claimed(CachedTable *table, RangeVisit *visit);

/* For range_fill.c. */
typedef struct RangeKey
{
	EntryKey key;
	uint64 form[2];
} RangeKey;

extern void range_key(const CachedTable *table, BlockNumber first_page, RangeKey *key);

#endif
