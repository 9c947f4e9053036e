/* Names and types the columns of a topic and of its daily sums. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "table/arguments.h"
#include "table/key_finder.h"
#include "table/relation.h"
#include "topic/layout.h"

/* A long name gives way to its suffix. */
static char *
suffixed(const char *name, const char *suffix)
{
	int room = NAMEDATALEN - 1 - strlen(suffix);

	return psprintf("%.*s%s", pg_mbcliplen(name, strlen(name), room), name, suffix);
}

static void
require_distinct(List *names)
{
	List *seen = NIL;
	ListCell *cell;

	foreach (cell, names)
	{
		if (names_contain(seen, lfirst(cell)))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("the topic would have two columns named \"%s\"", (char *) lfirst(cell)),
					errhint("Leave one out, or rename it in a view of the source."));
		seen = lappend(seen, lfirst(cell));
	}
}

/* The names of a row of totals, in order. */
List *
topic_column_names(const Topic *topic)
{
	static const char *const suffixes[FIELD_WINDOWS] = {"_first_day", "_last_day", "_days",
														"_total"};
	List *names = list_concat_copy(topic->key, topic->latest);
	int count = list_length(names) +
				list_length(topic->measures) * (FIELD_WINDOWS + 2 * list_length(topic->windows));
	ListCell *measure;
	ListCell *window;

	if (count > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("the topic would have %d columns, and a table can have at most %d", count,
					   MaxHeapAttributeNumber),
				errhint("Split the measures among several topics, or use fewer windows."));
	foreach (measure, topic->measures)
	{
		for (int field = 0; field < FIELD_WINDOWS; field++)
			names = lappend(names, suffixed(lfirst(measure), suffixes[field]));
		foreach (window, topic->windows)
		{
			int days = lfirst_int(window);

			names = lappend(names, suffixed(lfirst(measure), psprintf("_last_%dd", days)));
			names = lappend(names, suffixed(lfirst(measure), psprintf("_days_last_%dd", days)));
		}
	}
	require_distinct(names);
	return names;
}

static void
set_column(TupleDesc columns, int i, const char *name, Oid type)
{
	TupleDescInitEntry(columns, i + 1, name, type, -1, 0);
}

/* Without its domain, which might refuse the NULL of a value not yet known. */
static void
copy_column(TupleDesc columns, int i, const char *name, Form_pg_attribute model)
{
	int32 typmod = model->atttypmod;
	Oid type = getBaseTypeAndTypmod(model->atttypid, &typmod);

	TupleDescInitEntry(columns, i + 1, name, type, typmod, 0);
	TupleDescInitEntryCollation(columns, i + 1, model->attcollation);
}

static void
type_measure(TopicLayout *layout, int measure, Relation source, Form_pg_attribute total)
{
	Form_pg_attribute column = column_require(source, list_nth(layout->topic->measures, measure));
	int32 typmod = column->atttypmod;
	Oid type = getBaseTypeAndTypmod(column->atttypid, &typmod);
	bool is_integer = type == INT2OID || type == INT4OID || type == INT8OID;

	if (!is_integer && type != NUMERICOID && type != FLOAT4OID && type != FLOAT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("measure \"%s\" of \"%s\" has type %s, which is not a number",
					   NameStr(column->attname), RelationGetRelationName(source),
					   format_type_be(column->atttypid)),
				errhint("Cast it to an integer or numeric in a view, or list it in \"latest\"."));
	layout->is_numeric[measure] = !is_integer || (total != NULL && total->atttypid == NUMERICOID);

	/* With the source's scale, an empty window reads the same however it came to be empty. */
	layout->zero[measure] = Int64GetDatum(0);
	if (layout->is_numeric[measure])
		layout->zero[measure] = DirectFunctionCall2(numeric, NumericGetDatum(int64_to_numeric(0)),
													Int32GetDatum(typmod));
}

static void
describe_totals(TopicLayout *layout, Relation source, Relation target)
{
	List *names = topic_column_names(layout->topic);
	TupleDesc totals = CreateTemplateTupleDesc(list_length(names));

	for (int i = 0; i < TOTALS_MEASURE(layout, 0); i++)
	{
		const char *name = list_nth(names, i);
		Form_pg_attribute given = column_require(source, name);
		Form_pg_attribute stored = target ? column_find(target, name) : NULL;
		Oid type = (stored ? stored : given)->atttypid;

		if (i < layout->keys && !OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("key column \"%s\" has type %s, which has no order", name,
						   format_type_be(type)),
					errhint("Cast it to a type that a primary key can hold, in a view."));
		copy_column(totals, i, name, stored ? stored : given);
	}
	for (int measure = 0; measure < layout->measures; measure++)
	{
		int first = TOTALS_MEASURE(layout, measure);

		type_measure(layout, measure, source,
					 target ? column_find(target, list_nth(names, first + FIELD_TOTAL)) : NULL);
		for (int i = first; i < TOTALS_MEASURE(layout, measure + 1); i++)
		{
			int field = i - first;
			Oid type = INT4OID;

			if (field <= FIELD_LAST_DAY)
				type = DATEOID;
			else if (field == FIELD_TOTAL || (field >= FIELD_WINDOWS && field % 2 == 0))
				type = layout->is_numeric[measure] ? NUMERICOID : INT8OID;
			set_column(totals, i, list_nth(names, i), type);
		}
	}
	layout->totals = totals;
}

