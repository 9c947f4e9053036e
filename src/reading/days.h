/* The private part of a reading: the set of times from which its days are worked out. */
#ifndef WAREHOUSE_READING_DAYS_H
#define WAREHOUSE_READING_DAYS_H

#include "reading/reading.h"
#include "reading/times.h"

/* Copies the set.  The zone is NULL unless the column holds instants. */
extern struct ReadingDays *reading_days(const TimeSet *times, pg_tz *zone, bool sees_later);

#endif
