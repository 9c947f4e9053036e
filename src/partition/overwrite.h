/* Replacing a day of a table, or all of it, with the rows of a query or of C code. */
#ifndef WAREHOUSE_PARTITION_OVERWRITE_H
#define WAREHOUSE_PARTITION_OVERWRITE_H

#include "executor/tuptable.h"
#include "utils/date.h"

/*
 * These check rights, lock, take their own snapshot, work under the current
 * settings, and return the rows written.  The table need not be partitioned,
 * and the caller must not have it open.  With no "day_column" all its rows are
 * replaced, and the ledger is left to the caller.
 */

/* The query has "day" as $1. */
extern int64 overwrite_day(Oid table, const char *day_column, const char *query, DateADT day,
						   bool allow_empty);
#define overwrite_table(table, query, day, allow_empty)                                            \
	overwrite_day(table, NULL, query, day, allow_empty)

/*
 * Overwrites of one table wait for each other.  But a day for which the first of
 * these has returned true, in an earlier transaction, has a partition to itself,
 * and the second locks only that.
 */
extern bool overwrite_prepare_partition(Oid table, const char *day_column, DateADT day);
extern int64 overwrite_partition(Oid table, const char *day_column, const char *query, DateADT day,
								 bool allow_empty);

/*
 * As overwrite_day(), for rows with these columns, which are matched by name and cast as a
 * query's are.  If "day" is NULL, the days of the rows are replaced.  All three
 * calls are made in one memory context; a row need not outlive overwrite_put().
 */
typedef struct Overwrite Overwrite;

extern Overwrite *overwrite_begin(Oid table, const char *day_column, TupleDesc columns,
								  const DateADT *day, bool allow_empty);
extern void overwrite_put(Overwrite *overwrite, TupleTableSlot *row);
extern int64 overwrite_end(Overwrite *overwrite);

#endif
