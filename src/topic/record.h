/* Recording what a merge has done with each day. */
#ifndef WAREHOUSE_TOPIC_RECORD_H
#define WAREHOUSE_TOPIC_RECORD_H

#include "topic/compare.h"

/* Also warns of the days that were left.  Returns those taken, as integers. */
extern List *topic_record_receipts(const TopicCall *call, TopicComparison *comparison,
								   const MergeOrder *order);

/* The topic's as_of is the new one. */
extern void topic_record_ledger(const Topic *topic, const TopicComparison *comparison,
								const MergeOrder *order, bool rows_changed);

/* The first receipts of a source replace whatever said until then what was read. */
extern void topic_save_receipts(const Topic *topic, Receipts *receipts);

#endif
