/*
 * Finds the tables whose rows the day picks in a way that the solver cannot work
 * out, so that they are not taken for lookups.  A test picks a column if it sets it
 *
 *   against a value that is computed from $1 alone, as in "week = week_of($1)"; or
 *   against anything else that follows the day, if the test is about times, as in
 *   "f.date_key = d.date_key" where d is picked itself.
 *
 * The second has the same form as a fact's join to a dimension, so only what it is
 * about can tell them apart.  A test is about times if an operand has the type of
 * one, if a column is named like one, or if the picked table is a calendar.
 *
 * Nothing says how far back such a pick goes.  Forwards, it goes as far as the pick
 * that it follows from, and then through the period that its test may stand for.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_index.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "reading/reading.h"
#include "reading/walk.h"
#include "table/relation.h"

/* A fiscal year of 53 weeks. */
#define LONGEST_PERIOD 371

#define COLUMN_NAME "(^|[^a-z])(%s)(id|key|num|number|start|end)?($|[^a-z])"
#define CHANGING_NAME "updat|modif|chang|last|sync|load"
#define CALENDAR_NAME "calendar|^(d|dim)?_?(cal|date|day|time)s?_?(dim|dimension|spine)?$"

/* What a column's name says that it holds. */
typedef struct TimeName
{
	const char *words;
	int days; /* the most that the period can have, also in a fiscal year */
} TimeName;

/* The first that fits is taken, so "year_month" is a month and "week_start_date" a week. */
static const TimeName time_names[] = {{"(iso|year)?week|wk", 7},
									  {"(year)?month|period|ym|yyyymm", 35},
									  {"quarter|qtr", 98},
									  {"(iso)?year", LONGEST_PERIOD},
									  {"date|day|dt|ds|ymd|yyyymmdd|.*datekey", 1},
									  {"time|timestamp|ts|epoch|at|seconds|millis", 0}};

/* A column in a test. */
typedef struct TestedColumn
{
	Variable *variable;
	TableUse *use;
	int operand;
	const TimeName *name; /* NULL if it is not named like a time */
} TestedColumn;

typedef struct TestedColumns
{
	const Test *test;
	List *columns;
	bool is_about_times;
	bool uses_day;
	bool has_closed_day; /* an operand is computed from $1 alone */
	int period_days;	 /* the longest that a column is named for */
} TestedColumns;

static bool
matches(char *name, const char *pattern)
{
	return name != NULL &&
		   RE_compile_and_execute(cstring_to_text(pattern), name, (int) strlen(name),
								  REG_ADVANCED | REG_ICASE, C_COLLATION_OID, 0, NULL);
}

static const TimeName *
time_name_of(Oid table, AttrNumber attnum)
{
	char *name = get_attname(table, attnum, true);

	for (int i = 0; i < lengthof(time_names); i++)
	{
		if (matches(name, psprintf(COLUMN_NAME, time_names[i].words)))
			return &time_names[i];
	}
	return NULL;
}

/* The first of a time type, or else the first integer or text that is named like a time. */
char *
column_of_age(Oid table)
{
	char *named = NULL;
	ListCell *cell;

	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return NULL;
	foreach (cell, relation_column_names(table))
	{
		AttrNumber attnum = get_attnum(table, lfirst(cell));
		DayType type = day_type_of(get_atttype(table, attnum));

		if (type == DAY_TYPE_NONE || matches(lfirst(cell), CHANGING_NAME))
			continue;
		if (day_type_is_time(type))
			return lfirst(cell);
		if (named == NULL && time_name_of(table, attnum) != NULL)
			named = lfirst(cell);
	}
	return named;
}

static TestedColumns *
tested_columns(const Test *test, TableUse **use_by_origin)
{
	TestedColumns *tested = palloc0(sizeof(TestedColumns));
	ListCell *operand, *cell;

	tested->test = test;
	foreach (operand, test->operands)
	{
		const Known *value = lfirst(operand);

		tested->is_about_times |= day_type_is_time(day_type_of(value->type));
		tested->uses_day |= value->uses_day;
		tested->has_closed_day |= value->uses_day && value->closed != NULL;
		foreach (cell, value->variables)
		{
			Variable *variable = lfirst(cell);
			TableUse *use = use_by_origin[variable->origin];
			TestedColumn *column = palloc(sizeof(TestedColumn));

			if (use == NULL)
				continue;
			*column = (TestedColumn){variable, use, foreach_current_index(operand),
									 time_name_of(use->table, variable->attnum)};
			tested->columns = lappend(tested->columns, column);
			if (column->name == NULL)
				continue;

			/* What is made of a time need not be one: an age or an hour leads to a dimension. */
			tested->is_about_times |= !day_type_is_time(variable->type);
			tested->period_days = Max(tested->period_days, column->name->days);
		}
	}
	return tested;
}

