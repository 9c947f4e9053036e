/* The rows that an overwrite replaces, and the two ways to replace them. */
#ifndef WAREHOUSE_PARTITION_TARGET_H
#define WAREHOUSE_PARTITION_TARGET_H

#include "utils/snapshot.h"
#include "utils/tuplestore.h"

#include "partition/layout.h"

typedef struct Target
{
	Oid table;
	TupleDesc columns;
	DayColumn *day_column; /* NULL to replace all rows */
	Layout *layout;		   /* NULL unless the table is partitioned on that column */
	List *days;			   /* DayRanges, in order and apart */

	/* Set by target_lock(). */
	List *partitions;
	List *leaves;
	List *default_leaves; /* if they may hold rows of the days */
} Target;

extern void target_lock(Target *target, bool lacks_partitions);
extern void target_refuse_unseen_writes(Target *target, Snapshot seen);
extern bool target_has_rows(const Target *target);
extern BlockNumber target_pages(const Target *target);

extern bool target_allows_swap(const Target *target);
extern bool target_lock_for_swap(const Target *target);
extern int64 target_delete(const Target *target);
extern int64 target_delete_and_insert(const Target *target, Tuplestorestate *rows, int64 *deleted);

extern bool target_statistics_are_stale(const Target *target, int64 deleted, int64 written);
extern void target_analyze(const Target *target);

#endif
