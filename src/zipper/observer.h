/* What the source says about one key, as a series of observations. */
#ifndef WAREHOUSE_ZIPPER_OBSERVER_H
#define WAREHOUSE_ZIPPER_OBSERVER_H

#include "zipper/key_rows.h"

/* The key had these values, or was absent, at a moment. */
typedef struct Observation
{
	Moment moment; /* MOMENT_OPEN after the last */
	Row *row;	   /* NULL: it was absent.  It may still have placeholders. */
	DayCounts *day;
	bool is_missing_row;   /* it is absent because a snapshot lacks it */
	bool follows_deletion; /* within its moment, so that there is no "before" */
} Observation;

typedef struct Observer
{
	Observation next;

	KeyRows *rows;
	List *days;	 /* the DayCounts of the pass */
	Moment from; /* earlier changes are passed over */
	int snapshots_read;

	/* For snapshots at instant grain: the key's last start or end, and what holds after it. */
	Moment last_event;
	Row *last_row;
} Observer;

extern void observer_skip_outdated_snapshot(Observer *observer);

/* Moments only rise.  The rows last as long as the memory context that was current. */
extern void observer_advance(Observer *observer);

#endif
