/* Keeps the table of an upsert's origins, and its row in warehouse_catalog.upserts. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "utils/rel.h"

#include "catalog/access.h"
#include "citus/shards.h"
#include "table/arguments.h"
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
	int keys = list_length(order->key);
	TupleDesc columns = CreateTemplateTupleDesc(keys + 3);

	for (int i = 0; i < keys; i++)
		column_describe(columns, i, list_nth(order->key, i),
						column_require(target, list_nth(order->key, i)));
	TupleDescInitEntry(columns, keys + 1, ORIGIN_DAY, DATEOID, -1, 0);
	TupleDescInitEntry(columns, keys + 2, ORIGIN_FIRST_DAY, DATEOID, -1, 0);
	TupleDescInitEntry(columns, keys + 3, ORIGIN_WITHDRAWN, BOOLOID, -1, 0);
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
