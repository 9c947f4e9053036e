/*
 * Reads days of a source through an ordinary query, so that views, partitions,
 * foreign tables and rights all work as they do elsewhere.  The query's condition
 * may pass rows of other days, so each row's day is tested again here.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "table/arguments.h"
#include "table/day_reader.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

typedef struct DayScan
{
	DayReader *reader;
	List *ranges;
	DayCallback callback;
	void *state;
	MemoryContext row_memory;
	DateADT wanted_day; /* one in the ranges: that of the last row passed on */
} DayScan;

DayReader *
day_reader_make(Relation source, List *names, Relation target, const Form_pg_attribute *cast_to,
				DayColumn *day_column, int day_position)
{
	DayReader *reader = palloc(sizeof(DayReader));

	*reader = (DayReader){
		.query = psprintf("SELECT %s FROM %s", names_to_sql(names, ""),
						  relation_sql_name(RelationGetRelid(source))),
		.casts = row_casts_make(columns_named(source, names), target, cast_to),
		.day_column = day_column,
		.day_position = day_position,
	};
	return reader;
}

static void
read_row(void *state, TupleTableSlot *row)
{
	DayScan *scan = state;
	DayReader *reader = scan->reader;
	MemoryContext previous = MemoryContextSwitchTo(scan->row_memory);
	int position = reader->day_position;
	DateADT day = scan->wanted_day;

	slot_getallattrs(row);
	prefetch_following_rows(row);
	if (position != NO_POSITION)
		day = day_column_read(reader->day_column, row->tts_values[position],
							  row->tts_isnull[position]);
	if (day == scan->wanted_day || day_ranges_contain(scan->ranges, day))
	{
		scan->wanted_day = day;
		reader->uncast = row;
		scan->callback(scan->state, reader->casts->row ? row_cast(reader->casts, row) : row, day);
	}
	MemoryContextSwitchTo(previous);
	if (!scan->row_memory->isReset)
		MemoryContextReset(scan->row_memory);
}

static char *
query_for(const DayReader *reader, List *ranges)
{
	if (reader->day_position == NO_POSITION)
		return reader->query;
	return psprintf("%s WHERE %s", reader->query, day_ranges_condition(reader->day_column, ranges));
}

void
day_reader_scan(DayReader *reader, List *ranges, DayCallback callback, void *state)
{
	DayScan scan = {reader, ranges, callback, state};

	if (ranges == NIL)
		return;
	scan.wanted_day = ((DayRange *) llast(ranges))->last;
	scan.row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse source row", ALLOCSET_DEFAULT_SIZES);
	query_stream(&(QueryStream){
		.sql = query_for(reader, ranges),
		.parallel = reader->casts->parallel_safe,
		.refuse_row_security = true,
		.refuse_reloads = true,
		.row = read_row,
		.state = &scan,
	});
	MemoryContextDelete(scan.row_memory);
}

Cost
day_reader_cost(const DayReader *reader, List *ranges)
{
	return query_plan(query_for(reader, ranges), NULL)->planTree->total_cost;
}
