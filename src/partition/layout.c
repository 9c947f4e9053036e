/*
 * Learns a table's day key, and how days are written in it.
 *
 * The definition comes first.  What it does not say, a time zone or a text
 * format, is taken from the bounds, so that partitions that others made are
 * continued as they began.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "catalog/definition.h"
#include "citus/shards.h"
#include "compat.h"
#include "partition/layout.h"
#include "table/day_lookup.h"
#include "table/relation.h"

/* More than a year of days, so that both changes of the clocks are among them. */
#define ZONE_SAMPLE 400

/* The greatest values in the table's bounds.  They last while the table is open. */
static int
newest_bounds(Relation parent, Datum *values, int limit)
{
	PartitionBoundInfo bounds = RelationGetPartitionDesc(parent, true)->boundinfo;
	int count = 0;

	for (int i = bounds ? bounds->ndatums - 1 : -1; i >= 0 && count < limit; i--)
	{
		if (bounds->kind == NULL || bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE)
			values[count++] = bounds->datums[i][0];
	}
	return count;
}

static bool
all_start_days(const Datum *instants, int count, pg_tz *zone)
{
	DayColumn column = {.type = DAY_TYPE_TIMESTAMPTZ, .zone = zone};
	DateADT day;

	for (int i = 0; i < count; i++)
	{
		if (day_column_try_read(&column, instants[i], &day) &&
			day_first_instant(day, zone) != DatumGetTimestampTz(instants[i]))
			return false;
	}
	return true;
}

/* The zone with no daylight saving in which an instant is midnight. */
static pg_tz *
fixed_zone_of(TimestampTz midnight)
{
	long seconds_west = (midnight % USECS_PER_DAY + USECS_PER_DAY) % USECS_PER_DAY / USECS_PER_SEC;

	return pg_tzset_offset(seconds_west < SECS_PER_DAY / 2 ? seconds_west
														   : seconds_west - SECS_PER_DAY);
}

static pg_tz *
search_zones(const Datum *instants, int count)
{
	pg_tzenum *zones = pg_tzenumerate_start();
	char *found = NULL;
	pg_tz *zone;

	/* The least name, since zones come in the order of a directory. */
	while ((zone = pg_tzenumerate_next(zones)) != NULL)
	{
		if ((found == NULL || strcmp(pg_get_timezone_name(zone), found) < 0) &&
			all_start_days(instants, count, zone))
			found = pstrdup(pg_get_timezone_name(zone));
	}
	pg_tzenumerate_end(zones);
	return found ? pg_tzset(found) : NULL;
}

/*
 * A zone in which the bounds of a timestamptz key are midnights.  All such
 * zones agree on the partitions that exist, so the connection's may go first.
 */
static pg_tz *
zone_of_bounds(Relation parent)
{
	Datum instants[ZONE_SAMPLE];
	int count = newest_bounds(parent, instants, ZONE_SAMPLE);
	pg_tz *zone;

	if (count == 0 || all_start_days(instants, count, session_timezone))
		return session_timezone;
	zone = fixed_zone_of(DatumGetTimestampTz(instants[count / 2]));
	if (!all_start_days(instants, count, zone))
		zone = search_zones(instants, count);
	return zone ? zone : session_timezone;
}

/* Goes by what follows the year, because a bound may be a month such as "2024-09". */
bool
layout_format_of_bounds(const PartitionLayout *layout, DayFormat *format)
{
	Relation parent = relation_open(layout->parent, NoLock);
	Datum values[ZONE_SAMPLE];
	int count = newest_bounds(parent, values, ZONE_SAMPLE);
	bool found = false;

	for (int i = 0; i < count && !found; i++)
	{
		char *bound = TextDatumGetCString(values[i]);
		size_t digits = strspn(bound, "0123456789");

		found = digits >= 6 || (digits == 4 && (bound[4] == '-' || bound[4] == '/'));
		if (found)
			*format = digits == 4 ? (DayFormat) bound[4] : DAY_FORMAT_COMPACT;
	}
	relation_close(parent, NoLock);
	return found;
}

