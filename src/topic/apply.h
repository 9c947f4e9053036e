/* The work on a topic's rows and daily sums, once it is decided what to do. */
#ifndef WAREHOUSE_TOPIC_APPLY_H
#define WAREHOUSE_TOPIC_APPLY_H

#include "utils/tuplestore.h"

#include "day/day_column.h"
#include "topic/layout.h"

/* Every row of a key must be in these three, as it is in whole tables or in matching shards. */
typedef struct TopicTables
{
	Relation source;
	Relation target;
	Relation sums;
	DayColumn day_column;
} TopicTables;

typedef enum TopicTask
{
	/* These replace the sums of the job's days with the source's, and go on from: */
	TASK_STEP,	  /* the topic's rows, of which only those that change are visited */
	TASK_RECOUNT, /* the base rows, so the topic's rows may be missing or wrong */
	TASK_UNFOLD,  /* nothing: the job's days include all that the base rows held */

	/* Makes the base rows from the topic's, which count the job's days though no sums do. */
	TASK_RECOVER,

	TASK_MOVE,	 /* shows another day, from the sums alone */
	TASK_RETURN, /* undoes this transaction's moves */
	TASK_FOLD,	 /* folds the sums of the job's days into the base rows */
	TASK_TALLY,	 /* counts and fingerprints the job's days in the source, and writes nothing */
} TopicTask;

typedef struct TopicJob
{
	TopicTask task;
	DateADT from;			   /* the day that the rows stand on; DATEVAL_NOBEGIN if on none */
	DateADT to;				   /* the day that they are to stand on */
	List *days;				   /* DayRanges, ascending */
	Tuplestorestate *bookmark; /* NULL, or where a return keeps the rows that it replaces */
} TopicJob;

typedef struct TopicResult
{
	int64 written;	   /* rows of the topic */
	int64 unsure_keys; /* keys that fell back on what a recovered base row does not know */
	List *tallies;	   /* a DayTally for each day read that had rows */
} TopicResult;

extern bool topic_job_is_valid(const TopicJob *job);

/* Reads with the active snapshot. */
extern TopicResult topic_apply(const TopicLayout *layout, TopicTables *tables, const TopicJob *job);

#endif
