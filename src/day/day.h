/* Days and moments: their text and integer forms, and time zones. */
#ifndef WAREHOUSE_DAY_H
#define WAREHOUSE_DAY_H

#include "pgtime.h"
#include "utils/date.h"
#include "utils/timestamp.h"

/* How a text column writes its days.  The value is the separator. */
typedef enum DayFormat
{
	DAY_FORMAT_COMPACT = '\0',
	DAY_FORMAT_ISO = '-',
	DAY_FORMAT_SLASH = '/'
} DayFormat;

/* The years 1 to 9999, which every kind of day column can hold. */
#define FIRST_DAY ((DateADT) -730119)
#define LAST_DAY ((DateADT) 2921939)

/* Both ends are included.  DATEVAL_NOBEGIN and DATEVAL_NOEND leave one open. */
typedef struct DayRange
{
	DateADT first;
	DateADT last;
} DayRange;

typedef struct ParsedDay
{
	DateADT day;
	DayFormat format;
	bool padded;	 /* two-digit month and day, and no leading space */
	TimeOffset time; /* since midnight, or 0 */
	bool has_offset;
	int offset; /* seconds east of UTC */
} ParsedDay;

extern bool day_parse(const char *string, int length, ParsedDay *result);
extern bool day_from_id(int64 id, DateADT *day);
extern int32 day_to_id(DateADT day);
extern char *day_format(DateADT day, DayFormat format);
#define day_text(day) day_format(day, DAY_FORMAT_ISO)

extern void day_require_valid(DateADT day, const char *parameter);
extern DayRange *day_range(DateADT first, DateADT last);

extern Timestamp local_time_of(TimestampTz instant, pg_tz *zone);
extern Timestamp steady_local_time_of(TimestampTz instant, pg_tz *zone);
extern TimestampTz instant_of(Timestamp local, pg_tz *zone);
extern TimestampTz day_first_instant(DateADT day, pg_tz *zone);
extern DateADT day_today(pg_tz *zone);

static inline DateADT
day_of_local_time(Timestamp local)
{
	return (DateADT) (local / USECS_PER_DAY - (local % USECS_PER_DAY < 0));
}

#endif
