/* The tables that may still hold a value after it was erased from one. */
#ifndef WAREHOUSE_PIPELINE_HOLDERS_H
#define WAREHOUSE_PIPELINE_HOLDERS_H

#include "pipeline/erasure.h"

/* The nodes that read the target, or whose checks do, at any remove, in the order of a run. */
extern List *nodes_below(const Erasure *erasure);

/* Their OIDs, inputs first.  The graph has had request_a_look(). */
extern List *find_holders(const Erasure *erasure);

#endif
