/* A table that is partitioned by day: its key, and how days are written in it. */
#ifndef WAREHOUSE_PARTITION_LAYOUT_H
#define WAREHOUSE_PARTITION_LAYOUT_H

#include "fmgr.h"
#include "nodes/parsenodes.h"

#include "day/day_column.h"
#include "partition/settings.h"

/*
 * It does not keep the parent open.  ALTER TABLE refuses an open table, and
 * the relation cache would hold on to every version of its partition list.
 */
typedef struct PartitionLayout
{
	Oid parent;
	DayColumn key;
	Oid key_type;
	bool is_list;
	FmgrInfo compare;
	Oid collation;
	PartitionSettings settings;
	bool format_is_open; /* nothing says yet how a text key is written */
} PartitionLayout;

extern PartitionLayout *layout_of(Relation parent);
extern PartitionLayout *layout_read(Oid table);
extern PartitionLayout *layout_lock(Oid table, AclMode rights, const char *function);
extern void layout_keep_zone(const PartitionLayout *layout);
extern int layout_enter(const PartitionLayout *layout);
extern bool layout_format_of_bounds(const PartitionLayout *layout, DayFormat *format);
extern Oid layout_default(const PartitionLayout *layout);
extern List *leaves_of(Oid table, LOCKMODE lock);

#endif
