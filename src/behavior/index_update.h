/* Brings a behavior index up to date with its heap. */
#ifndef WAREHOUSE_INDEX_UPDATE_H
#define WAREHOUSE_INDEX_UPDATE_H

#include "access/genam.h"

/* The heap's rows in the result are those of the blocks that were read, or -1. */
extern IndexBuildResult index_update(Relation heap, Relation index, BufferAccessStrategy strategy);

#endif
