/* Whether a model's table still holds what was built. */
#ifndef WAREHOUSE_PIPELINE_OWN_ROWS_H
#define WAREHOUSE_PIPELINE_OWN_ROWS_H

#include "pipeline/input.h"

/* Both run as the node's owner. */
extern Receipts *own_rows_compare(Table *node, bool redefined, Storing storing);
extern bool own_rows_record(const Table *node, DayRange days);

#endif
