/* SQL constants and conditions for a day column, whatever its type. */
#ifndef WAREHOUSE_DAY_FILTER_H
#define WAREHOUSE_DAY_FILTER_H

#include "nodes/pg_list.h"

#include "day/day_column.h"

extern char *day_column_literal(const DayColumn *column, DateADT day);
extern char *day_column_filter(const DayColumn *column, DateADT first, DateADT last);
extern char *day_column_parameter_filter(const DayColumn *column);
extern char *day_column_prefilter(const DayColumn *column, List *ranges);

#endif
