/* Checks that are tried on days after those were built, and what they found. */
#ifndef WAREHOUSE_PIPELINE_TRIAL_H
#define WAREHOUSE_PIPELINE_TRIAL_H

#include "pipeline/graph.h"
#include "pipeline/messages.h"

/* It commits, and resets the current memory context, after each table. */
extern void checks_try(const Graph *graph, Failures *failures);

#endif
