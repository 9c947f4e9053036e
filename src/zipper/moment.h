/* Points and stretches of a zipper's time. */
#ifndef WAREHOUSE_ZIPPER_MOMENT_H
#define WAREHOUSE_ZIPPER_MOMENT_H

#include "nodes/pg_list.h"

/* A day or a microsecond, by the zipper's grain. */
typedef int64 Moment;

#define MOMENT_FIRST PG_INT64_MIN
#define MOMENT_OPEN PG_INT64_MAX

typedef struct Row Row;

/* A version: its values hold from start up to, not including, end. */
typedef struct Period
{
	Moment start;
	Moment end;
	Row *row;
} Period;

/* It includes both ends.  Lists of these are in order, and do not overlap. */
typedef struct MomentRange
{
	Moment first;
	Moment last;
} MomentRange;

extern MomentRange *moment_range(Moment first, Moment last);
extern List *moment_ranges_unite(List *ranges);
extern bool moment_ranges_meet(List *ranges, Moment first, Moment last);

#endif
