/* Checks and keeps the arguments of partition_define(). */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "catalog/access.h"
#include "citus/shards.h"
#include "compat.h"
#include "partition/layout.h"
#include "table/arguments.h"
#include "table/relation.h"

#define DEFAULT_PREMAKE 3
#define MAX_PREMAKE 10000
#define MAX_BUCKETS 1024

enum
{
	COLUMN_TARGET,
	COLUMN_PERIOD,
	COLUMN_KEEP_DAYS,
	COLUMN_ARCHIVE,
	COLUMN_PREMAKE,
	COLUMN_DAY_FORMAT,
	COLUMN_BUCKET_COLUMN,
	COLUMN_BUCKETS
};

/* A table that is not defined gets the defaults, and no period. */
void
settings_find(Oid table, PartitionSettings *settings)
{
	CatalogRow row;

	*settings = (PartitionSettings){.keep_days = KEEP_FOR_EVER, .premake = DEFAULT_PREMAKE};
	if (!catalog_find("partitioning", table, &row))
		return;
	settings->period = catalog_get_text(&row, COLUMN_PERIOD);
	if (!row.nulls[COLUMN_KEEP_DAYS])
		settings->keep_days = DatumGetInt32(row.values[COLUMN_KEEP_DAYS]);
	settings->archive = catalog_get_text(&row, COLUMN_ARCHIVE);
	settings->premake = DatumGetInt32(row.values[COLUMN_PREMAKE]);
	settings->day_format = catalog_get_text(&row, COLUMN_DAY_FORMAT);
	settings->bucket_column = catalog_get_text(&row, COLUMN_BUCKET_COLUMN);
	if (settings->bucket_column != NULL)
		settings->buckets = DatumGetInt32(row.values[COLUMN_BUCKETS]);
}

/* The OIDs of the defined tables. */
List *
settings_tables(void)
{
	List *tables = NIL;
	CatalogScan scan;

	catalog_scan_begin(&scan, "partitioning", NULL, NULL, 0, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		tables = lappend_oid(tables, DatumGetObjectId(scan.row.values[COLUMN_TARGET]));
	catalog_scan_end(&scan);
	return tables;
}

static void
store(const Layout *layout, const PartitionSettings *settings)
{
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(layout->parent),
		.values[COLUMN_KEEP_DAYS] = Int32GetDatum(settings->keep_days),
		.nulls[COLUMN_KEEP_DAYS] = settings->keep_days == KEEP_FOR_EVER,
		.values[COLUMN_PREMAKE] = Int32GetDatum(settings->premake),
		.values[COLUMN_BUCKETS] = Int32GetDatum(settings->buckets),
		.nulls[COLUMN_BUCKETS] = settings->bucket_column == NULL,
	};

	catalog_set_text(&row, COLUMN_PERIOD, settings->period);
	catalog_set_text(&row, COLUMN_ARCHIVE, settings->archive);
	catalog_set_text(&row, COLUMN_DAY_FORMAT, settings->day_format);
	catalog_set_text(&row, COLUMN_BUCKET_COLUMN, settings->bucket_column);
	layout_keep_zone(layout);
	catalog_store("partitioning", &row);
}

DayFormat
day_format_named(const char *name)
{
	if (pg_strcasecmp(name, "YYYYMMDD") == 0)
		return DAY_FORMAT_COMPACT;
	if (pg_strcasecmp(name, "YYYY/MM/DD") == 0)
		return DAY_FORMAT_SLASH;
	if (pg_strcasecmp(name, "YYYY-MM-DD") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not a day format", name),
				errhint("Use \"YYYY-MM-DD\", \"YYYY/MM/DD\" or \"YYYYMMDD\"."));
	return DAY_FORMAT_ISO;
}

