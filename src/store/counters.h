/* The server-wide counters. */
#ifndef CACHEMGR_COUNTERS_H
#define CACHEMGR_COUNTERS_H

#include "datatype/timestamp.h"

/* In the order of the views' columns. */
typedef enum Counter
{
	COUNTER_HITS,
	COUNTER_MISSES,
	COUNTER_BYPASSES,
	COUNTER_FILLS,
	COUNTER_INVALIDATIONS,
	COUNTER_EVICTIONS,
	COUNTER_COUNT
} Counter;

extern Size counters_shmem_size(void);
extern void counters_shmem_init(void);

extern void counters_add(Counter counter);
extern int64 counters_read(Counter counter);
extern void counters_reset(void);
extern TimestampTz counters_reset_time(void);

#endif
