/* The private table of a topic's daily sums, which only its owner may use. */
#ifndef WAREHOUSE_TOPIC_SUMS_TABLE_H
#define WAREHOUSE_TOPIC_SUMS_TABLE_H

#include "table/session.h"
#include "topic/layout.h"

/* Creates the table if it is missing, and gives it the layout's columns.  Returns its OID. */
extern Oid sums_prepare(const TopicLayout *layout, Relation target, Oid sums);

/* Under the active snapshot.  DATEVAL_NOEND if the table is empty or has been dropped. */
extern DateADT sums_first_day(Oid sums);
extern Caller become_owner_of_sums(Oid sums);

#endif
