/* Carrying out one step. */
#ifndef WAREHOUSE_PIPELINE_BUILD_H
#define WAREHOUSE_PIPELINE_BUILD_H

#include "pipeline/check.h"
#include "pipeline/plan.h"
#include "upsert/upsert.h"

typedef struct Build
{
	Step *step;
	int64 rows;		 /* written */
	List *days_read; /* an integer list; NIL if there was nothing to build */
	const char *gap; /* why a zipper passed over the day */
	CheckFailure *failed_check;
	ErrorData *error;
} Build;

extern void build_step(Build *build);
extern CheckFailure *check_inputs(const Table *node, List *days);
extern List *days_of(DayRange range);
extern UpsertOrder upsert_order(const Model *model, pg_tz *zone);

/* These run as the node's owner, under its settings. */
extern void build_zipper(Build *build);
extern void build_topic(Build *build);
extern void build_upsert(Build *build);
extern void analyze_new_rows(const Table *node);

#endif
