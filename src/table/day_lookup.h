/* Finding a table's day column, and how it writes days. */
#ifndef WAREHOUSE_DAY_LOOKUP_H
#define WAREHOUSE_DAY_LOOKUP_H

#include "utils/relcache.h"

#include "day/day_column.h"

extern void day_column_init(DayColumn *column, Relation relation, const char *name, pg_tz *zone);
extern char *day_partition_key(Relation relation);
extern char *presumed_day_column(Relation relation);
extern bool take_format_from_rows(DayColumn *column, Oid table);

#endif
