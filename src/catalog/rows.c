/*
 * Ties catalog rows to their table: only its owner can restore them, and they are
 * removed or handed to another table together.
 *
 * Nothing here names a catalog table.  Any table of the schema whose first column is a
 * table_id takes part, so a feature that adds one has nothing to register.  That also lets
 * tables be dropped while the catalog is still that of an older release.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "commands/trigger.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/access.h"
#include "catalog/rows.h"
#include "table/extension.h"
#include "table/private_table.h"
#include "table/query.h"
#include "table/relation.h"

/* A catalog row may name a table that belongs to its target, and goes when the row does. */
static Oid
private_table_of(Relation catalog, HeapTuple row)
{
	Form_pg_attribute column = column_find(catalog, "private_table");
	bool isnull = true;
	Datum table =
		column ? heap_getattr(row, column->attnum, RelationGetDescr(catalog), &isnull) : 0;

	return isnull ? InvalidOid : DatumGetObjectId(table);
}

/* Skips the row of a table that was left out of the dump. */
PG_FUNCTION_INFO_V1(warehouse_check_restored_row);
Datum
warehouse_check_restored_row(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;
	TupleDesc columns;
	bool isnull;
	Oid target;
	Oid private_table;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event))
		elog(ERROR, "must be called as a row trigger");
	columns = RelationGetDescr(trigger->tg_relation);
	target = DatumGetObjectId(heap_getattr(trigger->tg_trigtuple, 1, columns, &isnull));
	if (isnull || !OidIsValid(target))
		return PointerGetDatum(NULL);
	require_owner(target);
	private_table = private_table_of(trigger->tg_relation, trigger->tg_trigtuple);
	if (OidIsValid(private_table))
		require_owner(private_table);
	return PointerGetDatum(trigger->tg_trigtuple);
}

static Oid
table_id_type(void)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("table_id"),
						   ObjectIdGetDatum(get_namespace_oid(CATALOG_SCHEMA, false)));
}

/* The catalog tables whose first column is a table_id. */
static List *
tables_by_target(void)
{
	Oid schema = get_namespace_oid(CATALOG_SCHEMA, false);
	Relation dependencies = table_open(DependRelationId, AccessShareLock);
	List *tables = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(TypeRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table_id_type()));
	scan = systable_beginscan(dependencies, DependReferenceIndexId, true, NULL, 2, keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend use = (Form_pg_depend) GETSTRUCT(tuple);

		if (use->classid == RelationRelationId && use->objsubid == 1 &&
			get_rel_relkind(use->objid) == RELKIND_RELATION &&
			get_rel_namespace(use->objid) == schema)
			tables = lappend(tables, get_rel_name(use->objid));
	}
	systable_endscan(scan);
	table_close(dependencies, AccessShareLock);
	return tables;
}

bool
catalog_has_rows(Oid target)
{
	ListCell *cell;

	foreach (cell, tables_by_target())
	{
		CatalogScan scan;
		bool found;

		catalog_scan_any_version(&scan, lfirst(cell), &target, false);
		found = catalog_scan_next(&scan, ForwardScanDirection);
		catalog_scan_end(&scan);
		if (found)
			return true;
	}
	return false;
}

/*
 * Removes the rows of target: all of them, or those whose column check_name is as given.
 * Returns whether there were any.
 */
bool
catalog_forget(Oid target, const char *check_name)
{
	bool found = false;
	ListCell *cell;

	foreach (cell, tables_by_target())
	{
		CatalogScan scan;
		Form_pg_attribute named;
		Oid private_table = InvalidOid;

		catalog_scan_any_version(&scan, lfirst(cell), &target, true);
		named = column_find(scan.table, "check_name");
		while ((check_name == NULL || named != NULL) &&
			   catalog_scan_next(&scan, ForwardScanDirection))
		{
			char *name = check_name ? catalog_get_text(&scan.row, named->attnum - 1) : NULL;

			if (check_name == NULL || (name != NULL && strcmp(name, check_name) == 0))
			{
				private_table = private_table_of(scan.table, scan.tuple);
				catalog_scan_delete(&scan);
			}
		}
		found |= scan.wrote;
		catalog_scan_end(&scan);
		if (get_rel_relkind(private_table) == RELKIND_RELATION)
			query_execute(psprintf("DROP TABLE %s", relation_sql_name(private_table)), NULL);
	}
	return found;
}

static bool
replace_in_array(Datum *value, Oid old, Oid new)
{
	ArrayType *array = DatumGetArrayTypePCopy(*value);
	bool found = false;

	for (Oid *id = (Oid *) ARR_DATA_PTR(array); (char *) id < (char *) array + ARR_SIZE(array);
		 id++)
	{
		if (*id == old)
		{
			*id = new;
			found = true;
		}
	}
	*value = PointerGetDatum(array);
	return found;
}

static void
replace_in_catalog(const char *catalog, Oid old, Oid new)
{
	Oid type = table_id_type();
	Oid array_type = get_array_type(type);
	CatalogScan scan;

	catalog_scan_any_version(&scan, catalog, NULL, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		bool found = false;

		for (int i = 0; i < RelationGetNumberOfAttributes(scan.table); i++)
		{
			Oid column_type = TupleDescAttr(RelationGetDescr(scan.table), i)->atttypid;

			if (scan.row.nulls[i])
				continue;
			if (column_type == array_type)
				found |= replace_in_array(&scan.row.values[i], old, new);
			else if (column_type == type && DatumGetObjectId(scan.row.values[i]) == old)
			{
				scan.row.values[i] = ObjectIdGetDatum(new);
				found = true;
			}
		}
		if (found)
			catalog_scan_update(&scan, &scan.row);
	}
	catalog_scan_end(&scan);
}

/* Makes every mention of one table a mention of another. */
void
catalog_hand_over(Oid old, Oid new)
{
	ListCell *cell;

	foreach (cell, tables_by_target())
		replace_in_catalog(lfirst(cell), old, new);
}

/* InvalidOid if it has none, or that has been dropped. */
Oid
catalog_private_table(Oid target)
{
	ListCell *cell;

	foreach (cell, tables_by_target())
	{
		CatalogScan scan;
		Oid table = InvalidOid;

		catalog_scan_any_version(&scan, lfirst(cell), &target, false);
		if (catalog_scan_next(&scan, ForwardScanDirection))
			table = private_table_of(scan.table, scan.tuple);
		catalog_scan_end(&scan);
		if (OidIsValid(owner_of(table)))
			return table;
	}
	return InvalidOid;
}

static void
hand_private_table_to_owner(Oid target)
{
	Oid table = catalog_private_table(target);

	if (!OidIsValid(table))
		return;
	require_current_version();
	if (owner_of(table) != owner_of(target))
		query_execute(owner_change(table, owner_of(target)), NULL);
}

/* Serves every node with a private table.  0.1.0's trigger calls it by this name until the update.
 */
PG_FUNCTION_INFO_V1(warehouse_follow_topic_owner);
Datum
warehouse_follow_topic_owner(PG_FUNCTION_ARGS)
{
	AlterTableStmt *statement;
	ListCell *cell;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "must be called as an event trigger");
	statement = (AlterTableStmt *) ((EventTriggerData *) fcinfo->context)->parsetree;
	if (!IsA(statement, AlterTableStmt))
		PG_RETURN_VOID();
	foreach (cell, statement->cmds)
	{
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_ChangeOwner)
			hand_private_table_to_owner(RangeVarGetRelid(statement->relation, NoLock, true));
	}
	PG_RETURN_VOID();
}
