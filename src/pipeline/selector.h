/* The ways to name tables in a request: "name", "schema.*", and either with "+" after it. */
#ifndef WAREHOUSE_PIPELINE_SELECTOR_H
#define WAREHOUSE_PIPELINE_SELECTOR_H

#include "pipeline/graph.h"

extern List *selectors_resolve(const Graph *graph, List *selectors, bool with_sources);

#endif
