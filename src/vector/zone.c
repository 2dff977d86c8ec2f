#include "postgres.h"

#include "parser/scansup.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "common/simd.h"
#include "compat.h"
#include "vector/zone.h"

#define FARTHEST (INT64CONST(1000) * 365 * USECS_PER_DAY)

int64
greatest_common_divisor(int64 a, int64 b)
{
	return b == 0 ? (a < 0 ? -a : a) : greatest_common_divisor(b, a % b);
}

bool
zone_cover(ZoneSpans *spans, const pg_tz *zone, TimestampTz min, TimestampTz max)
{
	pg_time_t time;

	if (spans->zone == zone && min >= spans->starts[0] && max < spans->starts[spans->count])
		return true;
	spans->zone = NULL;
	if (min < -FARTHEST || max > FARTHEST)
		return false;

	/* A day early, which also makes up for seconds that are rounded toward zero. */
	time = timestamptz_to_time_t(min) - SECS_PER_DAY;
	spans->starts[0] = time_t_to_timestamptz(time);
	spans->grain = USECS_PER_DAY;
	for (spans->count = 0; spans->starts[spans->count] <= max; spans->count++)
	{
		long before;
		long after;
		int is_dst;
		pg_time_t change;
		int found = pg_next_dst_boundary(&time, &before, &is_dst, &change, &after, &is_dst, zone);

		if (found < 0 || spans->count == MAX_ZONE_SPANS)
			return false;
		if (spans->count > 0)
			spans->grain = greatest_common_divisor(spans->grain, spans->starts[spans->count]);
		spans->offsets[spans->count] = before * USECS_PER_SEC;
		spans->grain = greatest_common_divisor(spans->grain, before * USECS_PER_SEC);
		spans->starts[spans->count + 1] = found ? time_t_to_timestamptz(change) : FARTHEST + 1;
		time = change;
	}
	spans->zone = zone;
	return true;
}

VECTORIZED void
zone_to_local(const ZoneSpans *spans, const int64 *times, int count, int64 *pg_restrict local)
{
	int span = 0;

	if (spans->count == 1)
	{
		for (int i = 0; i < count; i++)
			local[i] = times[i] + spans->offsets[0];
		return;
	}

	for (int i = 0; i < count; i++)
	{
		while (times[i] >= spans->starts[span + 1])
			span++;
		while (times[i] < spans->starts[span])
			span--;
		local[i] = times[i] + spans->offsets[span];
	}
}

const pg_tz *
zone_named(const char *name)
{
	int offset;
	pg_tz *zone;

	if (strlen(name) >= NAMEDATALEN)
		return NULL;
	switch (
		zone_abbreviation(downcase_truncate_identifier(name, (int) strlen(name), false), &offset))
	{
		case TZ:
		case DTZ:
			return pg_tzset_offset(-offset);
		case UNKNOWN_FIELD:
			zone = pg_tzset(name);
			return zone != NULL && pg_tz_acceptable(zone) ? zone : NULL;
		default:
			return NULL;
	}
}
