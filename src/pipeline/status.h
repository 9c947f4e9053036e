/* What the pipeline tells retention. */
#ifndef WAREHOUSE_PIPELINE_STATUS_H
#define WAREHOUSE_PIPELINE_STATUS_H

#include "utils/date.h"

/* A FirstNeededDay. */
extern DateADT first_needed_day(Oid relid, Oid *needed_by);

#endif
