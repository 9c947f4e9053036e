/* The summary that a run sends to those who LISTEN. */
#ifndef WAREHOUSE_PIPELINE_ALERT_H
#define WAREHOUSE_PIPELINE_ALERT_H

#include "pipeline/news.h"

typedef struct Alert
{
	List *incidents;
	bool has_news; /* not all of them are repeats */
} Alert;

extern void alert_add(Alert *alert, const Table *table, const News *news);
extern void alert_send(const Alert *alert, TimestampTz run_started);

#endif
