/* What a change to an input means for the days of its reader.  These change only the agenda. */
#ifndef WAREHOUSE_PIPELINE_AFFECTED_H
#define WAREHOUSE_PIPELINE_AFFECTED_H

#include "pipeline/input.h"

extern void mark_early_arrivals(Table *node, const Input *input, List *arrived, bool was_empty);
extern Pin pin_for(const Table *node, const Input *input, const SliceChange *change);
extern bool mark_readers(Table *node, const Input *input, const SliceChange *change);
extern void pin_days_that_predate(Table *node, const Input *input, List *changes, DateADT began);
extern void pin_days_before_arrival(Table *node, const Input *input, DateADT arrived);
extern void warn_of_keeping(const Table *node, const Input *input, const SliceChange *change);

#endif
