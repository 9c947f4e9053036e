/* A table that is partitioned by day, and what its partitions' bounds say. */
#ifndef WAREHOUSE_PARTITION_LAYOUT_H
#define WAREHOUSE_PARTITION_LAYOUT_H

#include "fmgr.h"
#include "nodes/parsenodes.h"

#include "day/day_column.h"
#include "partition/period.h"
#include "partition/settings.h"

/*
 * It does not keep the parent open.  ALTER TABLE refuses an open table, and
 * the relation cache would hold on to every version of its partition list.
 */
typedef struct Layout
{
	Oid parent;
	DayColumn key;
	Oid key_type;
	bool is_list;
	FmgrInfo compare;
	Oid collation;
	PartitionSettings settings;
	bool format_is_open; /* nothing says yet how a text key is written */
} Layout;

typedef struct Partition
{
	Oid table;

	/*
	 * The days that it may hold a row of, within "span".  An end of the span is
	 * infinite where the bound is missing or is no day, and then "days" is NIL.
	 */
	DayRange span;
	List *days;
} Partition;

/* The bound of a partition that does not exist yet. */
typedef struct NewBound
{
	DateADT first_day;
	Datum lower; /* by range */
	Datum upper;
	List *listed; /* by list: days, as integers */
} NewBound;

/* layout.c */
extern Layout *layout_of(Relation parent);
extern Layout *layout_read(Oid table);
extern Layout *layout_lock(Oid table, AclMode rights, const char *function);
extern void layout_keep_zone(const Layout *layout);
extern int layout_enter(const Layout *layout);
extern bool layout_format_of_bounds(const Layout *layout, DayFormat *format);
extern Period layout_period(Layout *layout);
extern Oid layout_default(const Layout *layout);
extern List *leaves_of(Oid table, LOCKMODE lock);
extern bool table_is_referenced(Oid table);

/* bounds.c.  "days" are DayRanges, in order and apart. */
extern Partition *partition_describe(Layout *layout, Oid table);
extern List *partitions_all(Layout *layout);
extern List *partitions_of_days(Layout *layout, List *days);
extern List *partitions_missing(Layout *layout, List *days, int limit);
extern bool new_bounds_hold(Layout *layout, List *bounds, Datum value);

#endif
