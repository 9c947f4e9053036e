/* Writes warehouse_catalog.steps and step_errors. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "catalog/access.h"
#include "pipeline/check.h"
#include "pipeline/history.h"
#include "table/relation.h"

/* Both tables begin with the first three. */
enum
{
	COLUMN_TARGET,
	COLUMN_STARTED_AT,
	COLUMN_DAY,
	COLUMN_RUN_STARTED_AT,
	COLUMN_OUTCOME,
	COLUMN_REASON,
	COLUMN_ROW_COUNT,
	COLUMN_FINISHED_AT,
	COLUMN_FAILED_CHECK
};

enum
{
	ERRORS_SQLSTATE = COLUMN_DAY + 1,
	ERRORS_MESSAGE,
	ERRORS_DETAIL
};

static void
insert(const char *table, CatalogRow *row)
{
	CatalogScan scan;

	catalog_scan_begin(&scan, table, NULL, NULL, 0, true);
	catalog_scan_insert(&scan, row);
	catalog_scan_end(&scan);
}

/* The node's owner will read it, and may have fewer rights than the caller. */
static void
record_error(const Build *build, CatalogRow row)
{
	ErrorData *error = build->error;

	if (build->failed_check != NULL)
		error = check_error_for(build->failed_check, owner_of(build->step->node->relid));
	catalog_set_text(&row, ERRORS_SQLSTATE, unpack_sql_state(error->sqlerrcode));
	catalog_set_text(&row, ERRORS_MESSAGE, error->message);
	catalog_set_text(&row, ERRORS_DETAIL, error->detail);
	insert("step_errors", &row);
}

void
history_record(const Build *build, const char *outcome, TimestampTz run_started,
			   TimestampTz started)
{
	const Step *step = build->step;
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(step->node->relid),
		.values[COLUMN_STARTED_AT] = TimestampTzGetDatum(started),
		.values[COLUMN_DAY] = DateADTGetDatum(step->day),
		.values[COLUMN_RUN_STARTED_AT] = TimestampTzGetDatum(run_started),
		.values[COLUMN_ROW_COUNT] = Int64GetDatum(build->rows),
		.nulls[COLUMN_ROW_COUNT] = build->days == NIL || build->error != NULL,
		.values[COLUMN_FINISHED_AT] = TimestampTzGetDatum(GetCurrentTimestamp()),
	};

	catalog_set_text(&row, COLUMN_OUTCOME, outcome);
	catalog_set_text(&row, COLUMN_REASON, step->reason);
	catalog_set_text(&row, COLUMN_FAILED_CHECK,
					 build->failed_check ? build->failed_check->check->name : NULL);
	insert("steps", &row);
	if (build->error != NULL)
		record_error(build, row);
}

/* In any case, since the value's type may not tell cases apart. */
static bool
quotes(const char *text, const char *value)
{
	int length = pg_mbcliplen(value, (int) strlen(value), VALUE_BYTES_SHOWN);

	for (; text != NULL && *text != '\0' && length > 0; text++)
	{
		if (pg_strncasecmp(text, value, length) == 0)
			return true;
	}
	return false;
}

/* An error that quotes the value goes whole, since the rest of it is about the same person. */
void
history_erase(Oid node, const char *value)
{
	CatalogScan scan;

	catalog_scan_target(&scan, "step_errors", node, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		CHECK_FOR_INTERRUPTS();
		if (!quotes(catalog_get_text(&scan.row, ERRORS_MESSAGE), value) &&
			!quotes(catalog_get_text(&scan.row, ERRORS_DETAIL), value))
			continue;
		catalog_set_text(&scan.row, ERRORS_MESSAGE, "the error was erased");
		catalog_set_text(&scan.row, ERRORS_DETAIL, NULL);
		catalog_scan_update(&scan, &scan.row);
	}
	catalog_scan_end(&scan);
}
