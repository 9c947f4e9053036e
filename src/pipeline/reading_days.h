/* The private part of a reading: the set of times from which its days are worked out. */
#ifndef WAREHOUSE_PIPELINE_READING_DAYS_H
#define WAREHOUSE_PIPELINE_READING_DAYS_H

#include "pipeline/reading.h"
#include "pipeline/reading_times.h"

/* Copies the set.  The zone is NULL unless the column holds instants. */
extern struct ReadingDays *reading_days(const TimeSet *times, pg_tz *zone);

#endif
