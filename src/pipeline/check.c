/* Keeps and runs checks. */
#include "postgres.h"

#include "miscadmin.h"
#include "mb/pg_wchar.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/access.h"
#include "citus/as_owner.h"
#include "pipeline/check.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

#define ROWS_SHOWN 5

enum
{
	COLUMN_TARGET,
	COLUMN_CHECK_NAME,
	COLUMN_QUERY,
	COLUMN_SEARCH_PATH,
	COLUMN_SEVERITY,
	COLUMN_TRIED_AT
};

typedef struct CheckRun
{
	CheckFailure failure;
	List *days;
	bool uses_day;
	int64 rows;
	StringInfoData shown;
} CheckRun;

static Check *
check_from_row(const CatalogRow *row)
{
	Check *check = palloc(sizeof(Check));

	*check = (Check){
		.name = catalog_get_text(row, COLUMN_CHECK_NAME),
		.query = catalog_get_text(row, COLUMN_QUERY),
		.search_path = catalog_get_text(row, COLUMN_SEARCH_PATH),
		.warns = same_text(catalog_get_text(row, COLUMN_SEVERITY), "warn"),
		.tried_at = row->nulls[COLUMN_TRIED_AT] ? DT_NOBEGIN
												: DatumGetTimestampTz(row->values[COLUMN_TRIED_AT]),
	};
	return check;
}

List *
checks_of(Oid target)
{
	List *checks = NIL;
	CatalogScan scan;

	catalog_scan_target(&scan, "checks", target, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		checks = lappend(checks, check_from_row(&scan.row));
	catalog_scan_end(&scan);
	return checks;
}

List *
checks_that_block(List *checks)
{
	List *blocking = NIL;
	ListCell *cell;

	foreach (cell, checks)
	{
		if (!((Check *) lfirst(cell))->warns)
			blocking = lappend(blocking, lfirst(cell));
	}
	return blocking;
}

/* Leaves the scan on the check of that name.  Returns NULL if there is none. */
static Check *
find_for_write(CatalogScan *scan, Oid target, const char *name)
{
	catalog_scan_target(scan, "checks", target, true);
	while (catalog_scan_next(scan, ForwardScanDirection))
	{
		if (same_text(catalog_get_text(&scan->row, COLUMN_CHECK_NAME), name))
			return check_from_row(&scan->row);
	}
	return NULL;
}

static bool
is_same_test(const Check *stored, const Check *check)
{
	return stored != NULL && same_text(stored->query, check->query) &&
		   stored->warns == check->warns;
}

bool
check_store(Oid target, const Check *check)
{
	CatalogRow row = {.values[COLUMN_TARGET] = ObjectIdGetDatum(target),
					  .nulls[COLUMN_TRIED_AT] = true};
	CatalogScan scan;
	const Check *stored = find_for_write(&scan, target, check->name);

	catalog_set_text(&row, COLUMN_CHECK_NAME, check->name);
	catalog_set_text(&row, COLUMN_QUERY, check->query);
	catalog_set_text(&row, COLUMN_SEARCH_PATH, check->search_path);
	catalog_set_text(&row, COLUMN_SEVERITY, check->warns ? "warn" : "error");
	if (stored == NULL)
		catalog_scan_insert(&scan, &row);
	else if (!is_same_test(stored, check))
		catalog_scan_update(&scan, &row);
	catalog_scan_end(&scan);
	return !is_same_test(stored, check);
}

/* The check may have been changed or forgotten while it was tried. */
bool
check_record_trial(Oid target, const Check *check, TimestampTz started)
{
	CatalogScan scan;
	bool is_current = is_same_test(find_for_write(&scan, target, check->name), check);

	if (is_current)
	{
		scan.row.values[COLUMN_TRIED_AT] = TimestampTzGetDatum(started);
		scan.row.nulls[COLUMN_TRIED_AT] = false;
		catalog_scan_update(&scan, &scan.row);
	}
	catalog_scan_end(&scan);
	return is_current;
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

static bool
find_day_parameter(void *state)
{
	CheckRun *run = state;

	query_analyze(run->failure.check->query, &run->uses_day);
	return false;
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
	ListCell *cell;

	if (list_length(run->days) > 1)
		find_day_parameter(run);
	for_each_from (cell, run->days, run->uses_day ? 0 : list_length(run->days) - 1)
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

/* One that cannot be read is left to fail when it runs. */
bool
check_uses_day(const Table *table, const Check *check)
{
	Definition settings = check_settings(table, check);
	CheckRun run = {.failure.check = check};

	run_as_owner(&settings, find_day_parameter, &run);
	return run.uses_day;
}

/* For an integer list of days.  Returns the first failure, or NULL. */
CheckFailure *
check_run(const Table *table, const Check *check, List *days)
{
	Definition settings = check_settings(table, check);
	CheckRun *run = palloc0(sizeof(CheckRun));
	CheckFailure *failure = &run->failure;

	*failure = (CheckFailure){table, check, linitial_int(days)};
	run->days = days;
	initStringInfo(&run->shown);
	failure->error = run_as_owner(&settings, run_check, run);
	if (failure->error != NULL)
		failure->error->message =
			psprintf("check \"%s\" of %s could not run for %s: %s", check->name, table->name,
					 day_text(failure->day), failure->error->message);
	else if ((failure->rows = run->rows) > 0)
		failure->error = describe_failure(
			failure,
			psprintf("It returned %lld row%s%s:%s", (long long) run->rows, run->rows > 1 ? "s" : "",
					 run->rows > ROWS_SHOWN ? ", among them" : "", run->shown.data));
	return failure->error != NULL ? failure : NULL;
}

/* Runs those of the table's checks that block. */
CheckFailure *
checks_run(const Table *table, List *days)
{
	CheckFailure *failure = NULL;

	for (int i = 0; failure == NULL && i < list_length(table->checks); i++)
		failure = check_run(table, list_nth(table->checks, i), days);
	return failure;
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