void
require_not_negative(int value, const char *parameter)
{
	if (value < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must not be negative, but is %d", parameter, value));
}

static void
require_between(int value, int least, int most, const char *parameter)
{
	if (value < least || value > most)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must be from %d to %d, but is %d", parameter, least, most, value));
}

static char *
archive_name(Oid schema)
{
	char *name = get_namespace_name(schema);
	AclResult rights;

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema with OID %u does not exist", schema));
	rights = object_aclcheck_schema(schema, GetUserId(), ACL_CREATE);
	if (rights != ACLCHECK_OK)
		aclcheck_error(rights, OBJECT_SCHEMA, name);
	return name;
}

static void
check_day_format(const Layout *layout, const char *name)
{
	DayFormat format = day_format_named(name);
	DayFormat in_use;

	if (layout->key.type != DAY_TYPE_TEXT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("column \"%s\" of \"%s\" is not text, so it has no day format",
					   layout->key.name, layout->key.table),
				errhint("Leave \"day_format\" out."));
	if (layout_format_of_bounds(layout, &in_use) && in_use != format)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the partitions of \"%s\" do not write days as %s", layout->key.table, name),
				errhint("Leave \"day_format\" out to follow the partitions."));
}

/* Refuses now what PostgreSQL would refuse at night, when the first bucket is made. */
static void
check_bucket_column(Oid table, const char *name)
{
	Relation parent = table_open(table, NoLock);
	Form_pg_attribute column = column_require(parent, name);
	ListCell *cell;

	shards_refuse_buckets(table);
	if (!OidIsValid(lookup_type_cache(column->atttypid, TYPECACHE_HASH_EXTENDED_PROC)
						->hash_extended_proc) ||
		column->attgenerated)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("column \"%s\" of \"%s\" cannot be hashed into buckets", name,
				   RelationGetRelationName(parent)),
			errhint("Choose a column that is not generated and whose type has a hash function."));
	foreach (cell, RelationGetIndexList(parent))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		bool allows_buckets = !index->rd_index->indisunique;

		for (int i = 0; i < index->rd_index->indnkeyatts; i++)
			allows_buckets |= index->rd_index->indkey.values[i] == column->attnum;
		if (!allows_buckets)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("unique index \"%s\" lacks the bucket column \"%s\"",
						   RelationGetRelationName(index), name),
					errhint("Choose a column that every unique index of \"%s\" has.",
							RelationGetRelationName(parent)));
		index_close(index, AccessShareLock);
	}
	table_close(parent, NoLock);
}

PG_FUNCTION_INFO_V1(warehouse_partition_define);
Datum
warehouse_partition_define(PG_FUNCTION_ARGS)
{
	Oid table = DatumGetObjectId(argument_require(fcinfo, 0, "parent"));
	PartitionSettings settings = {
		.period = argument_require_text(fcinfo, 1, "period"),
		.keep_days = KEEP_FOR_EVER,
		.premake = DatumGetInt32(argument_require(fcinfo, 4, "premake")),
		.day_format = argument_text(fcinfo, 5),
		.bucket_column = argument_text(fcinfo, 6),
	};
	Layout *layout = layout_lock(table, 0, "partition_define");

	period_named(settings.period);
	if (!PG_ARGISNULL(2))
	{
		settings.keep_days = PG_GETARG_INT32(2);
		require_not_negative(settings.keep_days, "keep_days");
	}
	if (!PG_ARGISNULL(3))
		settings.archive = archive_name(PG_GETARG_OID(3));
	require_between(settings.premake, 0, MAX_PREMAKE, "premake");
	if (settings.day_format != NULL)
		check_day_format(layout, settings.day_format);
	if (PG_ARGISNULL(6) != PG_ARGISNULL(7))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"bucket_column\" and \"buckets\" must be given together"));
	if (settings.bucket_column != NULL)
	{
		settings.buckets = PG_GETARG_INT32(7);
		require_between(settings.buckets, 1, MAX_BUCKETS, "buckets");
		check_bucket_column(table, settings.bucket_column);
	}
	store(layout, &settings);
	PG_RETURN_VOID();
}

void
partition_define_period(Oid table, const char *period)
{
	Layout *layout = layout_lock(table, 0, "partition_define");

	period_named(period);
	layout->settings.period = pstrdup(period);
	store(layout, &layout->settings);
}
