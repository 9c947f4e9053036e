/* Days, ranges of days, and the days that instants fall on in a time zone. */
#ifndef WAREHOUSE_DAY_H
#define WAREHOUSE_DAY_H

#include "pgtime.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "day/time_text.h"

/* Both ends are included.  DATEVAL_NOBEGIN and DATEVAL_NOEND leave one open. */
typedef struct DayRange
{
	DateADT first;
	DateADT last;
} DayRange;

#define ALL_DAYS ((DayRange){DATEVAL_NOBEGIN, DATEVAL_NOEND})
#define NO_DAYS ((DayRange){DATEVAL_NOEND, DATEVAL_NOBEGIN})

extern int32 day_to_id(DateADT day);
extern char *day_format(DateADT day, DayFormat format);
#define day_text(day) day_format(day, DAY_FORMAT_ISO)
extern char *time_format(Timestamp time, DayFormat format);

extern void day_require_valid(DateADT day, const char *parameter);
extern DayRange *day_range(DateADT first, DateADT last);

extern Timestamp local_time_of(TimestampTz instant, pg_tz *zone);
extern Timestamp steady_local_time_of(TimestampTz instant, pg_tz *zone);
extern TimestampTz instant_of(Timestamp local, pg_tz *zone);
extern TimestampTz day_first_instant(DateADT day, pg_tz *zone);
extern DateADT day_today(pg_tz *zone);

static inline bool
days_include(DayRange range, DateADT day)
{
	return day >= range.first && day <= range.last;
}

static inline DateADT
day_of_local_time(Timestamp local)
{
	return (DateADT) floor_divide(local, USECS_PER_DAY);
}

#endif
