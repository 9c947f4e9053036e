/*
 * Reads and writes the rows of a topic's daily sums.
 *
 * They are only ever found by day, so they need no index on the key: a job sorts
 * the days that it wants, and deletes by the places that it read with them.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_type.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/editor.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "topic/sums.h"
#include "topic/sums_table.h"
#include "topic/totals.h"

/* Each writer fills pages of its own, so that a day is later read without its neighbours. */
#define MOST_WRITERS 32

struct SumsWriter
{
	const TopicLayout *layout;
	Relation sums;
	MemoryContext memory;
	int *positions;
	bool *given;
	bool indexes_afterwards;
	RowWriter *writers[MOST_WRITERS];
};

KeySort *
stored_sums_begin(const TopicLayout *layout)
{
	TupleDesc columns = CreateTemplateTupleDesc(STORED_PLACE(layout) + 1);

	for (int i = 1; i <= layout->daily->natts; i++)
		TupleDescCopyEntry(columns, i, layout->daily, i);
	TupleDescInitEntry(columns, STORED_PLACE(layout) + 1, "place", TIDOID, -1, 0);
	return sort_by_key_and_day(layout, columns);
}

TopicRow *
stored_sums_copy(const TopicLayout *layout, TopicRow stored)
{
	int place = STORED_PLACE(layout);
	TopicRow *copy = palloc(sizeof(TopicRow) + (sizeof(Datum) + sizeof(bool)) * (place + 1));
	Datum *values = (Datum *) (copy + 1);

	*copy = (TopicRow){values, (bool *) (values + place + 1)};
	row_copy(*copy, stored, 0, place + 1);
	for (int i = 0; i < place; i++)
	{
		if (!stored.nulls[i] && !TupleDescAttr(layout->daily, i)->attbyval)
			keep_value(layout, *copy, stored, i);
	}
	if (!stored.nulls[place])
		values[place] = datumCopy(stored.values[place], false, sizeof(ItemPointerData));
	return copy;
}

static char *
bound_text(DateADT day)
{
	if (DATE_NOT_FINITE(day))
		return DATE_IS_NOBEGIN(day) ? "-infinity" : "infinity";
	return day_text(Max(day, FIRST_DAY));
}

static void
read_days(Relation sums, const char *query, List *ranges, KeySort *rows)
{
	StringInfoData sql;
	Caller caller;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s AND (false", query);
	foreach (cell, ranges)
	{
		DayRange *days = lfirst(cell);

		if (days->last >= FIRST_DAY)
			appendStringInfo(&sql,
							 " OR " SUMS_DAY_COLUMN " OPERATOR(pg_catalog.>=) '%s'"
							 " AND " SUMS_DAY_COLUMN " OPERATOR(pg_catalog.<=) '%s'",
							 bound_text(days->first), bound_text(days->last));
	}
	appendStringInfoChar(&sql, ')');
	caller = become_owner_of_sums(RelationGetRelid(sums));
	key_sort_put_query(rows, sql.data);
	become_caller(caller);
}

void
sums_read(const TopicLayout *layout, Relation sums, DayRange days, KeySort *rows)
{
	read_days(sums, layout_query(layout, layout->daily, layout->daily->natts, ", ctid", sums),
			  list_make1(&days), rows);
}

void
sums_read_amounts(const TopicLayout *layout, Relation sums, List *ranges, KeySort *rows)
{
	if (ranges != NIL)
		read_days(sums, layout_query(layout, layout->daily, DAILY_LATEST(layout, 0), "", sums),
				  ranges, rows);
}

SumsWriter *
sums_writer_begin(const TopicLayout *layout, Relation sums, int64 expected_rows)
{
	SumsWriter *writer = palloc(sizeof(SumsWriter));
	int columns = RelationGetNumberOfAttributes(sums);

	if (!table_is_plain(sums))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is no longer a plain table", RelationGetRelationName(sums)),
				errhint("Remove its triggers, rules and policies."));
	*writer = (SumsWriter){
		.layout = layout,
		.sums = sums,
		.memory = CurrentMemoryContext,
		.positions = layout_positions(layout->daily, sums),
		.given = palloc0(sizeof(bool) * columns),
		.indexes_afterwards = table_can_be_indexed_afterwards(sums, expected_rows),
	};
	for (int i = 0; i < layout->daily->natts; i++)
		writer->given[writer->positions[i]] = true;
	return writer;
}

