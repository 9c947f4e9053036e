/* Keeps warehouse_catalog.findings. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "catalog/access.h"
#include "pipeline/finding.h"

enum
{
	COLUMN_TARGET,
	COLUMN_CHECK_NAME,
	COLUMN_DAY,
	COLUMN_ROW_COUNT,
	COLUMN_FOUND_AT
};

Finding *
finding_of(const CheckFailure *failure)
{
	Finding *finding = palloc(sizeof(Finding));

	*finding = (Finding){failure->day, failure->rows};
	return finding;
}

static bool
next_of_check(CatalogScan *scan, const char *check_name)
{
	while (catalog_scan_next(scan, ForwardScanDirection))
	{
		if (strcmp(catalog_get_text(&scan->row, COLUMN_CHECK_NAME), check_name) == 0)
			return true;
	}
	return false;
}

/* An ascending integer list. */
List *
days_with_findings(Oid target, const char *check_name)
{
	List *days = NIL;
	CatalogScan scan;

	catalog_scan_target(&scan, "findings", target, false);
	while (next_of_check(&scan, check_name))
		days = lappend_int(days, DatumGetDateADT(scan.row.values[COLUMN_DAY]));
	catalog_scan_end(&scan);
	return days;
}

/* "days" is an integer list, and NIL stands for all. */
void
findings_replace(Oid target, const char *check_name, List *days, List *findings)
{
	CatalogRow row = {.values[COLUMN_TARGET] = ObjectIdGetDatum(target),
					  .values[COLUMN_FOUND_AT] = TimestampTzGetDatum(GetCurrentTimestamp())};
	CatalogScan scan;
	ListCell *cell;

	catalog_set_text(&row, COLUMN_CHECK_NAME, check_name);
	catalog_scan_target(&scan, "findings", target, true);
	while (next_of_check(&scan, check_name))
	{
		if (days == NIL || list_member_int(days, DatumGetDateADT(scan.row.values[COLUMN_DAY])))
			catalog_scan_delete(&scan);
	}
	foreach (cell, findings)
	{
		row.values[COLUMN_DAY] = DateADTGetDatum(((Finding *) lfirst(cell))->day);
		row.values[COLUMN_ROW_COUNT] = Int64GetDatum(((Finding *) lfirst(cell))->rows);
		catalog_scan_insert(&scan, &row);
	}
	catalog_scan_end(&scan);
}

void
findings_accept(Oid target, DateADT through)
{
	CatalogScan scan;

	catalog_scan_target(&scan, "findings", target, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		if (DatumGetDateADT(scan.row.values[COLUMN_DAY]) <= through)
			catalog_scan_delete(&scan);
	}
	catalog_scan_end(&scan);
}
