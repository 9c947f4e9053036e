/* The new rows of an overwrite of a sharded table, which stay where Citus computes them. */
#ifndef WAREHOUSE_PARTITION_SHARDED_ROWS_H
#define WAREHOUSE_PARTITION_SHARDED_ROWS_H

#include "partition/old_rows.h"

typedef struct ShardedRows ShardedRows;

/* Without "day", it also gives a DayTally for each day that the query returns. */
extern ShardedRows *sharded_rows_begin(OldRows *old, const char *sql, Query *query,
									   const DateADT *day, List **days);

/* Replaces the old rows with them, and returns the rows inserted. */
extern int64 sharded_rows_write(ShardedRows *rows, int64 *deleted);
extern void sharded_rows_end(ShardedRows *rows);

#endif