static bool
is_unique(const TableUse *use, const Variable *column)
{
	Relation table = relation_open(use->table, AccessShareLock);
	bool found = false;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_index index = tuple != NULL ? (Form_pg_index) GETSTRUCT(tuple) : NULL;

		found |= index != NULL && index->indisunique && index->indnkeyatts == 1 &&
				 index->indkey.values[0] == column->attnum;
	}
	relation_close(table, NoLock);
	return found;
}

/* Whether it is named like one, or has one row a day.  Any of its columns may then stand for days.
 */
static bool
is_calendar(const TableUse *use)
{
	ListCell *cell;

	foreach (cell, use->variables)
	{
		const Variable *column = lfirst(cell);

		if (column->type != DAY_TYPE_TIMESTAMP && column->type != DAY_TYPE_TIMESTAMPTZ &&
			times_name_day(column->possible.times) && is_unique(use, column))
			return true;
	}
	return matches(get_rel_name(use->table), CALENDAR_NAME);
}

/* A column of another table that is picked, or NULL.  A view's column is not other than its own. */
static const TestedColumn *
picked_partner(const TestedColumns *tested, const TestedColumn *column)
{
	ListCell *cell;

	foreach (cell, tested->columns)
	{
		const TestedColumn *other = lfirst(cell);

		if (other->use != column->use && other->use->reach != NULL &&
			(other->operand != column->operand || !(other->use->is_view || column->use->is_view)))
			return other;
	}
	return NULL;
}

/* Whether the table is joined to a picked one by a key, as in "c.id = o.customer_id". */
static bool
is_dimension(const TableUse *use, List *all_tested)
{
	ListCell *each, *cell;

	foreach (each, all_tested)
	{
		const TestedColumns *tested = lfirst(each);

		foreach (cell, tested->columns)
		{
			if (((TestedColumn *) lfirst(cell))->use == use && tested->test->order == TIME_EQUAL &&
				!tested->test->is_call && !tested->is_about_times &&
				picked_partner(tested, lfirst(cell)) != NULL)
				return true;
		}
	}
	return false;
}

/* The reach of what picks the column in this test, or NULL if nothing does. */
static const TimeSet *
picking_reach(const TestedColumns *tested, const TestedColumn *column, List *all_tested)
{
	const TestedColumn *partner = picked_partner(tested, column);

	if (tested->test->is_call && column->operand > 0)
		return NULL;
	if (tested->has_closed_day && (partner == NULL || tested->test->is_call))
		return times_of_day();
	if (tested->test->order != TIME_EQUAL &&
		(partner == NULL || partner->use->table != column->use->table) &&
		is_dimension(column->use, all_tested))
		return NULL;
	if (tested->is_about_times || day_type_is_time(column->variable->type))
		return partner != NULL ? partner->use->reach : tested->uses_day ? times_of_day() : NULL;
	if (partner != NULL && is_calendar(partner->use) && !is_unique(column->use, column->variable))
		return partner->use->reach;
	return NULL;
}

/* Whether the operand is the column, or a function of it that the solver knows. */
static bool
is_plain_operand(const TestedColumns *tested, const TestedColumn *column)
{
	ListCell *cell;

	foreach (cell, ((Known *) list_nth(tested->test->operands, column->operand))->choices)
	{
		const Term *term = ((Choice *) lfirst(cell))->term;

		if (term != NULL && term->variable == column->variable)
			return true;
	}
	return false;
}

/* Whether the rows that the test picks lie on days of the column itself. */
static bool
holds_the_day(const TestedColumns *tested, const TestedColumn *column)
{
	return day_type_is_time(column->variable->type) ||
		   (column->name != NULL && column->name->days == 1 && is_plain_operand(tested, column));
}

