/* Sets of days in memory. */
#ifndef WAREHOUSE_DAYS_H
#define WAREHOUSE_DAYS_H

#include "port/pg_bitutils.h"

#include "behavior/dayset_format.h"

typedef struct Days
{
	DayBlock *blocks;
	size_t count;
} Days;

/* A set being collected.  Only its first "sorted" blocks are distinct and in order. */
typedef struct DayCollector
{
	Days days;
	size_t sorted;
	size_t capacity;
} DayCollector;

typedef enum DaysOperation
{
	DAYS_UNION,
	DAYS_INTERSECTION,
	DAYS_DIFFERENCE
} DaysOperation;

extern Days days_from_datum(Datum datum);
extern Days days_from_bytes(const bytea *value, int sqlstate);
extern Datum days_to_datum(Days days);

extern void days_normalize(Days *days);
extern Days days_combine(Days a, Days b, DaysOperation operation);
extern int64 days_between(Days days, int64 first, int64 last);
extern int64 days_longest_run(Days days);

extern DayCollector *day_collector_create(MemoryContext context);
extern void day_collector_add(DayCollector *collector, DayBlock block);
extern Days day_collector_finish(DayCollector *collector);

/* These two need a set that is not empty. */
static inline int32
days_first(Days days)
{
	return days.blocks[0].first + pg_rightmost_one_pos32(days.blocks[0].bits);
}

static inline int32
days_last(Days days)
{
	DayBlock last = days.blocks[days.count - 1];

	return last.first + pg_leftmost_one_pos32(last.bits);
}

#endif
