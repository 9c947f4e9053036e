/* Keeps warehouse_catalog.zipper_spans. */
#include "postgres.h"

#include "utils/fmgroids.h"

#include "catalog/access.h"
#include "table/arguments.h"
#include "zipper/spans.h"

enum
{
	COLUMN_TARGET,
	COLUMN_DAY,
	COLUMN_EARLIEST,
	COLUMN_LATEST,
	COLUMN_LATEST_CREDIBLE
};

static void
scan_spans(CatalogScan *scan, Oid target, DayRange days, bool for_write)
{
	ScanKeyData keys[3];

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(target));
	ScanKeyInit(&keys[1], COLUMN_DAY + 1, BTGreaterEqualStrategyNumber, F_DATE_GE,
				DateADTGetDatum(days.first));
	ScanKeyInit(&keys[2], COLUMN_DAY + 1, BTLessEqualStrategyNumber, F_DATE_LE,
				DateADTGetDatum(days.last));
	catalog_scan_begin(scan, "zipper_spans", NULL, keys, lengthof(keys), for_write);
}

List *
spans_load(const ZipperDefinition *definition)
{
	List *spans = NIL;
	CatalogScan scan;
	const Datum *values = scan.row.values;

	if (!definition->instant || definition->snapshots)
		return NIL;
	scan_spans(&scan, definition->common.target, (DayRange){FIRST_DAY, LAST_DAY}, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		day_spans_add(&spans, &(DaySpan){DatumGetDateADT(values[COLUMN_DAY]),
										 DatumGetInt64(values[COLUMN_EARLIEST]),
										 DatumGetInt64(values[COLUMN_LATEST]),
										 DatumGetInt64(values[COLUMN_LATEST_CREDIBLE])});
	catalog_scan_end(&scan);
	return spans;
}

void
spans_store(Oid target, const DaySpan *span)
{
	CatalogRow row = {{ObjectIdGetDatum(target), DateADTGetDatum(span->day),
					   Int64GetDatum(span->earliest), Int64GetDatum(span->latest),
					   Int64GetDatum(span->latest_credible)}};
	CatalogScan scan;

	scan_spans(&scan, target, (DayRange){span->day, span->day}, true);
	if (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_update(&scan, &row);
	else
		catalog_scan_insert(&scan, &row);
	catalog_scan_end(&scan);
}

void
spans_delete(Oid target, DayRange days)
{
	CatalogScan scan;

	scan_spans(&scan, target, days, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	catalog_scan_end(&scan);
}

/* Days that were adopted, or merged by 0.1.0, have none. */
DaySpan
span_of_day(const Zipper *zipper, List *spans, DateADT day)
{
	const ZipperDefinition *definition = zipper->definition;
	const DaySpan *known = day_tally_find(spans, day);
	bool stays_in_day =
		!definition->instant || same_text(definition->day_column, definition->changed_at);
	Moment latest;

	if (known != NULL)
		return *known;
	latest = periods_first_moment(&zipper->periods,
								  day + 1 + (stays_in_day ? 0 : definition->days_ahead)) -
			 1;
	return (DaySpan){day, stays_in_day ? periods_first_moment(&zipper->periods, day) : MOMENT_FIRST,
					 latest, latest};
}
