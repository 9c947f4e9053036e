/* Sets of wall-clock times that depend on the day being built, such as "from D - 6 to D". */
#ifndef WAREHOUSE_READING_TIMES_H
#define WAREHOUSE_READING_TIMES_H

#include "reading/computed.h"

/* Never changed once made.  NULL is the set of all times. */
typedef struct TimeSet TimeSet;

extern const TimeSet *times_none(void);
extern const TimeSet *times_of_day(void);	   /* the day's midnight */
extern const TimeSet *times_of_some_day(void); /* depends on the day, but nobody knows how */
extern const TimeSet *times_of_clock(pg_tz *zone);

/* These two set the notation, to NOTATION_NONE if the value is no time. */
extern const TimeSet *times_of_constant(const Const *constant, pg_tz *zone, Notation *notation);
extern const TimeSet *times_computed(Expr *of_day, const Definition *definition,
									 Notation *notation);
extern Notation times_try_notation(const TimeSet *computed);

extern const TimeSet *times_image(const TimeSet *times, TimeStep step);
extern const TimeSet *times_preimage(const TimeSet *times, TimeStep step);
extern const TimeSet *times_midnights(const TimeSet *times);
extern const TimeSet *times_from(const TimeSet *times, bool strictly);
extern const TimeSet *times_through(const TimeSet *times, bool strictly);
extern const TimeSet *times_union(const TimeSet *a, const TimeSet *b);
extern const TimeSet *times_intersection(const TimeSet *a, const TimeSet *b);
extern const TimeSet *times_with_horizon_of(const TimeSet *times, const TimeSet *other);
extern const TimeSet *times_copy(const TimeSet *times);

extern bool times_name_day(const TimeSet *times);
extern bool times_have_lower_bound(const TimeSet *times);
extern bool times_have_upper_bound(const TimeSet *times); /* one that follows the day */

#define MAX_TIME_RANGES 32

/* What a set holds for one day: disjoint ranges, in order. */
typedef struct TimeRanges
{
	Timestamp horizon; /* the latest upper bound that follows the day, or DT_NOBEGIN */
	int count;
	TimeRange ranges[MAX_TIME_RANGES + 1];
} TimeRanges;

extern void times_evaluate(const TimeSet *times, DateADT day, TimeRanges *result);
extern DateADT times_first_visible(const TimeSet *times);

#endif
