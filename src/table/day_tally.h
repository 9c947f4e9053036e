/* How many rows a source holds for each day. */
#ifndef WAREHOUSE_DAY_TALLY_H
#define WAREHOUSE_DAY_TALLY_H

#include "day/day_column.h"
#include "table/fingerprint.h"
#include "table/query.h"

/* Lists of these are ordered by day.  It may be the first member of a larger struct. */
typedef struct DayTally
{
	DateADT day;
	int64 rows;
	Fingerprint fingerprint; /* for callers that read the rows themselves */
} DayTally;

extern int day_tally_locate(List *tallies, DateADT day);
extern void *day_tally_find(List *tallies, DateADT day);
extern void *day_tally_enter(List **tallies, DateADT day, Size size);
extern int64 day_tally_rows(List *tallies, DateADT day);

/*
 * Counts with the active snapshot.  An unreadable or NULL day that the filter
 * lets through is an error, unless "unreadable" is there to count it.
 */
extern List *day_tally_count(const char *source, DayColumn *column, List *ranges,
							 int64 *unreadable);

extern List *day_ranges_without(DateADT first, DateADT last, List *days);
extern List *day_ranges_append(List *ranges, DateADT first, DateADT last);
extern List *day_tally_ranges(List *tallies);
extern List *day_ranges_of(List *days);
extern bool day_ranges_contain(List *ranges, DateADT day);
extern char *day_ranges_condition(const DayColumn *column, List *ranges);

#endif
