/* Taking a snapshot once all that it will read is locked. */
#ifndef WAREHOUSE_SNAPSHOT_H
#define WAREHOUSE_SNAPSHOT_H

#include "utils/snapshot.h"

/* Also locks its partitions and children, and whatever it reads if it is a view. */
extern void lock_for_reading(Oid relid);

/* Sees all that is committed or that we wrote.  End it with PopActiveSnapshot(). */
extern void snapshot_push_fresh(void);

extern bool snapshot_is_overtaken(Snapshot snapshot);
extern bool snapshot_predates_storage(Oid relid);
extern void snapshot_refuse_reloads(void);

#endif
