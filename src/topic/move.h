/* Showing a topic as it stood on past days, for the tables that are built from it. */
#ifndef WAREHOUSE_TOPIC_MOVE_H
#define WAREHOUSE_TOPIC_MOVE_H

#include "utils/date.h"

/* The oldest day that it can show, or DATEVAL_NOBEGIN.  A merge may change that. */
extern DateADT topic_first_past_day(Oid target);

/* It lasts across transactions, as long as the memory does. */
typedef struct TopicMover TopicMover;
extern TopicMover *topic_mover_create(Oid target, MemoryContext memory);

/*
 * Makes the rows as they stood on the day, or on the topic's newest if that is earlier.
 * Nothing else in the transaction may write the topic, and the caller must move it to
 * DATEVAL_NOEND before it commits.  After an error it is where it was.
 */
extern void topic_move(TopicMover *mover, DateADT day);

/* Tells it of the day that a rollback has left the rows on. */
extern void topic_note_day(TopicMover *mover, DateADT day);
extern bool topic_is_moved(const TopicMover *mover);

/* Whether further moves would cost more than committing and going back again. */
extern bool topic_needs_commit(const TopicMover *mover);

#endif