/* Whether the solver has seen for itself that the day bears on the column. */
static bool
is_solved(const Variable *column)
{
	return column->is_compared || times_name_day(column->possible.times);
}

/* How many days may be equal under the test.  An equality of who knows what may be a year's. */
static int
period_of_test(const TestedColumns *tested, const TestedColumn *column)
{
	const Variable *variable = column->variable;
	bool is_understood = (is_solved(variable) && is_plain_operand(tested, column)) ||
						 variable->is_minimized ||
						 (day_type_is_time(variable->type) ? is_plain_operand(tested, column)
														   : column->name != NULL);

	if (tested->period_days > 1)
		return tested->period_days;
	return is_understood || tested->test->is_call || tested->test->order != TIME_EQUAL
			   ? 1
			   : LONGEST_PERIOD;
}

/* Applies every test to one table.  Of several periods, as of year and month, the shortest counts.
 */
static bool
try_to_pick(TableUse *use, List *all_tested)
{
	const TimeSet *reach = NULL;
	int days = 1;
	ListCell *each, *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (each, all_tested)
	{
		const TestedColumns *tested = lfirst(each);

		foreach (cell, tested->columns)
		{
			const TestedColumn *column = lfirst(cell);
			const TimeSet *from =
				column->use == use ? picking_reach(tested, column, all_tested) : NULL;
			int period = period_of_test(tested, column);

			if (from == NULL)
				continue;
			reach = reach != NULL ? times_union(reach, from) : from;
			days = days > 1 && period > 1 ? Min(days, period) : Max(days, period);
			if (!is_solved(column->variable))
				*(holds_the_day(tested, column) ? &column->variable->is_picked
												: &use->is_picked_whole) = true;
		}
	}
	use->reach =
		times_image(reach, (TimeStep){TIME_SHIFT, .microseconds = (days - 1) * USECS_PER_DAY});
	return reach != NULL;
}

/* Whether the test bounds the column from below by a value that the solver does not know. */
static bool
hides_lower_bound(const TestedColumns *tested, const TestedColumn *column, List *all_tested)
{
	const TestedColumn *partner = picked_partner(tested, column);
	TimeOrder order = tested->test->order;

	if ((column->operand == 0 ? order < TIME_EQUAL : order > TIME_EQUAL) ||
		picking_reach(tested, column, all_tested) == NULL)
		return false;
	return !is_solved(column->variable) ||
		   (is_plain_operand(tested, column) && !tested->has_closed_day &&
			(partner == NULL || times_have_lower_bound(partner->use->reach)));
}

/* Solves for each column, and returns whether one of them has an upper bound that follows the day.
 */
static bool
solve_columns(TableUse *use)
{
	ListCell *cell;

	foreach (cell, use->variables)
	{
		Variable *column = lfirst(cell);
		const TimeSet *times;

		if (column->type == DAY_TYPE_NONE)
			continue;
		column->possible = possible_values(column, use->demand);
		times = column->possible.times;
		if (times_name_day(times) && times_have_upper_bound(times))
			use->reach = times_union(times_of_day(), times);
	}
	return use->reach != NULL;
}

/* Sets the fields of variables and uses that are filled in once the walk is over. */
void
find_picks(QueryWalk *walk)
{
	TableUse **use_by_origin = palloc0(walk->origin_count * sizeof(TableUse *));
	List *open = NIL, *all_tested = NIL;
	ListCell *each, *cell;

	foreach (cell, walk->uses)
	{
		TableUse *use = lfirst(cell);

		use_by_origin[use->origin] = use;
		if (!solve_columns(use))
			open = lappend(open, use);
	}
	foreach (cell, walk->tests)
		all_tested = lappend(all_tested, tested_columns(lfirst(cell), use_by_origin));

	for (int before = -1; before != list_length(open);)
	{
		before = list_length(open);
		foreach (cell, open)
		{
			if (try_to_pick(lfirst(cell), all_tested))
				open = foreach_delete_current(open, cell);
		}
	}
	foreach (each, all_tested)
	{
		foreach (cell, ((TestedColumns *) lfirst(each))->columns)
		{
			const TestedColumn *column = lfirst(cell);

			column->variable->has_hidden_bound |=
				hides_lower_bound(lfirst(each), column, all_tested);
		}
	}
}
