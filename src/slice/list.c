/* warehouse_catalog.slices(), which shows a survey in SQL. */
#include "postgres.h"

#include "access/relation.h"
#include "funcapi.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "slice/slice.h"
#include "table/arguments.h"
#include "table/relation.h"
#include "table/snapshot.h"

PG_FUNCTION_INFO_V1(warehouse_slices);
Datum
warehouse_slices(PG_FUNCTION_ARGS)
{
	Relation table = source_require(DatumGetObjectId(argument_require(fcinfo, 0, "source")));
	Slicing slicing = {
		.table = RelationGetRelid(table),
		.day_column = argument_text(fcinfo, 1),
		.zone = session_timezone,
		.columns = PG_ARGISNULL(2) ? names_of_columns(RelationGetDescr(table))
								   : argument_names(fcinfo, 2, "columns"),
	};
	DayRange days = {argument_day(fcinfo, 3, "first_day", DATEVAL_NOBEGIN),
					 argument_day(fcinfo, 4, "last_day", DATEVAL_NOEND)};
	ListCell *cell;

	relation_close(table, NoLock);
	InitMaterializedSRF(fcinfo, 0);
	snapshot_push_fresh();
	foreach (cell, slices_survey(&slicing, days, true))
	{
		Slice *slice = lfirst(cell);
		Datum values[] = {DateADTGetDatum(slice->day), Int64GetDatum(slice->rows),
						  PointerGetDatum(&slice->fingerprint)};
		bool nulls[lengthof(values)] = {slice->day == NO_DAY_SLICE};

		result_put_row(fcinfo, values, nulls);
	}
	PopActiveSnapshot();
	return (Datum) 0;
}
