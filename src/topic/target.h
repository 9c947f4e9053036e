/* Reading and writing a topic's table, one key at a time. */
#ifndef WAREHOUSE_TOPIC_TARGET_H
#define WAREHOUSE_TOPIC_TARGET_H

#include "topic/totals.h"

typedef struct TopicTarget TopicTarget;

/* A unique index on just the key, or InvalidOid. */
extern Oid target_key_index(const TopicLayout *layout, Relation table);

/* Under the active snapshot. */
extern bool target_is_empty(Oid table);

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

/*
 * A move deletes the rows of keys that are not yet seen, and must bring them back
 * with the columns that the user has added.  target_set_aside() returns those of
 * the loaded row, as an array of text.  After
 * target_put_back(), target_save() inserts the key's row with them.
 */
extern Datum target_set_aside(const TopicTarget *target);
extern void target_put_back(TopicTarget *target, Datum set_aside);

/* Frees the row versions that earlier transactions left.  The table must have had no DDL in this
 * one. */
extern void target_vacuum(Relation table);

/* Returns the number of rows inserted, updated or deleted. */
extern int64 target_end(TopicTarget *target);

#endif
