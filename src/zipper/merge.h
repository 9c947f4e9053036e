/* Merging a zipper, as the nightly run calls it. */
#ifndef WAREHOUSE_ZIPPER_MERGE_H
#define WAREHOUSE_ZIPPER_MERGE_H

#include "nodes/pg_list.h"
#include "utils/date.h"

typedef struct MergeRequest
{
	DateADT day;
	bool force;
	List *held_days;	 /* an integer list of source days to treat as empty */
	bool empty_is_a_gap; /* a snapshot with no rows for "day" is passed over, not refused */
} MergeRequest;

typedef struct MergeResult
{
	int64 inserted;
	int64 changed;
	int64 deleted;
	int64 unchanged;
	List *days; /* an integer list of the days merged, oldest first */
} MergeResult;

typedef struct ZipperSource
{
	char *name;		  /* quoted and qualified */
	char *day_column; /* NULL if the whole source is one day */
	bool snapshots;
} ZipperSource;

/* All of zip_merge(): rights, lock, settings, guards and ledger. */
extern MergeResult zipper_merge(Oid target, const MergeRequest *request);
extern ZipperSource zipper_source(Oid target);

#endif
