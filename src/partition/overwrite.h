/* Replacing a day of a table, or all of it, with the rows of a query. */
#ifndef WAREHOUSE_PARTITION_OVERWRITE_H
#define WAREHOUSE_PARTITION_OVERWRITE_H

#include "utils/date.h"

/*
 * Both check rights, lock, take their own snapshot, run the query under the
 * current settings with "day" as $1, and return the rows written.  The caller
 * must not have the table open.  Only overwrite_day() writes the ledger; its
 * table need not be partitioned.
 */
extern int64 overwrite_day(Oid table, const char *day_column, const char *query, DateADT day,
						   bool allow_empty);
extern int64 overwrite_table(Oid table, const char *query, DateADT day, bool allow_empty);

#endif
