/* A calendar laid out day by day, so that every question is an array lookup. */
#ifndef WAREHOUSE_CALENDAR_WORKDAYS_H
#define WAREHOUSE_CALENDAR_WORKDAYS_H

#include "utils/date.h"

typedef enum DayKind
{
	DAY_WORKDAY,
	DAY_MAKEUP_WORKDAY,
	DAY_WEEKEND,
	DAY_DAY_OFF,
	DAY_HOLIDAY,
	DAY_ORDINARY /* workday or weekend: workdays_finish() decides */
} DayKind;

#define DAY_KINDS DAY_ORDINARY
extern const char *const day_kind_names[DAY_KINDS];

/* Bit n is set if ISO weekday n is not worked. */
typedef uint8 Weekend;

#define WEEKEND_DAY(weekday) (1 << (weekday))
#define USUAL_WEEKEND (WEEKEND_DAY(6) | WEEKEND_DAY(7))
#define WHOLE_WEEK 0xFE

/* Each weekend holds until the next one starts, and the first also before its own start. */
typedef struct WeekendHistory
{
	int count;
	struct
	{
		DateADT since;
		Weekend weekend;
	} eras[3];
} WeekendHistory;

#define CONSTANT_WEEKEND(days) ((WeekendHistory){.count = 1, .eras[0].weekend = (days)})

typedef struct DayEntry
{
	int32 workdays_before;
	uint32 kind : 3;
	uint32 label : 29; /* the caller's number for the day's name, or 0 */
} DayEntry;

typedef struct Workdays
{
	DateADT first_day;
	DateADT last_day;
	DayEntry *days; /* one more than the range, to count up to its end */
	DateADT *workdays;
	int32 workday_count;
} Workdays;

/* Start, then mark from the furthest base to the calendar itself, then finish. */
extern void workdays_start(Workdays *table, DateADT first_day, DateADT last_day);
extern void workdays_mark(Workdays *table, const WeekendHistory *weekends, DateADT day,
						  DayKind kind, int label);
extern void workdays_close_weekends(Workdays *table, const WeekendHistory *weekends);
extern void workdays_finish(Workdays *table, const WeekendHistory *weekends);

static inline bool
kind_is_worked(DayKind kind)
{
	return kind <= DAY_MAKEUP_WORKDAY;
}

static inline bool
workdays_cover(const Workdays *table, DateADT day)
{
	return day >= table->first_day && day <= table->last_day;
}

static inline DayEntry *
workdays_entry(const Workdays *table, DateADT day)
{
	Assert(day >= table->first_day && day <= table->last_day + 1);
	return &table->days[day - table->first_day];
}

/* Where in table->workdays the n-th workday from the day is.  It may lie outside. */
static inline int64
workdays_position(const Workdays *table, DateADT day, int32 n)
{
	if (n > 0)
		return (int64) workdays_entry(table, day + 1)->workdays_before + n - 1;
	return (int64) workdays_entry(table, day)->workdays_before + n;
}

#endif
