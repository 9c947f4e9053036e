/* Keeps the columns of a model's table in step with its query. */
#ifndef WAREHOUSE_PIPELINE_COLUMNS_H
#define WAREHOUSE_PIPELINE_COLUMNS_H

#include "access/tupdesc.h"

#include "pipeline/model.h"

/* "before" names what the query returned until now. */
extern void columns_require_returned(const Model *model, TupleDesc columns, List *before);
extern void columns_fit(const Model *model, TupleDesc columns, List *before, bool force);

#endif
