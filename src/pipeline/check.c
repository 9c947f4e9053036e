/* Defines and runs checks. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "mb/pg_wchar.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/access.h"
#include "citus/as_owner.h"
#include "citus/shards.h"
#include "pipeline/check.h"
#include "pipeline/validate.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

#define ROWS_SHOWN 5
#define VALUE_BYTES_SHOWN 60

enum
{
	COLUMN_TARGET,
	COLUMN_CHECK_NAME,
	COLUMN_QUERY,
	COLUMN_SEARCH_PATH
};

typedef struct CheckRun
{
	CheckFailure failure;
	List *days;
	int64 rows;
	StringInfoData shown;
} CheckRun;

List *
checks_of(Oid target)
{
	List *checks = NIL;
	CatalogScan scan;

	catalog_scan_target(&scan, "checks", target, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		Check *check = palloc(sizeof(Check));

		check->name = catalog_get_text(&scan.row, COLUMN_CHECK_NAME);
		check->query = catalog_get_text(&scan.row, COLUMN_QUERY);
		check->search_path = catalog_get_text(&scan.row, COLUMN_SEARCH_PATH);
		checks = lappend(checks, check);
	}
	catalog_scan_end(&scan);
	return checks;
}

Definition
check_settings(const Table *table, const Check *check)
{
	Definition settings = table->definition;

	settings.search_path = check->search_path;
	return settings;
}

static void
append_value(StringInfo shown, Oid type, Datum value)
{
	Oid output;
	bool is_varlena;
	char *string;
	int length;

	getTypeOutputInfo(type, &output, &is_varlena);
	string = OidOutputFunctionCall(output, value);
	length = pg_mbcliplen(string, (int) strlen(string), VALUE_BYTES_SHOWN);
	appendStringInfo(shown, "%.*s%s", length, string, string[length] != '\0' ? "..." : "");
}

static void
note_row(void *state, TupleTableSlot *row)
{
	CheckRun *run = state;

	if (++run->rows > ROWS_SHOWN)
		return;
	slot_getallattrs(row);
	appendStringInfoString(&run->shown, "\n(");
	for (int i = 0; i < row->tts_nvalid; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, i);

		if (i > 0)
			appendStringInfoString(&run->shown, ", ");
		if (strcmp(NameStr(column->attname), "?column?") != 0)
			appendStringInfo(&run->shown, "%s = ", NameStr(column->attname));
		if (row->tts_isnull[i])
			appendStringInfoString(&run->shown, "NULL");
		else
			append_value(&run->shown, column->atttypid, row->tts_values[i]);
	}
	appendStringInfoChar(&run->shown, ')');
}

/* Stops at the first day that returns rows. */
static bool
run_check(void *state)
{
	CheckRun *run = state;
	QueryStream stream = {.sql = run->failure.check->query,
						  .day = &run->failure.day,
						  .parallel = true,
						  .refuse_reloads = true,
						  .row = note_row,
						  .state = run};
	bool uses_day = true;
	ListCell *cell;

	if (list_length(run->days) > 1)
		query_analyze(stream.sql, &uses_day);
	for_each_from (cell, run->days, uses_day ? 0 : list_length(run->days) - 1)
	{
		run->failure.day = lfirst_int(cell);
		snapshot_push_for_query(stream.sql, stream.day);
		query_stream(&stream);
		PopActiveSnapshot();
		if (run->rows > 0)
			break;
	}
	return false;
}

static ErrorData *
describe_failure(const CheckFailure *failure, char *detail)
{
	ErrorData *error = palloc0(sizeof(ErrorData));

	error->sqlerrcode = ERRCODE_CHECK_VIOLATION;
	error->message = psprintf("check \"%s\" of %s failed for %s", failure->check->name,
							  failure->table->name, day_text(failure->day));
	error->detail = detail;
	return error;
}

