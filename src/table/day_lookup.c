/* Finds a table's day column, and how it writes days. */
#include "postgres.h"

#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"

void
day_column_init(DayColumn *column, Relation relation, const char *name, pg_tz *zone)
{
	Form_pg_attribute attribute = column_require(relation, name);

	*column = (DayColumn){
		.table = pstrdup(RelationGetRelationName(relation)),
		.name = pstrdup(name),
		.attnum = attribute->attnum,
		.type = day_type_of(attribute->atttypid),
		.zone = zone,
		.format = DAY_FORMAT_ISO,
	};
	if (column->type == DAY_TYPE_NONE)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" has type %s, which cannot hold a day", name,
					   column->table, format_type_be(attribute->atttypid)),
				errhint("Use a date, timestamp, timestamptz, integer or text column."));
}

/* The one column that a table is partitioned on by range or list, if its type can hold a day. */
char *
day_partition_key(Relation relation)
{
	PartitionKey key = RelationGetPartitionKey(relation);

	if (key == NULL || key->strategy == PARTITION_STRATEGY_HASH || key->partnatts != 1 ||
		key->partattrs[0] == InvalidAttrNumber || day_type_of(key->parttypid[0]) == DAY_TYPE_NONE)
		return NULL;
	return get_attname(RelationGetRelid(relation), key->partattrs[0], false);
}

/* A bound need not be a day: 20240932 and "2024-10" occur too. */
static bool
starts_with_year(DayType type, Datum bound)
{
	int64 year;

	if (type == DAY_TYPE_TEXT)
		year = strtol(psprintf("%.4s", TextDatumGetCString(bound)), NULL, 10);
	else if (type == DAY_TYPE_INT4)
		year = DatumGetInt32(bound) / 10000;
	else
		year = DatumGetInt64(bound) / 10000;
	return (year >= 1900 && year < 2100) || year == 9999;
}

/* For where nobody has named a day column: that key, unless most bounds are regions or IDs, say. */
char *
presumed_day_column(Relation relation)
{
	char *name = day_partition_key(relation);
	DayType type = name ? day_type_of(column_require(relation, name)->atttypid) : DAY_TYPE_NONE;
	PartitionBoundInfo bounds;
	int votes = 0;

	if (type != DAY_TYPE_TEXT && type != DAY_TYPE_INT4 && type != DAY_TYPE_INT8)
		return name;
	bounds = RelationGetPartitionDesc(relation, true)->boundinfo;
	for (int i = 0; bounds != NULL && i < bounds->ndatums; i++)
	{
		if (bounds->kind == NULL || bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE)
			votes += starts_with_year(type, bounds->datums[i][0]) ? 1 : -1;
	}
	return votes >= 0 ? name : NULL;
}

static void
note_format(void *state, TupleTableSlot *row)
{
	bool isnull;
	Datum value = slot_getattr(row, 1, &isnull);
	char *string = isnull ? "" : TextDatumGetCString(value);
	ParsedDay parsed;

	if (day_parse(string, (int) strlen(string), &parsed))
		*(int *) state = parsed.format;
}

/* Has a text column write days as a row of the table does, if there is such a row. */
bool
take_format_from_rows(DayColumn *column, Oid table)
{
	const char *name = quote_identifier(column->name);
	int format = -1;
	QueryStream sample = {
		.sql = psprintf("SELECT %s FROM %s WHERE %s IS NOT NULL LIMIT 1", name,
						relation_sql_name(table), name),
		.row = note_format,
		.state = &format,
	};

	snapshot_push_fresh();
	query_stream(&sample);
	PopActiveSnapshot();
	if (format >= 0)
		column->format = (DayFormat) format;
	return format >= 0;
}
