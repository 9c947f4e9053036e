/* The access method "behavior". */
#ifndef WAREHOUSE_INDEX_AM_H
#define WAREHOUSE_INDEX_AM_H

#include "nodes/pathnodes.h"

extern void index_am_init(void);
extern bool is_behavior_index(const IndexOptInfo *index);

#endif
