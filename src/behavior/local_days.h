/* The days of many times, in the connection's zone.  Asking the zone for each would be slow. */
#ifndef WAREHOUSE_LOCAL_DAYS_H
#define WAREHOUSE_LOCAL_DAYS_H

#include "day/day.h"

#define KNOWN_OFFSETS 1024

/* How far the connection's zone is ahead of UTC on some day of UTC. */
typedef struct KnownOffset
{
	int32 utc_day;
	bool steady; /* false if the clocks change on that day */
	int64 offset;
} KnownOffset;

static inline KnownOffset *
known_offsets(void)
{
	KnownOffset *offsets = palloc(KNOWN_OFFSETS * sizeof(KnownOffset));

	for (int i = 0; i < KNOWN_OFFSETS; i++)
		offsets[i].utc_day = PG_INT32_MIN;
	return offsets;
}

/* The day of a finite timestamptz, or of a timestamp if "offsets" is NULL. */
static inline DateADT
local_day_of(KnownOffset *offsets, int64 at)
{
	int32 utc_day = day_of_local_time(at);

	if (offsets == NULL)
		return utc_day;

	KnownOffset *known = &offsets[(uint32) utc_day % KNOWN_OFFSETS];

	if (unlikely(known->utc_day != utc_day))
	{
		TimestampTz first = utc_day * USECS_PER_DAY;
		TimestampTz last = first + USECS_PER_DAY - 1;
		int64 offset = local_time_of(first, session_timezone) - first;

		*known =
			(KnownOffset){utc_day, local_time_of(last, session_timezone) - last == offset, offset};
	}
	return day_of_local_time(known->steady ? at + known->offset
										   : local_time_of(at, session_timezone));
}

#endif