void
sums_insert(SumsWriter *writer, TopicRow daily)
{
	RowWriter **rows = &writer->writers[(uint32) day_of(writer->layout, daily) % MOST_WRITERS];

	if (*rows == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(writer->memory);

		*rows = row_writer_begin(writer->sums, writer->given,
								 writer->indexes_afterwards ? writer->sums : NULL, 0);
		row_writer_trust_rows(*rows);
		MemoryContextSwitchTo(previous);
	}
	slot_set_columns(row_writer_slot(*rows), writer->positions, writer->layout->daily->natts,
					 daily.values, daily.nulls);
	row_writer_put(*rows);
}

void
sums_delete(SumsWriter *writer, TopicRow stored)
{
	simple_heap_delete(writer->sums,
					   (ItemPointer) DatumGetPointer(stored.values[STORED_PLACE(writer->layout)]));
}

void
sums_replace(SumsWriter *writer, TopicRow stored, TopicRow daily)
{
	TupleDesc columns = writer->layout->daily;

	Assert(day_of(writer->layout, stored) == day_of(writer->layout, daily));
	for (int i = DAILY_SUM(writer->layout, 0); i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (daily.nulls[i] != stored.nulls[i] ||
			(!daily.nulls[i] &&
			 !datum_image_eq(daily.values[i], stored.values[i], column->attbyval, column->attlen)))
		{
			sums_insert(writer, daily);
			sums_delete(writer, stored);
			return;
		}
	}
}

void
sums_writer_end(SumsWriter *writer)
{
	for (int i = 0; i < MOST_WRITERS; i++)
	{
		if (writer->writers[i] != NULL)
			row_writer_end(writer->writers[i]);
	}
	CommandCounterIncrement();
	if (writer->indexes_afterwards)
		reindex_table(RelationGetRelid(writer->sums), 0, &(ReindexParams){0});
}

static void
fold_key(SumsWriter *writer, KeySort *stored)
{
	const TopicLayout *layout = writer->layout;
	Totals totals = {.row = row_make(layout->totals->natts)};
	TopicRow base = row_make(layout->daily->natts);
	TopicRow *old_base = NULL;

	for (int i = 0; i < layout->keys; i++)
		keep_value(layout, totals.row, head_of(stored), i);
	totals_clear(layout, &totals);
	for (; sort_is_at_key(layout, stored, totals.row); key_sort_step(stored))
	{
		TopicRow *daily = stored_sums_copy(layout, head_of(stored));

		if (day_of(layout, *daily) == BASE_ROW_DAY)
		{
			old_base = daily;
			totals_from_base(layout, &totals, *daily);
			continue;
		}
		totals_add_day(layout, &totals, *daily, day_of(layout, *daily));
		sums_delete(writer, *daily);
	}
	totals_to_base(layout, &totals, base);
	if (old_base != NULL)
		sums_replace(writer, *old_base, base);
	else
		sums_insert(writer, base);
}

void
sums_fold(const TopicLayout *layout, Relation sums, DateADT through)
{
	KeySort *stored = stored_sums_begin(layout);
	SumsWriter *writer = sums_writer_begin(layout, sums, 0);
	MemoryContext key_memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse topic key", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous;

	sums_read(layout, sums, (DayRange){BASE_ROW_DAY, through}, stored);
	key_sort_finish(stored);
	previous = MemoryContextSwitchTo(key_memory);
	while (!stored->done)
	{
		fold_key(writer, stored);
		MemoryContextReset(key_memory);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(key_memory);
	key_sort_end(stored);
	sums_writer_end(writer);
}
