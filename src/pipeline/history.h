/* The record of what runs did. */
#ifndef WAREHOUSE_PIPELINE_HISTORY_H
#define WAREHOUSE_PIPELINE_HISTORY_H

#include "pipeline/node.h"

extern void history_record(const Build *build, const char *outcome, TimestampTz run_started,
						   TimestampTz started);
extern void history_erase(Oid node, const char *value);

#endif
