/* The funnel of each segment, with the median times to its steps. */
#ifndef WAREHOUSE_SEGMENT_COUNTER_H
#define WAREHOUSE_SEGMENT_COUNTER_H

#include "behavior/counter.h"
#include "behavior/funnel_rule.h"
#include "behavior/token.h"

typedef struct SegmentRule
{
	FunnelRule funnel;
	TokenType segment;
	Oid time_type;
} SegmentRule;

extern Oid segment_order(Oid type);

/*
 * Its events have details, with a funnel's marks.  A row that matches step 1 has its segment as
 * its label, or no label if that is NULL.
 */
extern UserCounter *segment_counter_create(const SegmentRule *rule);
extern Datum segment_counter_result(UserCounter *counter, Oid cell_type);

#endif
