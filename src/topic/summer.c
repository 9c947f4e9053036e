/* Sums a source's sorted rows for each key and day, and picks the day's latest values. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "topic/source.h"
#include "topic/summer.h"

Summer *
summer_begin(const TopicLayout *layout)
{
	Summer *summer = palloc(sizeof(Summer));

	*summer = (Summer){
		.layout = layout,
		.rows = sort_by_key_and_day(layout, source_row_columns(layout)),
		.daily = row_make(STORED_PLACE(layout) + 1),
		.latest_times = palloc(sizeof(int64) * layout->latest),
	};
	memset(summer->daily.nulls, true, STORED_PLACE(layout) + 1);
	summer->daily.nulls[DAILY_DAY(layout)] = false;
	return summer;
}

/* Settles a tie in time, so that the result never depends on the order of the rows. */
static bool
is_greater(const TopicLayout *layout, int latest, Datum a, Datum b)
{
	int i = TOTALS_LATEST(layout, latest);
	Form_pg_attribute column = TupleDescAttr(layout->totals, i);
	int order = 0;
	Oid output;
	bool is_varlena;

	if (datum_image_eq(a, b, column->attbyval, column->attlen))
		return false;
	if (layout->orders[i].comparator != NULL)
		order = ApplySortComparator(a, false, b, false, &layout->orders[i]);
	if (order != 0)
		return order > 0;
	getTypeOutputInfo(column->atttypid, &output, &is_varlena);
	return strcmp(OidOutputFunctionCall(output, a), OidOutputFunctionCall(output, b)) > 0;
}

static void
note_latest(Summer *summer, TopicRow row)
{
	const TopicLayout *layout = summer->layout;

	for (int i = 0; i < layout->latest; i++)
	{
		int column = DAILY_LATEST(layout, i);
		int64 time = DatumGetInt64(row.values[SOURCE_TIME(layout)]);

		if (row.nulls[column])
			continue;
		if (summer->daily.nulls[column] || time > summer->latest_times[i] ||
			(time == summer->latest_times[i] &&
			 is_greater(layout, i, row.values[column], summer->daily.values[column])))
		{
			keep_value(layout, summer->daily, row, column);
			summer->latest_times[i] = time;
		}
	}
}

static void
add_measures(Summer *summer, TopicRow row)
{
	const TopicLayout *layout = summer->layout;
	TopicRow daily = summer->daily;

	for (int i = 0; i < layout->measures; i++)
	{
		int column = DAILY_SUM(layout, i);

		if (daily.nulls[column])
			keep_value(layout, daily, row, column);
		else if (!row.nulls[column])
			daily.values[column] = sum_add(layout, i, daily.values[column], row.values[column]);
	}
}

/* A key may have any number of rows a day, so what summing them allocates is freed now and then. */
#define ROWS_PER_SWEEP 1024

TopicRow
summer_next(Summer *summer, TopicRow key)
{
	const TopicLayout *layout = summer->layout;
	TopicRow daily = summer->daily;
	TopicRow head = head_of(summer->rows);
	DateADT day = day_of(layout, head);
	MemoryContext key_memory = CurrentMemoryContext;
	int64 rows = 0;

	row_copy(daily, key, 0, layout->keys);
	memset(&daily.nulls[DAILY_SUM(layout, 0)], true, layout->measures + layout->latest);
	daily.values[DAILY_DAY(layout)] = DateADTGetDatum(day);
	do
	{
		if (++rows % ROWS_PER_SWEEP == 0)
		{
			MemoryContext used = MemoryContextSwitchTo(
				AllocSetContextCreate(key_memory, "warehouse topic day", ALLOCSET_SMALL_SIZES));

			for (int i = DAILY_SUM(layout, 0); i < DAILY_HAD_ROW(layout); i++)
				keep_value(layout, daily, daily, i);
			if (used != key_memory)
				MemoryContextDelete(used);
		}
		add_measures(summer, head);
		note_latest(summer, head);
		key_sort_step(summer->rows);
	} while (sort_is_at_key(layout, summer->rows, key) && day_of(layout, head) == day);
	MemoryContextSwitchTo(key_memory);
	return daily;
}
