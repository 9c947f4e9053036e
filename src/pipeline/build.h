/* Carrying out one step. */
#ifndef WAREHOUSE_PIPELINE_BUILD_H
#define WAREHOUSE_PIPELINE_BUILD_H

#include "pipeline/node.h"

extern void build_step(Build *build);

#endif