static void
describe_daily(TopicLayout *layout)
{
	TupleDesc totals = layout->totals;
	TupleDesc daily = CreateTemplateTupleDesc(DAILY_COLUMNS(layout));

	for (int i = 0; i < layout->keys; i++)
		copy_column(daily, i, column_name_at(totals, i), TupleDescAttr(totals, i));
	set_column(daily, DAILY_DAY(layout), SUMS_DAY_COLUMN, DATEOID);
	set_column(daily, DAILY_HAD_ROW(layout), "warehouse_had_row", BOOLOID);
	for (int i = 0; i < layout->measures; i++)
	{
		int first = TOTALS_MEASURE(layout, i);

		copy_column(daily, DAILY_SUM(layout, i), column_name_at(totals, first + FIELD_TOTAL),
					TupleDescAttr(totals, first + FIELD_TOTAL));
		set_column(daily, DAILY_PRIOR_DAY(layout, i),
				   column_name_at(totals, first + FIELD_LAST_DAY), DATEOID);
		set_column(daily, DAILY_FIRST_DAY(layout, i),
				   column_name_at(totals, first + FIELD_FIRST_DAY), DATEOID);
		set_column(daily, DAILY_DAYS(layout, i), column_name_at(totals, first + FIELD_DAYS),
				   INT4OID);
	}
	for (int i = 0; i < layout->latest; i++)
	{
		Form_pg_attribute column = TupleDescAttr(totals, TOTALS_LATEST(layout, i));

		copy_column(daily, DAILY_LATEST(layout, i), NameStr(column->attname), column);
		copy_column(daily, DAILY_PRIOR_LATEST(layout, i),
					suffixed(NameStr(column->attname), " (prior)"), column);
	}
	require_distinct(names_of_columns(daily));
	layout->daily = daily;
}

TopicRow
row_make(int count)
{
	return (TopicRow){palloc0(sizeof(Datum) * count), palloc0(sizeof(bool) * count)};
}

static TopicRow
blank_totals(const TopicLayout *layout)
{
	TopicRow blank = row_make(layout->totals->natts);

	memset(blank.nulls, true, TOTALS_MEASURE(layout, 0));
	for (int measure = 0; measure < layout->measures; measure++)
	{
		int first = TOTALS_MEASURE(layout, measure);

		blank.nulls[first + FIELD_FIRST_DAY] = blank.nulls[first + FIELD_LAST_DAY] = true;
		blank.values[first + FIELD_TOTAL] = layout->zero[measure];
		for (int i = 0; i < layout->windows; i++)
			blank.values[first + FIELD_WINDOWS + 2 * i] = layout->zero[measure];
	}
	return blank;
}

TopicLayout *
layout_make(const Topic *topic, Relation source, Relation target)
{
	TopicLayout *layout = palloc(sizeof(TopicLayout));

	*layout = (TopicLayout){
		.topic = topic,
		.keys = list_length(topic->key),
		.measures = list_length(topic->measures),
		.windows = list_length(topic->windows),
		.latest = list_length(topic->latest),
		.is_numeric = palloc(sizeof(bool) * list_length(topic->measures)),
		.zero = palloc(sizeof(Datum) * list_length(topic->measures)),
	};
	describe_totals(layout, source, target);
	describe_daily(layout);
	layout->blank = blank_totals(layout);
	layout->orders = column_orders(layout->totals, TOTALS_MEASURE(layout, 0));
	return layout;
}

/* Where the table has each of the columns, counting from 0.  Their types must be the same. */
int *
layout_positions(TupleDesc columns, Relation table)
{
	int *positions = palloc(sizeof(int) * columns->natts);

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute wanted = TupleDescAttr(columns, i);
		Form_pg_attribute column = column_find(table, NameStr(wanted->attname));

		if (column == NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of \"%s\" does not exist", NameStr(wanted->attname),
						   RelationGetRelationName(table)),
					errhint("Rename it back, or call topic_define again to add it."));
		if (column->atttypid != wanted->atttypid || column->atttypmod != wanted->atttypmod)
			ereport(
				ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" has type %s, but the topic needs %s",
					   NameStr(wanted->attname), RelationGetRelationName(table),
					   format_type_with_typemod(column->atttypid, column->atttypmod),
					   format_type_with_typemod(wanted->atttypid, wanted->atttypmod)),
				errhint("Change its type, or call topic_define again if the source has changed."));
		if (column->attgenerated)
			ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
					errmsg("column \"%s\" of \"%s\" is generated, but the topic must write it",
						   NameStr(wanted->attname), RelationGetRelationName(table)));
		positions[i] = column->attnum - 1;
	}
	return positions;
}

char *
layout_query(const TopicLayout *layout, TupleDesc columns, int count, const char *more,
			 Relation table)
{
	return psprintf("SELECT %s%s FROM %s WHERE ROW(%s) IS NOT NULL",
					names_to_sql(list_truncate(names_of_columns(columns), count), ""), more,
					relation_sql_name(RelationGetRelid(table)),
					names_to_sql(layout->topic->key, ""));
}
