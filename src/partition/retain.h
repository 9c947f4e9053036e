/* Removing the partitions that have expired. */
#ifndef WAREHOUSE_PARTITION_RETAIN_H
#define WAREHOUSE_PARTITION_RETAIN_H

#include "partition/bounds.h"

/* How long a call may keep a table's readers queued behind it. */
#define LOCK_PATIENCE_MS 2000

/* A guard level that reports nothing. */
#define NO_GUARD 0

extern void limit_lock_waits(long milliseconds);
extern DateADT first_day_kept(DateADT today, int keep_days);
extern List *partitions_expired(PartitionLayout *layout, DateADT first_kept, int guard_level);
extern void partitions_remove(PartitionLayout *layout, List *partitions);

#endif
