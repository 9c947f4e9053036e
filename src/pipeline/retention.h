/* What retention must leave of a table, for the sake of its readers. */
#ifndef WAREHOUSE_PIPELINE_RETENTION_H
#define WAREHOUSE_PIPELINE_RETENTION_H

#include "utils/date.h"

/* See first_needed_day_hook. */
extern DateADT first_needed_day(Oid table, Oid *reader);

#endif
