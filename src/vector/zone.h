/* A time zone's offsets from UTC over a stretch of time. */
#ifndef CACHEMGR_VECTOR_ZONE_H
#define CACHEMGR_VECTOR_ZONE_H

#include "datatype/timestamp.h"
#include "pgtime.h"

#define MAX_ZONE_SPANS 128

/* Starts out zeroed. Times and offsets are in microseconds. */
typedef struct ZoneSpans
{
	const pg_tz *zone;
	int count;
	TimestampTz starts[MAX_ZONE_SPANS + 1]; /* the last ends them all */
	int64 offsets[MAX_ZONE_SPANS];			/* local time minus UTC */
	int64 grain; /* divides a day, every offset, and the time of every change */
} ZoneSpans;

/* Makes the spans cover these times. False if they are far from today, or far apart. */
extern bool zone_cover(ZoneSpans *spans, const pg_tz *zone, TimestampTz min, TimestampTz max);

extern void zone_to_local(const ZoneSpans *spans, const int64 *times, int count, int64 *local);

/* What AT TIME ZONE means by a name, or NULL if that is nothing simple. */
extern const pg_tz *zone_named(const char *name);

extern int64 greatest_common_divisor(int64 a, int64 b);

#endif
