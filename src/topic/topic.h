/* The definition of a cumulative topic, as warehouse_catalog.topics keeps it. */
#ifndef WAREHOUSE_TOPIC_H
#define WAREHOUSE_TOPIC_H

#include "nodes/pg_list.h"
#include "utils/date.h"

#include "citus/wire.h"

/* Some column is not exact for want of days that have expired, so the topic is "kept". */
typedef struct Shortfall
{
	char *cause;   /* NULL if there is none */
	DateADT day;   /* the newest day that is wanting */
	DateADT until; /* it ends once as_of is this day, which may be DATEVAL_NOEND */
} Shortfall;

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

	/* Each of these days is DATEVAL_NOBEGIN if there is none. */
	DateADT as_of;			   /* the windows end on it */
	DateADT base_day;		   /* the newest merged day that has no sums of its own */
	DateADT recovered_through; /* the sums up to it were made after the totals that count them */
	Shortfall shortfall;

	bool has_base;	 /* false: 0.1.0 merged it, so only its rows count the days before its sums */
	List *unfilled;	 /* columns of the target that the next merge must compute */
	bool reads_anew; /* the source or the columns read from it are others than at the last merge */
} Topic;

extern bool topic_find(Oid target, Topic *topic);
extern void topic_require(Oid target, Definition *definition, Topic *topic);
extern void topic_store(const Topic *topic);
extern void wire_topic(Wire *wire, Topic *topic);
extern List *windows_from_array(Datum array);

/* The key, the day column, the measures and the latest columns; a name may come twice. */
extern List *topic_source_columns(const Topic *topic);

/* 0 if it has no window. */
extern int topic_longest_window(const Topic *topic);

#endif
