/* What the view warehouse_catalog.progress shows of a run. */
#ifndef WAREHOUSE_PIPELINE_PROGRESS_H
#define WAREHOUSE_PIPELINE_PROGRESS_H

#include "utils/date.h"

/* For the process that takes a step. */
extern void progress_show_step(int caller_pid, Oid target, DateADT day);
extern void progress_hide_step(void);

/* For the caller. */
extern void progress_show_counts(int done, int left);
extern void progress_hide_counts(void);

#endif
