/* Reading and writing a topic's table, one key at a time. */
#ifndef WAREHOUSE_TOPIC_TARGET_H
#define WAREHOUSE_TOPIC_TARGET_H

#include "topic/totals.h"

typedef struct TopicTarget TopicTarget;

/* Under the active snapshot. */
extern bool target_is_empty(Oid table);

/* Pushes the active snapshot, less all that this transaction has written. */
extern void snapshot_push_committed(void);

/* The caller has checked rights and locked out writers.  It reads with the active snapshot. */
extern TopicTarget *target_begin(const TopicLayout *layout, Relation table, int64 most_keys,
								 bool moves);

/*
 * Keys come in ascending order.
 *
 * Given the key in totals, fills in the rest, or clears it if there is no row.
 * target_save() then writes what differs.  Both allocate in the current memory
 * context, which must last from one to the other.
 */
extern void target_load(TopicTarget *target, Totals *totals);
extern void target_save(TopicTarget *target, const Totals *totals);

/* Frees the row versions that earlier transactions left.  This one must not have altered it. */
extern void target_vacuum(Relation table);

/* Returns the number of rows inserted, updated or deleted. */
extern int64 target_end(TopicTarget *target);

#endif
