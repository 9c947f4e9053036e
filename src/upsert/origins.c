/* Keeps the table of an upsert's origins, and its row in warehouse_catalog.upserts. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/access.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/key_finder.h"
#include "table/private_table.h"
#include "table/query.h"
#include "table/relation.h"
#include "upsert/origins.h"

/* Room on each page lets a night's updates stay there, and leave the index alone. */
#define FILL_FACTOR 80

enum
{
	COLUMN_TARGET,
	COLUMN_PRIVATE_TABLE,
	COLUMN_UNKNOWN_THROUGH
};

/* The fields of an Origin, as columns. */
#define ORIGIN_COLUMNS 3

struct OriginEditor
{
	KeyFinder finder;
	Editor *editor;
	Edit *update;
	Edit *insert;
	Datum *values;
	bool *nulls;

	/* The last key that was loaded. */
	bool is_stored;
	Origin stored;
};

/* The key has the types of the leading columns of "model". */
static TupleDesc
origin_columns(List *key, TupleDesc model)
{
	int keys = list_length(key);
	TupleDesc columns = CreateTemplateTupleDesc(keys + ORIGIN_COLUMNS);

	for (int i = 0; i < keys; i++)
		column_describe(columns, i, list_nth(key, i), TupleDescAttr(model, i));
	TupleDescInitEntry(columns, keys + 1, ORIGIN_DAY, DATEOID, -1, 0);
	TupleDescInitEntry(columns, keys + 2, ORIGIN_FIRST_DAY, DATEOID, -1, 0);
	TupleDescInitEntry(columns, keys + 3, ORIGIN_WITHDRAWN, BOOLOID, -1, 0);
	return columns;
}

static Origins
find_origins(Oid target)
{
	Origins origins = {target, .unknown_through = DATEVAL_NOBEGIN};
	CatalogRow row;

	if (!catalog_find("upserts", target, &row))
		return origins;
	if (OidIsValid(owner_of(DatumGetObjectId(row.values[COLUMN_PRIVATE_TABLE]))))
		origins.table = DatumGetObjectId(row.values[COLUMN_PRIVATE_TABLE]);
	if (!row.nulls[COLUMN_UNKNOWN_THROUGH])
		origins.unknown_through = DatumGetDateADT(row.values[COLUMN_UNKNOWN_THROUGH]);
	return origins;
}

void
origins_store(const Origins *origins)
{
	catalog_store("upserts",
				  &(CatalogRow){
					  .values[COLUMN_TARGET] = ObjectIdGetDatum(origins->target),
					  .values[COLUMN_PRIVATE_TABLE] = ObjectIdGetDatum(origins->table),
					  .values[COLUMN_UNKNOWN_THROUGH] = DateADTGetDatum(origins->unknown_through),
					  .nulls[COLUMN_UNKNOWN_THROUGH] = DATE_IS_NOBEGIN(origins->unknown_through),
				  });
}

static Oid
prepare_table(const UpsertOrder *order, Oid table)
{
	Relation target = relation_open(order->target, NoLock);
	TupleDesc columns = origin_columns(order->key, columns_named(target, order->key));

	table =
		private_table_prepare(target, table,
							  &(PrivateTable){
								  .suffix = "origins",
								  .contents = "origins",
								  .comment = "the days that gave each key of an upsert",
								  .columns = columns,
								  .own_column = ORIGIN_WITHDRAWN,
								  .setup = psprintf("ADD PRIMARY KEY (%s), SET (fillfactor = %d)",
													names_to_sql(order->key, ""), FILL_FACTOR),
							  });
	relation_close(target, NoLock);
	shards_follow_table(table, order->target);
	return table;
}

Origins *
origins_open(const UpsertOrder *order)
{
	Origins *origins = palloc(sizeof(Origins));
	bool starts_over = order->built.first > order->built.last;
	Oid found;

	*origins = find_origins(order->target);
	if (OidIsValid(origins->table) && (starts_over || !order->uses_day))
	{
		query_execute(psprintf("DROP TABLE %s", relation_sql_name(origins->table)), NULL);
		origins->table = InvalidOid;
		origins_store(origins);
	}
	if (!order->uses_day)
		return NULL;

	found = origins->table;
	origins->table = prepare_table(order, found);
	origins->name = relation_sql_name(origins->table);
	if (!OidIsValid(found))
	{
		origins->unknown_through = starts_over ? DATEVAL_NOBEGIN : order->built.last;
		origins_store(origins);
	}
	return origins;
}

OriginEditor *
origin_editor_begin(Oid table, List *key, const NamedRows *wanted)
{
	OriginEditor *editor = palloc0(sizeof(OriginEditor));
	Relation origins = relation_open(table, RowExclusiveLock);
	TupleDesc columns = origin_columns(key, wanted->columns);
	int *positions = palloc(sizeof(int) * columns->natts);
	int keys = list_length(key);
	int64 count = tuplestore_tuple_count(wanted->rows);

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column =
			column_require(origins, NameStr(TupleDescAttr(columns, i)->attname));

		if (column->atttypid != TupleDescAttr(columns, i)->atttypid)
			elog(ERROR, "\"%s\" does not have the columns of origins",
				 RelationGetRelationName(origins));
		positions[i] = column->attnum - 1;
	}

	/* Nobody else reads them, so a first load may lock them and index afterwards. */
	editor->editor =
		editor_begin(origins, (EditorOptions){.expected_rows = count, .updates_repeat = true});
	editor->update = editor_prepare(editor->editor, CMD_UPDATE, positions + keys, ORIGIN_COLUMNS);
	editor->insert = editor_prepare(editor->editor, CMD_INSERT, positions, columns->natts);
	editor->values = palloc(sizeof(Datum) * columns->natts);
	editor->nulls = palloc0(sizeof(bool) * columns->natts);
	editor->finder =
		(KeyFinder){origins, GetActiveSnapshot(), positions, keys, columns->natts, wanted, "true"};
	key_finder_begin(&editor->finder, count);
	return editor;
}

bool
origin_load(OriginEditor *editor, const Datum *key, Origin *origin)
{
	const Datum *fields;

	editor->is_stored = key_finder_find(&editor->finder, key);
	if (!editor->is_stored)
		return false;
	fields = editor->finder.values + editor->finder.keys;
	*origin = editor->stored =
		(Origin){DatumGetDateADT(fields[0]), DatumGetDateADT(fields[1]), DatumGetBool(fields[2])};
	return true;
}

void
origin_save(OriginEditor *editor, const Datum *key, Origin origin)
{
	int keys = editor->finder.keys;
	Datum *fields = editor->values + keys;

	memcpy(editor->values, key, sizeof(Datum) * keys);
	fields[0] = DateADTGetDatum(origin.day);
	fields[1] = DateADTGetDatum(origin.first_day);
	fields[2] = BoolGetDatum(origin.is_withdrawn);
	if (!editor->is_stored)
		edit_apply(editor->insert, NULL, editor->values, editor->nulls);
	else if (origin.day != editor->stored.day || origin.first_day != editor->stored.first_day ||
			 origin.is_withdrawn != editor->stored.is_withdrawn)
		edit_apply(editor->update, &editor->finder.place, fields, editor->nulls);
}

void
origin_editor_end(OriginEditor *editor)
{
	key_finder_end(&editor->finder);
	editor_end(editor->editor);
	relation_close(editor->finder.table, NoLock);
}
