/*
 * SQL conditions on day columns.  They compare the bare column with constants,
 * so that they prune partitions, use indexes and reach foreign servers.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "table/day_filter.h"
#include "table/session.h"

static const char *const separators[] = {"-", "/", ""};

/* The least value of a day, as an SQL constant that no setting can change. */
char *
day_column_literal(const DayColumn *column, DateADT day)
{
	switch (column->type)
	{
		case DAY_TYPE_TIMESTAMPTZ:
			return psprintf("'%s +00'",
							time_format(day_first_instant(day, column->zone), DAY_FORMAT_ISO));
		case DAY_TYPE_INT4:
		case DAY_TYPE_INT8:
			return psprintf("'%d'", day_to_id(day));
		case DAY_TYPE_TEXT:
			return quote_literal_cstr(day_format(day, column->format));
		default:
			return quote_literal_cstr(day_text(day));
	}
}

static void
append_interval(StringInfo sql, const char *name, const char *from, const char *below,
				const char *to)
{
	appendStringInfo(sql, "%s(%s OPERATOR(pg_catalog.>=) %s AND %s OPERATOR(pg_catalog.%s) %s)",
					 sql->len > 0 ? " OR " : "", name, from, name, below, to);
}

/*
 * Text sorts by day only within one format and one year, and a column may mix
 * formats.  The upper bound need not be a day: "2024-09-31" keeps it in the year.
 */
static void
append_text_days(StringInfo sql, const char *name, int32 first, int32 last)
{
	for (int i = 0; i < lengthof(separators); i++)
	{
		const char *s = separators[i];

		append_interval(
			sql, name,
			psprintf("'%04d%s%02d%s%02d'", first / 10000, s, first / 100 % 100, s, first % 100),
			"<",
			psprintf("'%04d%s%02d%s%02d'", last / 10000, s, last / 100 % 100, s, last % 100 + 1));
	}
}

static void
append_text_range(StringInfo sql, const char *name, DateADT first_day, DateADT last_day)
{
	int32 first = day_to_id(first_day);
	int32 last = day_to_id(last_day);
	int first_year = first / 10000;
	int last_year = last / 10000;

	if (first_year < last_year)
	{
		append_text_days(sql, name, first, first_year * 10000 + 1231);
		first = last_year * 10000 + 101;
	}
	if (first_year + 1 < last_year)
		append_interval(sql, name, psprintf("'%04d'", first_year + 1), "<",
						psprintf("'%04d'", last_year));
	append_text_days(sql, name, first, last);
}

/*
 * Passes every row of the given DayRanges.  On a text column it may pass a few
 * more, so the caller reads each row's day.
 */
char *
day_column_prefilter(const DayColumn *column, List *ranges)
{
	const char *name = quote_identifier(column->name);
	bool has_time = column->type == DAY_TYPE_TIMESTAMP || column->type == DAY_TYPE_TIMESTAMPTZ;
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, ranges)
	{
		DateADT first = Max(((DayRange *) lfirst(cell))->first, FIRST_DAY);
		DateADT last = Min(((DayRange *) lfirst(cell))->last, LAST_DAY);

		if (first > last)
			continue;
		if (column->type == DAY_TYPE_TEXT)
			append_text_range(&sql, name, first, last);
		else
			append_interval(&sql, name, day_column_literal(column, first), has_time ? "<" : "<=",
							day_column_literal(column, has_time ? last + 1 : last));
	}
	return sql.len > 0 ? psprintf("(%s)", sql.data) : "false";
}

/* Passes exactly the rows of the days from first through last. */
char *
day_column_filter(const DayColumn *column, DateADT first, DateADT last)
{
	char *prefilter = day_column_prefilter(column, list_make1(day_range(first, last)));
	StringInfoData exact;

	if (column->type != DAY_TYPE_TEXT)
		return prefilter;

	/* The CASE keeps to_day() away from unreadable rows of other days. */
	initStringInfo(&exact);
	append_interval(&exact,
					psprintf("%s.to_day(%s::pg_catalog.text)", extension_schema(),
							 quote_identifier(column->name)),
					quote_literal_cstr(day_text(first)), "<=", quote_literal_cstr(day_text(last)));
	return psprintf("(%s AND CASE WHEN %s THEN %s END)", prefilter, prefilter, exact.data);
}

/* to_char() is not immutable, so it would prune no partition while a query is planned. */
static char *
day_id_as_text(const char *id, const char *separator)
{
	return psprintf(
		"overlay(overlay((%s)::text placing '%s' from 7 for 0) placing '%s' from 5 for 0)", id,
		separator, separator);
}

/* Passes the rows of the day $1.  It is for users to read too, so its operators are bare. */
char *
day_column_parameter_filter(const DayColumn *column)
{
	const char *name = quote_identifier(column->name);
	char *id = psprintf("%s.day_id($1)", extension_schema());
	StringInfoData sql;

	if (column->type == DAY_TYPE_DATE)
		return psprintf("%s = $1", name);
	if (column->type == DAY_TYPE_INT4 || column->type == DAY_TYPE_INT8)
		return psprintf("%s = %s", name, id);
	if (column->type != DAY_TYPE_TEXT)
		return psprintf("%s >= $1 AND %s < $1 + 1", name, name);
	initStringInfo(&sql);
	for (int i = 0; i < lengthof(separators); i++)
		appendStringInfo(&sql, "%s%s >= %s AND %s < %s", i > 0 ? " OR " : "", name,
						 day_id_as_text(id, separators[i]), name,
						 day_id_as_text(psprintf("%s + 1", id), separators[i]));
	return psprintf("(%s)", sql.data);
}
