/* Reading and writing a topic's table, one key at a time. */
#ifndef WAREHOUSE_TOPIC_TARGET_H
#define WAREHOUSE_TOPIC_TARGET_H

#include "topic/totals.h"

typedef struct Target Target;

/* A unique index on just the key, or InvalidOid. */
extern Oid target_key_index(const Layout *layout, Relation table);

/* The caller has checked rights and locked out writers.  It reads with the active snapshot. */
extern Target *target_begin(const Layout *layout, Relation table, int64 most_keys);

/*
 * Keys come in ascending order.
 *
 * Given the key in totals, fills in the rest, or clears it if there is no row.
 * target_save() then writes what differs.  Both allocate in the current memory
 * context, which must last from one to the other.
 */
extern void target_load(Target *target, Totals *totals);
extern void target_save(Target *target, const Totals *totals);

/* Returns the number of rows inserted, updated or deleted. */
extern int64 target_end(Target *target);

#endif
