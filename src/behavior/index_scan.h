/* The plan node "Behavior Index Scan". */
#ifndef WAREHOUSE_INDEX_SCAN_H
#define WAREHOUSE_INDEX_SCAN_H

#include "lib/stringinfo.h"
#include "nodes/extensible.h"

/* The lists in its custom_private.  Columns of the index are numbered from 0. */
enum ScanPrivate
{
	SCAN_INDEX,			 /* one OID */
	SCAN_COLUMNS,		 /* those that its rows need */
	SCAN_COUNTED_COLUMNS /* those that a Behavior Count needs, or NIL if none can use its packs */
};

extern const CustomScanMethods index_scan_methods;

/*
 * From now on, the Behavior Index Scans at or under the node do not return the rows of their packs,
 * if they can append the packs to "packs" instead.  Each is a UsablePack.
 */
extern void index_scans_hand_over(PlanState *node, StringInfo packs);

#endif