static void
choose_format(PartitionLayout *layout, int32 typmod)
{
	if (layout->settings.day_format != NULL)
		layout->key.format = day_format_named(layout->settings.day_format);
	else
		layout->format_is_open = !layout_format_of_bounds(layout, &layout->key.format);
	if (layout->format_is_open && typmod >= 0 && typmod - VARHDRSZ < strlen("YYYY-MM-DD"))
		layout->key.format = DAY_FORMAT_COMPACT;

	/* The first partitions must fit the rows that wait for them.  Only an owner can make any. */
	if (layout->format_is_open && OidIsValid(layout_default(layout)) &&
		object_ownercheck_relation(layout->parent, GetUserId()))
		layout->format_is_open = !take_format_from_rows(&layout->key, layout->parent);
}

PartitionLayout *
layout_of(Relation parent)
{
	char *key_name = day_partition_key(parent);
	PartitionKey key = RelationGetPartitionKey(parent);
	PartitionLayout *layout = palloc0(sizeof(PartitionLayout));
	Definition definition;
	bool is_defined;

	if (key_name == NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not partitioned by day", RelationGetRelationName(parent)),
				errhint("Partition it by range or list on one date, timestamp, timestamptz, "
						"integer or text column."));
	require_lasting_table(parent);
	layout->parent = RelationGetRelid(parent);
	layout->key_type = key->parttypid[0];
	layout->is_list = key->strategy == PARTITION_STRATEGY_LIST;
	layout->collation = key->partcollation[0];
	fmgr_info_copy(&layout->compare, &key->partsupfunc[0], CurrentMemoryContext);
	settings_find(layout->parent, &layout->settings);
	is_defined = definition_find(layout->parent, &definition);
	day_column_init(&layout->key, parent, key_name, definition.zone);

	if (layout->key.type == DAY_TYPE_TIMESTAMPTZ && !is_defined)
		layout->key.zone = zone_of_bounds(parent);
	if (layout->key.type == DAY_TYPE_TEXT)
		choose_format(layout, key->parttypmod[0]);
	return layout;
}

static PartitionLayout *
layout_closing(Relation parent)
{
	PartitionLayout *layout = layout_of(parent);

	relation_close(parent, NoLock);
	return layout;
}

PartitionLayout *
layout_read(Oid table)
{
	return layout_closing(relation_require(table, AccessShareLock));
}

/* The lock keeps the set of partitions as it is, and holds up no reader or writer. */
PartitionLayout *
layout_lock(Oid table, AclMode rights, const char *function)
{
	require_coordinator();
	return layout_closing(target_open_for_write(table, rights, ShareUpdateExclusiveLock, function));
}

/* Fixes a call's settings, until definition_leave().  Names and dates read as for the caller. */
int
layout_enter(const PartitionLayout *layout)
{
	Definition settings = {.zone = layout->key.zone,
						   .date_order = current_date_order(),
						   .search_path = pstrdup(namespace_search_path)};

	return definition_enter(&settings);
}

/* From now on the table has the zone that it was found to have. */
void
layout_keep_zone(const PartitionLayout *layout)
{
	int level = layout_enter(layout);
	Definition definition;

	definition_store(layout->parent, NULL, &definition);
	definition_leave(level);
}

Oid
layout_default(const PartitionLayout *layout)
{
	return get_default_partition_oid(layout->parent);
}

/* Locks a table and its partitions, and returns those that hold rows.  InvalidOid has none. */
List *
leaves_of(Oid table, LOCKMODE lock)
{
	List *leaves = NIL;
	ListCell *cell;

	if (!OidIsValid(table))
		return NIL;
	if (lock != NoLock)
		LockRelationOid(table, lock);
	if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(table);
	foreach (cell, find_all_inheritors(table, lock, NULL))
	{
		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE)
			leaves = lappend_oid(leaves, lfirst_oid(cell));
	}
	return leaves;
}
