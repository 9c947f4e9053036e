/* The two ways for a table to leave the warehouse: it is forgotten, or it is dropped. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "utils/lsyscache.h"

#include "catalog/ledger.h"
#include "catalog/rows.h"
#include "citus/shards.h"
#include "table/arguments.h"

PG_FUNCTION_INFO_V1(warehouse_forget);
Datum
warehouse_forget(PG_FUNCTION_ARGS)
{
	Oid target = DatumGetObjectId(argument_require(fcinfo, 0, "target"));
	char *check_name = argument_text(fcinfo, 1);

	table_close(target_open_for_write(target, 0, ShareRowExclusiveLock, "warehouse_forget"),
				NoLock);
	ledger_lock(target);
	if (!catalog_forget(target, check_name) && check_name != NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("\"%s\" has no check \"%s\"", get_rel_name(target), check_name));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(warehouse_forget_dropped);
Datum
warehouse_forget_dropped(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "must be called as an event trigger");
	SPI_connect();
	SPI_execute("SELECT objid, schema_name, object_name"
				" FROM pg_catalog.pg_event_trigger_dropped_objects()"
				" WHERE NOT is_temporary AND object_type OPERATOR(pg_catalog.=)"
				" ANY ('{table,foreign table,view,materialized view}')",
				true, 0);
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		bool isnull;
		HeapTuple row = SPI_tuptable->vals[i];
		TupleDesc columns = SPI_tuptable->tupdesc;
		Oid target = DatumGetObjectId(SPI_getbinval(row, columns, 1, &isnull));
		Oid successor = shards_successor(get_namespace_oid(SPI_getvalue(row, columns, 2), true),
										 SPI_getvalue(row, columns, 3));

		if (OidIsValid(successor))
			catalog_hand_over(target, successor);
		else
			catalog_forget(target, NULL);
	}
	SPI_finish();
	PG_RETURN_VOID();
}
