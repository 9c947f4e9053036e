/* The definition of a cumulative topic, as warehouse_catalog.topics keeps it. */
#ifndef WAREHOUSE_TOPIC_H
#define WAREHOUSE_TOPIC_H

#include "nodes/pg_list.h"
#include "utils/date.h"

#include "citus/wire.h"

typedef struct Topic
{
	Oid target;
	Oid sums;
	char *source; /* quoted and qualified */
	char *day_column;
	List *key;
	List *measures;
	List *windows; /* integers, ascending */
	List *latest;

	DateADT as_of;	 /* DATEVAL_NOBEGIN before the first merge */
	List *unfilled;	 /* columns of the target that the next merge must compute */
	bool new_source; /* the next merge must compare every merged day with the source */
} Topic;

extern bool topic_find(Oid target, Topic *topic);
extern void topic_store(const Topic *topic);
extern void wire_topic(Wire *wire, Topic *topic);
extern List *windows_from_array(Datum array);

/* The first day whose sums are kept while the windows end on as_of. */
extern DateADT topic_first_kept_day(const Topic *topic, DateADT as_of);

#endif
