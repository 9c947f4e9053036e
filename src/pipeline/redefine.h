/* What model_define() does to the graph. */
#ifndef WAREHOUSE_PIPELINE_REDEFINE_H
#define WAREHOUSE_PIPELINE_REDEFINE_H

#include "pipeline/model.h"

/* The caller holds agenda_lock(), and stores the new model between the two. */
extern List *model_leave_graph(const Model *old, const Model *new);
extern void model_join_graph(const Model *model);

#endif
