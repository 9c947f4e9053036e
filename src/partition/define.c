/* Checks the arguments of partition_define(). */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "partition/define.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "citus/shards.h"
#include "compat.h"
#include "partition/bounds.h"
#include "table/arguments.h"
#include "table/relation.h"

#define MAX_PREMAKE 10000
#define MAX_BUCKETS 1024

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
check_day_format(const PartitionLayout *layout, const char *name)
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
	PartitionLayout *layout = layout_lock(table, 0, "partition_define");

	require_day_bounds(layout, partitions_all(layout));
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
	layout_keep_zone(layout);
	settings_store(table, &settings);
	PG_RETURN_VOID();
}

void
partition_define_period(Oid table, const char *period)
{
	PartitionLayout *layout = layout_lock(table, 0, "partition_define");

	period_named(period);
	layout->settings.period = pstrdup(period);
	layout_keep_zone(layout);
	settings_store(table, &layout->settings);
}
