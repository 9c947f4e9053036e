/*
 * Reads the extension's row of pg_extension.
 *
 * Between installing a release and ALTER EXTENSION UPDATE, this library meets the tables and
 * function declarations of an older one.  It knows columns and arguments by position, so
 * require_current_version() stands before both: in catalog_relid() and in arguments.c.  What
 * pg_dump, DROP TABLE and ALTER TABLE need does not pass through it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_extension.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "table/extension.h"

/* As in warehouse.control. */
#define LIBRARY_VERSION "0.2.0"

static bool version_is_current = false;

static Datum
extension_field(AttrNumber column)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	Datum value;
	bool isnull;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("warehouse"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "extension \"warehouse\" is not installed");
	value = heap_getattr(heap_copytuple(tuple), column, RelationGetDescr(extensions), &isnull);
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return value;
}

/* The quoted name of the schema that holds our functions. */
const char *
extension_schema(void)
{
	return quote_identifier(
		get_namespace_name(DatumGetObjectId(extension_field(Anum_pg_extension_extnamespace))));
}

/* pg_extension announces no changes, but an update, and its rollback, replace functions. */
static void
doubt_version(Datum unused, int cache, uint32 hash)
{
	version_is_current = false;
}

void
require_current_version(void)
{
	static bool listening = false;
	char *installed;

	if (version_is_current)
		return;
	if (!listening)
		CacheRegisterSyscacheCallback(PROCOID, doubt_version, 0);
	listening = true;

	installed = TextDatumGetCString(extension_field(Anum_pg_extension_extversion));
	if (strcmp(installed, LIBRARY_VERSION) != 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("extension \"warehouse\" is at version %s, but its library is at %s", installed,
				   LIBRARY_VERSION),
			errhint(
				"Run ALTER EXTENSION warehouse UPDATE, or connect again if that has been done."));
	version_is_current = true;
}
