/* What the nightly run asks about a zipper. */
#ifndef WAREHOUSE_ZIPPER_STATE_H
#define WAREHOUSE_ZIPPER_STATE_H

#include "slice/merge_call.h"
#include "slice/slice.h"

typedef struct ZipperSource
{
	char *name;		  /* quoted and qualified */
	char *day_column; /* NULL if the whole source is one day */
	List *filled;	  /* see zipper_filled_columns() */
	Slicing history;  /* of the zipper itself, for its readers */
} ZipperSource;

extern ZipperSource zipper_source(Oid target);
extern MergeState zipper_state(Oid target, DateADT through, bool remember);
extern void zipper_accept(Oid target, DateADT through);

#endif