/* Runs the table's checks for an integer list of days, and returns the first failure or NULL. */
CheckFailure *
checks_run(const Table *table, List *days)
{
	ListCell *cell;

	foreach (cell, table->checks)
	{
		Definition settings = check_settings(table, lfirst(cell));
		CheckRun *run = palloc0(sizeof(CheckRun));
		CheckFailure *failure = &run->failure;

		*failure = (CheckFailure){table, lfirst(cell), linitial_int(days)};
		run->days = days;
		initStringInfo(&run->shown);
		failure->error = run_as_owner(&settings, run_check, run);
		failure->returned_rows = failure->error == NULL && run->rows > 0;
		if (failure->error != NULL)
			failure->error->message =
				psprintf("check \"%s\" of %s could not run for %s: %s", failure->check->name,
						 table->name, day_text(failure->day), failure->error->message);
		else if (failure->returned_rows)
			failure->error = describe_failure(
				failure, psprintf("It returned %lld row%s%s:%s", (long long) run->rows,
								  run->rows > 1 ? "s" : "",
								  run->rows > ROWS_SHOWN ? ", among them" : "", run->shown.data));
		if (failure->error != NULL)
			return failure;
	}
	return NULL;
}

CheckFailure *
checks_run_all(List *tables, List *days)
{
	CheckFailure *failure = NULL;

	for (int i = 0; failure == NULL && i < list_length(tables); i++)
		failure = checks_run(list_nth(tables, i), days);
	return failure;
}

/* A check reads with its owner's rights, so only those who have them see what it found. */
ErrorData *
check_error_for(const CheckFailure *failure, Oid role)
{
	if (has_privs_of_role(role, owner_of(failure->table->relid)))
		return failure->error;
	return describe_failure(failure, "Only the table's owner is shown why.");
}

static void
store_check(Oid target, const Check *check)
{
	CatalogRow row = {.values[COLUMN_TARGET] = ObjectIdGetDatum(target)};
	CatalogScan scan;
	bool found = false;

	catalog_set_text(&row, COLUMN_CHECK_NAME, check->name);
	catalog_set_text(&row, COLUMN_QUERY, check->query);
	catalog_set_text(&row, COLUMN_SEARCH_PATH, check->search_path);
	catalog_scan_target(&scan, "checks", target, true);
	while (!found && catalog_scan_next(&scan, ForwardScanDirection))
		found = strcmp(catalog_get_text(&scan.row, COLUMN_CHECK_NAME), check->name) == 0;
	if (!found)
		catalog_scan_insert(&scan, &row);
	else if (strcmp(catalog_get_text(&scan.row, COLUMN_QUERY), check->query) != 0)
		catalog_scan_update(&scan, &row);
	catalog_scan_end(&scan);
}

PG_FUNCTION_INFO_V1(warehouse_check_define);
Datum
warehouse_check_define(PG_FUNCTION_ARGS)
{
	Oid target = DatumGetObjectId(argument_require(fcinfo, 0, "target"));
	Check check = {argument_require_text(fcinfo, 1, "name"),
				   argument_require_text(fcinfo, 2, "query"), current_search_path()};
	Relation relation = target_open_for_write(target, 0, ShareUpdateExclusiveLock, "check_define");
	char kind = relation->rd_rel->relkind;
	Definition settings;

	if (check.name[0] == '\0' || strlen(check.name) > 255)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the name of a check must have 1 to 255 bytes"));
	if ((kind != RELKIND_VIEW && kind != RELKIND_MATVIEW && kind != RELKIND_FOREIGN_TABLE) ||
		relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		require_lasting_table(relation);
	if (relation->rd_rel->relispartition && !definition_find(target, &settings))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a partition", RelationGetRelationName(relation)),
				errhint("Define the check on the table that it belongs to."));
	relation_close(relation, NoLock);

	definition_store(target, NULL, &settings);
	settings.search_path = check.search_path;
	validate_as_owner(&settings, check.query);
	store_check(target, &check);
	PG_RETURN_VOID();
}
