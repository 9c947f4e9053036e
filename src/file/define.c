/* Checks the arguments of file_define(), and makes or adopts its table. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/definition.h"
#include "citus/shards.h"
#include "file/define.h"
#include "file/header.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"

static char *
argument_date_order(FunctionCallInfo fcinfo, int number)
{
	static char *const orders[] = {"DMY", "MDY", "YMD"};
	char *order = argument_text(fcinfo, number);

	for (int i = 0; order != NULL && i < lengthof(orders); i++)
	{
		if (pg_strcasecmp(order, orders[i]) == 0)
			return orders[i];
	}
	if (order != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not a date order", order), errhint("Use 'DMY', 'MDY' or 'YMD'."));
	return NULL;
}

static int
argument_encoding(FunctionCallInfo fcinfo, int number)
{
	char *name = argument_require_text(fcinfo, number, "encoding");
	int encoding = pg_char_to_encoding(name);

	if (encoding < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not an encoding that PostgreSQL knows", name),
				errhint("Name one as in COPY, such as 'UTF8', 'WIN1252' or 'GB18030'."));
	return encoding;
}

/* All but the target. */
FileFeed
feed_from_arguments(FunctionCallInfo fcinfo)
{
	char *path = argument_require_text(fcinfo, 1, "path");

	return (FileFeed){
		.path = path,
		.day_column = pattern_has_day(path) ? argument_require_text(fcinfo, 2, "day_column") : NULL,
		.encoding = argument_encoding(fcinfo, 3),
		.date_order = argument_date_order(fcinfo, 4),
		.columns = "",
	};
}

/* It has only its day column: the others come from the first header. */
Oid
feed_create_table(const FileFeed *feed, RangeVar *name)
{
	Oid schema = RangeVarGetCreationNamespace(name);
	const char *table =
		quote_qualified_identifier(get_namespace_name_or_temp(schema), name->relname);

	snapshot_push_fresh();
	query_execute(
		feed->day_column == NULL
			? psprintf("CREATE TABLE %s ()", table)
			: psprintf("CREATE TABLE %1$s (%2$s pg_catalog.date) PARTITION BY RANGE (%2$s)", table,
					   quote_identifier(feed->day_column)),
		NULL);
	PopActiveSnapshot();
	return get_relname_relid(name->relname, schema);
}

static void
check_table(const FileFeed *feed, const Definition *definition)
{
	Relation table =
		target_open_for_write(feed->target, 0, ShareUpdateExclusiveLock, "file_define");
	char *partition_key = presumed_day_column(table);
	DayColumn column;

	require_lasting_table(table);
	if (feed->day_column != NULL && partition_key != NULL &&
		!same_text(partition_key, feed->day_column))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is partitioned on \"%s\", not on \"%s\"", get_rel_name(feed->target),
					   partition_key, feed->day_column),
				errhint("Pass that column as \"day_column\"."));
	if (feed->day_column != NULL)
		day_column_init(&column, table, feed->day_column, definition->zone);
	table_close(table, NoLock);
}

/* The caller owns the table, and holds its node's lock. */
void
feed_define(FileFeed *feed, bool is_new_table)
{
	FileFeed *old = feed_find(feed->target);
	List *deliveries = deliveries_list(feed);
	Definition definition;

	if (old != NULL && !same_text(old->day_column, feed->day_column))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot change the day column of \"%s\", or whether its path has a day",
					   get_rel_name(feed->target)),
				errhint("Call warehouse_forget first."));
	snapshot_push_fresh();
	definition_find(feed->target, &definition);
	check_table(feed, &definition);
	definition_store(feed->target, "file", &definition);

	if (deliveries == NIL)
		ereport(NOTICE, errmsg("no file matches \"%s\" yet", feed->path));
	else if (is_new_table)
	{
		ListCell *cell;

		foreach (cell, ((Delivery *) llast(deliveries))->files)
			header_adopt(feed, lfirst(cell));
	}
	if (old != NULL)
		feed->columns = old->columns;
	feed_store(feed);
	PopActiveSnapshot();
}
