/* Carrying out one step. */
#ifndef WAREHOUSE_PIPELINE_BUILD_H
#define WAREHOUSE_PIPELINE_BUILD_H

#include "pipeline/node.h"

extern bool prepare_step(Step *step);
extern void build_step(Build *build);
extern bool error_is_from_guard(const ErrorData *error);

#endif
