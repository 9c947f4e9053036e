/* Making partitions. */
#ifndef WAREHOUSE_PARTITION_CREATE_H
#define WAREHOUSE_PARTITION_CREATE_H

#include "utils/tuplestore.h"

#include "partition/layout.h"

/* create.c */
extern int partitions_per_transaction(const Layout *layout);
extern List *partitions_plan(Layout *layout, List *days);
extern List *partitions_create(Layout *layout, List *bounds);
extern char *unused_table_name(const char *name, const char *suffix, Oid schema, Oid other_schema);

/* waiting_rows.c */
extern Tuplestorestate *waiting_rows_take(Layout *layout, List *bounds);
extern void waiting_rows_put(Layout *layout, Tuplestorestate *rows, List *partitions);

#endif
