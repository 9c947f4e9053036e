/* The type table_id, by which catalog rows are dumped with the name of their table. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "fmgr.h"
#include "utils/fmgrprotos.h"

#include "table/relation.h"

/* A table that was left out of a dump must not fail the restore of the others. */
PG_FUNCTION_INFO_V1(warehouse_table_id_in);
Datum
warehouse_table_id_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_OID(RangeVarGetRelid(relation_parse_name(PG_GETARG_CSTRING(0)), NoLock, true));
}

/* The binary form is the name too, since another server has other OIDs. */
PG_FUNCTION_INFO_V1(warehouse_table_id_send);
Datum
warehouse_table_id_send(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(cstring_send, DirectFunctionCall1(regclassout, PG_GETARG_DATUM(0)));
}

PG_FUNCTION_INFO_V1(warehouse_table_id_recv);
Datum
warehouse_table_id_recv(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(warehouse_table_id_in,
							   DirectFunctionCall1(cstring_recv, PG_GETARG_DATUM(0)));
}
