/* Reading a topic's source. */
#ifndef WAREHOUSE_TOPIC_SOURCE_H
#define WAREHOUSE_TOPIC_SOURCE_H

#include "day/day_column.h"
#include "table/key_sort.h"
#include "topic/totals.h"

/* A source row is laid out as daily sums are, up to the latest values.  Its time follows. */
#define SOURCE_TIME(layout) DAILY_HAD_ROW(layout)

extern TupleDesc source_row_columns(const TopicLayout *layout);

/*
 * Returns a DayTally for each day of the ranges that has rows.  The rows go to
 * "rows"; if that is NULL, they are fingerprinted as 0.1.0's ledger has them.
 * It reads with the active snapshot.
 */
extern List *source_read(const TopicLayout *layout, Relation source, DayColumn *day_column,
						 List *ranges, KeySort *rows);

#endif
