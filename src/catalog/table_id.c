/* The type table_id, by which catalog rows are dumped with the name of their table. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "fmgr.h"

#include "table/relation.h"

/* A table that was left out of a dump must not fail the restore of the others. */
PG_FUNCTION_INFO_V1(warehouse_table_id_in);
Datum
warehouse_table_id_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_OID(RangeVarGetRelid(relation_parse_name(PG_GETARG_CSTRING(0)), NoLock, true));
}
