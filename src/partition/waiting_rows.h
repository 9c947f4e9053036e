/* Moving rows from the default partition to the partitions made for them. */
#ifndef WAREHOUSE_PARTITION_WAITING_ROWS_H
#define WAREHOUSE_PARTITION_WAITING_ROWS_H

#include "utils/tuplestore.h"

#include "partition/bounds.h"

extern Tuplestorestate *waiting_rows_take(PartitionLayout *layout, List *bounds);
extern void waiting_rows_put(PartitionLayout *layout, Tuplestorestate *rows, List *partitions);
extern void waiting_rows_move_remote(const PartitionLayout *layout, Oid partition,
									 const char *condition, DateADT first_day);

#endif
