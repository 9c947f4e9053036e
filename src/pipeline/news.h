/* What a turn has to tell.  It holds only plain values, so that a worker can send it. */
#ifndef WAREHOUSE_PIPELINE_NEWS_H
#define WAREHOUSE_PIPELINE_NEWS_H

#include "lib/stringinfo.h"

#include "pipeline/node.h"

typedef enum NewsKind
{
	NEWS_BEGUN, /* the marks are stored, and the days after this one are for all shares */
	NEWS_BUILT,
	NEWS_UNBUILT, /* a step that left its day alone, and owes nothing */
	NEWS_WAITING,
	NEWS_FAILED,
	NEWS_KEPT,	  /* the days that are kept when the turn ends */
	NEWS_REFUTED, /* the built days that fail a check which came later */
	NEWS_WARNED	  /* those that fail a check which only warns */
} NewsKind;

typedef struct News
{
	NewsKind kind;
	DateADT day;	   /* the first, if it is about several */
	int days;		   /* how many */
	int steps_left;	   /* in the turn, or in its share of the turn */
	bool is_repeat;	   /* an earlier run has told the same */
	const char *check; /* that failed, or NULL */

	/* For the caller, if there is a message.  They may quote rows. */
	int sqlerrcode; /* 0 for a notice */
	const char *message;
	const char *detail;
	const char *hint;
} News;

extern News news_of_step(const Build *build, TimestampTz started);
extern void news_write(StringInfo bytes, const News *news);
extern News news_read(StringInfo bytes);

#endif
