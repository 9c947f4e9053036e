/* Defining a table's partitions from C. */
#ifndef WAREHOUSE_PARTITION_DEFINE_H
#define WAREHOUSE_PARTITION_DEFINE_H

/* Like partition_define(), but keeps the table's other settings. */
extern void partition_define_period(Oid table, const char *period);

#endif
