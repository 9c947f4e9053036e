/* Reads days of a topic's source: tallies them, and converts their rows for sorting. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/rel.h"

#include "table/day_reader.h"
#include "table/day_tally.h"
#include "topic/source.h"

typedef struct TopicReader
{
	const TopicLayout *layout;
	DayColumn *day_column;
	bool absolute; /* its times may name instants */
	KeySort *rows;
	DayReader *days;
	int *all_columns;
	TopicRow row;

	MemoryContext memory;
	List *tallies;
	DayTally *tally; /* of the row before */
} TopicReader;

TupleDesc
source_row_columns(const TopicLayout *layout)
{
	TupleDesc columns = CreateTemplateTupleDesc(SOURCE_TIME(layout) + (layout->latest > 0));

	for (int i = 1; i <= SOURCE_TIME(layout); i++)
		TupleDescCopyEntry(columns, i, layout->daily, i);
	if (layout->latest > 0)
		TupleDescInitEntry(columns, SOURCE_TIME(layout) + 1, "time", INT8OID, -1, 0);
	return columns;
}

static void
check_row(const TopicReader *reader, DateADT day)
{
	const TopicLayout *layout = reader->layout;

	for (int i = 0; i < layout->keys; i++)
	{
		if (reader->row.nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("key column \"%s\" of \"%s\" is NULL in a row of %s",
						   column_name_at(layout->daily, i), reader->day_column->table,
						   day_text(day)),
					errhint("Correct the row, or leave it out with a view."));
	}

	/* Such a value could never be subtracted again. */
	for (int i = 0; i < layout->measures; i++)
	{
		Numeric value;

		if (!layout->is_numeric[i] || reader->row.nulls[DAILY_SUM(layout, i)])
			continue;
		value = DatumGetNumeric(reader->row.values[DAILY_SUM(layout, i)]);
		if (numeric_is_nan(value) || numeric_is_inf(value))
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("measure \"%s\" of \"%s\" is not a finite number in a row of %s",
						   (char *) list_nth(layout->topic->measures, i), reader->day_column->table,
						   day_text(day)),
					errhint("Correct the row, or leave it out with a view."));
	}
}

static void
sort_row(TopicReader *reader, TupleTableSlot *slot, DateADT day)
{
	const TopicLayout *layout = reader->layout;
	TopicRow row = reader->row;

	row_copy(row, (TopicRow){slot->tts_values, slot->tts_isnull}, 0, SOURCE_TIME(layout));
	if (layout->latest > 0)
		row.values[SOURCE_TIME(layout)] = Int64GetDatum(day_column_read_time(
			reader->day_column, row.values[DAILY_DAY(layout)], false, reader->absolute));
	row.values[DAILY_DAY(layout)] = DateADTGetDatum(day);
	check_row(reader, day);
	key_sort_put_values(reader->rows, row.values, row.nulls,
						SOURCE_TIME(layout) + (layout->latest > 0));
}

static void
read_row(void *state, TupleTableSlot *slot, DateADT day)
{
	TopicReader *reader = state;

	if (reader->tally == NULL || reader->tally->day != day)
	{
		MemoryContext previous = MemoryContextSwitchTo(reader->memory);

		reader->tally = day_tally_enter(&reader->tallies, day, sizeof(DayTally));
		MemoryContextSwitchTo(previous);
	}
	reader->tally->rows++;
	if (reader->rows != NULL)
		sort_row(reader, slot, day);
	else
		fingerprint_add(&reader->tally->fingerprint,
						fingerprint_row(slot, reader->all_columns, SOURCE_TIME(reader->layout)));
}

List *
source_read(const TopicLayout *layout, Relation source, DayColumn *day_column, List *ranges,
			KeySort *rows)
{
	const Topic *topic = layout->topic;
	int count = SOURCE_TIME(layout);
	Form_pg_attribute *cast_to = palloc(sizeof(Form_pg_attribute) * count);
	Relation target = RelationIdGetRelation(topic->target);
	TopicReader reader = {
		.layout = layout,
		.day_column = day_column,
		.absolute = day_column->type == DAY_TYPE_TIMESTAMPTZ || day_column->type == DAY_TYPE_TEXT,
		.rows = rows,
		.all_columns = palloc(sizeof(int) * count),
		.row = row_make(count + 1),
		.memory = CurrentMemoryContext,
	};

	for (int i = 0; i < count; i++)
	{
		reader.all_columns[i] = i;
		cast_to[i] =
			rows != NULL && i != DAILY_DAY(layout) ? TupleDescAttr(layout->daily, i) : NULL;
	}
	reader.days = day_reader_make(source, topic_source_columns(topic), target, cast_to, day_column,
								  DAILY_DAY(layout));
	RelationClose(target);
	day_reader_scan(reader.days, ranges, read_row, &reader);
	return reader.tallies;
}
