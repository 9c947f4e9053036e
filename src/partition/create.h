/* Making partitions. */
#ifndef WAREHOUSE_PARTITION_CREATE_H
#define WAREHOUSE_PARTITION_CREATE_H

#include "partition/bounds.h"

extern int partitions_per_transaction(const PartitionLayout *layout);
extern List *partitions_plan(PartitionLayout *layout, List *days);
extern List *partitions_create(PartitionLayout *layout, List *bounds);
extern char *unused_table_name(const char *name, const char *suffix, Oid schema, Oid other_schema);

#endif
