/* Rows of totals or of daily sums in memory, and streams of them in order of key and day. */
#ifndef WAREHOUSE_TOPIC_ROW_H
#define WAREHOUSE_TOPIC_ROW_H

#include "miscadmin.h"
#include "utils/datum.h"

#include "table/key_finder.h"
#include "topic/layout.h"

/* A merge has this many sorts at once, and they share its memory. */
#define TOPIC_SORTS 2

static inline void
row_copy(TopicRow to, TopicRow from, int first, int end)
{
	memcpy(to.values + first, from.values + first, sizeof(Datum) * (end - first));
	memcpy(to.nulls + first, from.nulls + first, sizeof(bool) * (end - first));
}

static inline DateADT
day_of(const TopicLayout *layout, TopicRow daily)
{
	return DatumGetDateADT(daily.values[DAILY_DAY(layout)]);
}

/* Copies a column of daily sums into the current memory context. */
static inline void
keep_value(const TopicLayout *layout, TopicRow to, TopicRow from, int i)
{
	Form_pg_attribute column = TupleDescAttr(layout->daily, i);

	to.nulls[i] = from.nulls[i];
	to.values[i] = from.nulls[i] || column->attbyval
					   ? from.values[i]
					   : datumCopy(from.values[i], false, column->attlen);
}

static inline int
compare_keys(const TopicLayout *layout, TopicRow a, TopicRow b)
{
	return keys_compare(layout->orders, layout->keys, a.values, b.values);
}

static inline KeySort *
sort_by_key_and_day(const TopicLayout *layout, TupleDesc columns)
{
	return key_sort_begin(columns, layout->keys + 1, NULL, NULL,
						  maintenance_work_mem / TOPIC_SORTS);
}

/* Its values change with each step. */
static inline TopicRow
head_of(const KeySort *rows)
{
	return (TopicRow){rows->row->tts_values, rows->row->tts_isnull};
}

static inline bool
sort_is_at_key(const TopicLayout *layout, const KeySort *rows, TopicRow key)
{
	return !rows->done && compare_keys(layout, head_of(rows), key) == 0;
}

#endif
