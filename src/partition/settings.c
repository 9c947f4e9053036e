/* Keeps the arguments of partition_define() in the catalog. */
#include "postgres.h"

#include "catalog/access.h"
#include "partition/settings.h"

#define DEFAULT_PREMAKE 3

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

void
settings_store(Oid table, const PartitionSettings *settings)
{
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(table),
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
