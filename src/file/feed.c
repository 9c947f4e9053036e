/* Keeps warehouse_catalog.files. */
#include "postgres.h"

#include "access/relation.h"
#include "mb/pg_wchar.h"
#include "utils/rel.h"

#include "catalog/access.h"
#include "file/feed.h"
#include "table/arguments.h"
#include "table/relation.h"

enum
{
	COLUMN_TARGET,
	COLUMN_PATH,
	COLUMN_DAY_COLUMN,
	COLUMN_ENCODING,
	COLUMN_DATE_ORDER,
	COLUMN_COLUMNS
};

/* NULL if the table has none. */
FileFeed *
feed_find(Oid target)
{
	CatalogRow row;
	FileFeed *feed;

	if (!catalog_find("files", target, &row))
		return NULL;
	feed = palloc(sizeof(FileFeed));
	*feed = (FileFeed){
		.target = target,
		.path = catalog_get_text(&row, COLUMN_PATH),
		.day_column = catalog_get_text(&row, COLUMN_DAY_COLUMN),
		.encoding = pg_char_to_encoding(catalog_get_text(&row, COLUMN_ENCODING)),
		.date_order = catalog_get_text(&row, COLUMN_DATE_ORDER),
		.columns = catalog_get_text(&row, COLUMN_COLUMNS),
	};
	return feed;
}

void
feed_store(const FileFeed *feed)
{
	CatalogRow row = {.values[COLUMN_TARGET] = ObjectIdGetDatum(feed->target)};

	catalog_set_text(&row, COLUMN_PATH, feed->path);
	catalog_set_text(&row, COLUMN_DAY_COLUMN, feed->day_column);
	catalog_set_text(&row, COLUMN_ENCODING, pg_encoding_to_char(feed->encoding));
	catalog_set_text(&row, COLUMN_DATE_ORDER, feed->date_order);
	catalog_set_text(&row, COLUMN_COLUMNS, feed->columns);
	catalog_store("files", &row);
}

/* A copy, since the table cannot be altered while it is open. */
TupleDesc
feed_columns(const FileFeed *feed)
{
	Relation table = relation_open(feed->target, AccessShareLock);
	TupleDesc columns = CreateTupleDescCopyConstr(RelationGetDescr(table));

	relation_close(table, NoLock);
	return columns;
}

/* Returns whether the table's columns or their types have changed since they were last stored. */
bool
feed_note_columns(FileFeed *feed, bool store)
{
	Relation table = relation_open(feed->target, AccessShareLock);
	char *columns =
		column_declarations(columns_named(table, names_of_columns(RelationGetDescr(table))));

	relation_close(table, NoLock);
	if (same_text(columns, feed->columns))
		return false;
	if (store)
	{
		feed->columns = columns;
		feed_store(feed);
	}
	return true;
}
