/* What a worker needs to know to take a turn, or a share of one. */
#ifndef WAREHOUSE_PIPELINE_ASSIGNMENT_H
#define WAREHOUSE_PIPELINE_ASSIGNMENT_H

#include "lib/stringinfo.h"

#include "pipeline/graph.h"

extern void assignment_write(StringInfo bytes, const Table *node);
extern Table *assignment_read(StringInfo bytes, DefinedTables defined);

#endif
