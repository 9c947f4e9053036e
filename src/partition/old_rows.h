/* The rows that an overwrite replaces, and the ways to replace them. */
#ifndef WAREHOUSE_PARTITION_OLD_ROWS_H
#define WAREHOUSE_PARTITION_OLD_ROWS_H

#include "utils/snapshot.h"
#include "utils/tuplestore.h"

#include "partition/bounds.h"
#include "partition/direct_rows.h"

typedef struct OldRows
{
	Oid table;
	TupleDesc columns;
	DayColumn *day_column;	 /* NULL to replace all rows */
	PartitionLayout *layout; /* NULL unless the table is partitioned on that column */
	List *days;				 /* DayRanges, in order and apart */

	/* Set by old_rows_lock(). */
	List *partitions;
	List *leaves;
	List *default_leaves; /* if they may hold rows of the days */
} OldRows;

extern void old_rows_lock(OldRows *old, bool lacks_partitions);
extern void old_rows_refuse_unseen_writes(OldRows *old, Snapshot seen);
extern bool old_rows_exist(const OldRows *old);
extern BlockNumber old_rows_pages(const OldRows *old);

extern bool old_rows_allow_swap(const OldRows *old);
extern bool old_rows_lock_for_swap(const OldRows *old);
extern int64 old_rows_delete(const OldRows *old);
extern RowChanges old_rows_delete_and_insert(const OldRows *old, Tuplestorestate *rows);

extern bool old_rows_statistics_are_stale(const OldRows *old, RowChanges changes);
extern void old_rows_analyze(const OldRows *old, int64 rows_written);

#endif
