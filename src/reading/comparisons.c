/* Turns a query's comparisons into formulas, and notes which columns they involve. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "reading/walk.h"
#include "table/arguments.h"

/* Comparing two values with more pairs of choices than this says nothing. */
#define MAX_CHOICE_PAIRS 1024

/* A constant this far ahead marks the open end of a period, as 9999-12-31 does. */
#define FAR_FUTURE_DAYS 3650

static TimeOrder
order_or_equal(TimeOrder order)
{
	return order == TIME_BEFORE ? TIME_AT_MOST : order == TIME_AFTER ? TIME_AT_LEAST : order;
}

static const Term *
lenient(const Term *term)
{
	Term *copy = term_copy(term, term->notation);

	copy->is_lenient |= term->variable != NULL && term->variable->type == DAY_TYPE_TEXT;
	return copy;
}

/* Its leading digits, as in a shorter notation. */
static const Term *
prefix_of(const Term *term, Notation notation)
{
	return lenient(term_after_step(term, truncation_to(notation), notation));
}

static const Formula *
compare_terms(const Term *a, TimeOrder order, const Term *b, bool as_text, bool is_pattern)
{
	Notation shorter;

	if (a == NULL || b == NULL || (a->variable == NULL && b->variable == NULL) ||
		(is_pattern && b->variable != NULL))
		return NULL;
	if ((a = term_tried(a)) == NULL || (b = term_tried(b)) == NULL)
		return NULL;

	/* Text that is no day has its place in the order too. */
	if (as_text && order != TIME_EQUAL)
	{
		a = lenient(a);
		b = lenient(b);
	}

	/* '2024-09-23' sorts before '2024-09-23 00:00', though they are the same time. */
	if (a->notation == b->notation && !is_pattern)
		return formula_compare(
			a, as_text && a->variable && b->variable ? order_or_equal(order) : order, b);

	/* Texts of different lengths are ordered by the digits that both have. */
	shorter = Min(a->notation, b->notation);
	if (!as_text || shorter < NOTATION_YEAR || (order == TIME_EQUAL && !is_pattern))
		return NULL;
	return formula_compare(prefix_of(a, shorter), order_or_equal(order), prefix_of(b, shorter));
}

static const Formula *
compare_choices(const Known *a, TimeOrder order, const Known *b, bool is_pattern)
{
	const Formula *result = formula_false();
	bool as_text;
	ListCell *left, *right;

	if (a->choices == NIL || b->choices == NIL ||
		list_length(a->choices) * list_length(b->choices) > MAX_CHOICE_PAIRS)
		return NULL;
	as_text = day_type_of(a->type) == DAY_TYPE_TEXT;
	foreach (left, a->choices)
	{
		foreach (right, b->choices)
		{
			const Choice *x = lfirst(left), *y = lfirst(right);
			const Formula *holds = compare_terms(x->term, order, y->term, as_text, is_pattern);

			result = formula_or(result, formula_and(formula_and(x->when, y->when), holds));
		}
	}
	return result;
}

/* What holds if two values are in this order. */
const Formula *
formula_of_order(const Known *a, TimeOrder order, const Known *b)
{
	return compare_choices(a, order, b, false);
}

static bool
is_difference(const Known *value)
{
	return value->function == F_DATE_MI || value->function == F_TIMESTAMP_MI;
}

/* "x - y" is in this order with "sign * amount" as x is with "y + sign * amount". */
static const Formula *
compare_difference(const Known *difference, TimeOrder order, const Known *amount, int sign,
				   pg_tz *zone)
{
	Const *constant = amount->type == INTERVALOID ? known_constant(amount) : NULL;

	/* Intervals are compared as if every month had 30 days. */
	if (constant != NULL && DatumGetIntervalP(constant->constvalue)->month != 0)
		return NULL;
	return formula_of_order(linitial(difference->arguments), order,
							known_shifted(lsecond(difference->arguments), amount, sign, zone));
}

static const Formula *
compare_values(const Known *a, TimeOrder order, const Known *b, pg_tz *zone)
{
	if (is_difference(a))
		return compare_difference(a, order, b, 1, zone);
	if (is_difference(b))
		return compare_difference(b, time_order_reversed(order), a, 1, zone);
	if (a->function == F_ABS_INT4 && is_difference(linitial(a->arguments)) && order <= TIME_EQUAL)
	{
		order = order == TIME_EQUAL ? TIME_AT_MOST : order;
		return formula_and(
			compare_difference(linitial(a->arguments), order, b, 1, zone),
			compare_difference(linitial(a->arguments), time_order_reversed(order), b, -1, zone));
	}
	return formula_of_order(a, order, b);
}

/* What holds if a range that was made on the spot contains the time.  A NULL bound is none. */
static const Formula *
contains(const Known *range, const Known *time)
{
	const char *brackets = "[)";
	const Known *lower, *upper;

	switch (range->function)
	{
		case F_DATERANGE_DATE_DATE_TEXT:
		case F_TSRANGE_TIMESTAMP_TIMESTAMP_TEXT:
		case F_TSTZRANGE_TIMESTAMPTZ_TIMESTAMPTZ_TEXT:
		{
			Const *given = known_constant(lthird(range->arguments));

			brackets = given != NULL ? TextDatumGetCString(given->constvalue) : "[]";
			break;
		}
		case F_DATERANGE_DATE_DATE:
		case F_TSRANGE_TIMESTAMP_TIMESTAMP:
		case F_TSTZRANGE_TIMESTAMPTZ_TIMESTAMPTZ:
			break;
		default:
			return NULL;
	}
	lower = linitial(range->arguments);
	upper = lsecond(range->arguments);
	return formula_and(
		formula_or(
			lower->if_null,
			formula_of_order(time, strchr(brackets, '(') ? TIME_AFTER : TIME_AT_LEAST, lower)),
		formula_or(
			upper->if_null,
			formula_of_order(time, strchr(brackets, ')') ? TIME_BEFORE : TIME_AT_MOST, upper)));
}

static const char *const order_names[] = {"<", "<=", "=", ">=", ">"};

/* Sets what holds if a built-in operator is true of two values, and what holds if it is false. */
void
known_take_operator(Known *test, Oid opno, const Known *a, const Known *b, pg_tz *zone)
{
	static const TimeOrder negations[] = {TIME_AT_LEAST, TIME_AFTER, TIME_EQUAL, TIME_BEFORE,
										  TIME_AT_MOST};
	const char *name = opno < FirstNormalObjectId ? get_opname(opno) : NULL;

	if (name == NULL)
		return;
	if (strcmp(name, "<>") == 0)
		test->if_false = compare_values(a, TIME_EQUAL, b, zone);
	else if (strcmp(name, "~~") == 0 || strcmp(name, "^@") == 0)
		test->if_true = compare_choices(a, TIME_EQUAL, b, true);
	else if (strcmp(name, "@>") == 0)
		test->if_true = contains(a, b);
	else if (strcmp(name, "<@") == 0)
		test->if_true = contains(b, a);
	for (TimeOrder order = TIME_BEFORE; order <= TIME_AFTER; order++)
	{
		if (strcmp(name, order_names[order]) != 0)
			continue;
		test->if_true = compare_values(a, order, b, zone);
		if (order != TIME_EQUAL)
			test->if_false = compare_values(a, negations[order], b, zone);
	}
}

/* The time from which the value extracts this field, or NULL. */
static const Known *
extracted_from(const Known *value, const char *field)
{
	const char *name = OidIsValid(value->function) ? get_func_name(value->function) : NULL;
	Const *given;

	if (name == NULL || value->function >= FirstNormalObjectId ||
		(strcmp(name, "extract") != 0 && strcmp(name, "date_part") != 0))
		return NULL;
	given = known_constant(linitial(value->arguments));
	return given != NULL && pg_strcasecmp(TextDatumGetCString(given->constvalue), field) == 0
			   ? lsecond(value->arguments)
			   : NULL;
}

/* Whether the test is "extract(field FROM times[0]) = extract(field FROM times[1])". */
static bool
equates_field(const Known *test, const char *field, const Known *times[2])
{
	return (test->function == F_NUMERIC_EQ || test->function == F_FLOAT8EQ) &&
		   (times[0] = extracted_from(linitial(test->arguments), field)) != NULL &&
		   (times[1] = extracted_from(lsecond(test->arguments), field)) != NULL;
}

static const Term *
bare_column(const Known *value)
{
	const Choice *only = list_length(value->choices) == 1 ? linitial(value->choices) : NULL;

	return only && only->term && only->term->variable && !only->term->steps ? only->term : NULL;
}

static bool
are_same(const Known *a, const Known *b)
{
	if (a->closed != NULL)
		return equal(a->closed, b->closed);
	return bare_column(a) && bare_column(b) && bare_column(a)->variable == bare_column(b)->variable;
}

/* Equal months bound nothing, but they do together with equal years. */
const Formula *
formula_of_same_month(List *conjuncts)
{
	const Known *months[2], *years[2];
	ListCell *first, *second;

	foreach (first, conjuncts)
	{
		if (!equates_field(lfirst(first), "month", months))
			continue;
		foreach (second, conjuncts)
		{
			if (equates_field(lfirst(second), "year", years) && are_same(months[0], years[0]) &&
				are_same(months[1], years[1]))
				return formula_of_order(known_truncated(months[0], TRUNCATE_TO_MONTHS(1)),
										TIME_EQUAL,
										known_truncated(months[1], TRUNCATE_TO_MONTHS(1)));
		}
	}
	return NULL;
}

/* The term of a value that depends on no column. */
static const Term *
free_term(const Known *value)
{
	const Choice *first = value->choices != NIL ? linitial(value->choices) : NULL;

	return first && first->term && first->term->variable == NULL ? first->term : NULL;
}

static bool
is_far_future(const Known *value, pg_tz *zone)
{
	const Term *term = value->uses_day ? NULL : free_term(value);
	DateADT today;
	TimeRanges times;

	if (term == NULL)
		return false;
	today = day_today(zone);
	times_evaluate(term->times, today, &times);
	return times.count > 0 && times.ranges[0].first > (today + FAR_FUTURE_DAYS) * USECS_PER_DAY;
}

/* The value is a condition or an aggregate, so the tests in it decide which rows count. */
void
note_picking(QueryWalk *walk, const Known *value)
{
	walk->tests = list_concat_unique_ptr(walk->tests, value->tests);
}

/* Notes the day columns that a condition compares with $1.  A time's month or weekday is no day. */
void
note_filtering(const Known *condition)
{
	ListCell *test, *operand, *cell;

	foreach (test, condition->tests)
	{
		List *operands = ((Test *) lfirst(test))->operands;

		foreach (operand, known_from(InvalidOid, operands)->uses_day ? operands : NIL)
		{
			const Known *value = lfirst(operand);

			foreach (cell, value->variables)
			{
				Variable *variable = lfirst(cell);

				variable->is_filtered |=
					variable->is_compared && (day_type_is_time(day_type_of(value->type)) ||
											  !day_type_is_time(variable->type));
			}
		}
	}
}

/*
 * Notes on a test's columns that it looks at them, and whether it compares them
 * with $1.  A number or a text is taken for a day only if it meets a day's digits.
 */
void
note_test(QueryWalk *walk, Known *test, Oid opno)
{
	Test *noted;
	bool tests_open_end = false, meets_digits = false;
	ListCell *cell;

	walk->day_picks |= test->uses_day;
	if (test->variables == NIL)
		return;
	noted = palloc(sizeof(Test));
	*noted = (Test){test->arguments, TIME_EQUAL};
	for (TimeOrder each = TIME_BEFORE; each <= TIME_AFTER; each++)
	{
		if (same_text(get_opname(opno), order_names[each]))
			noted->order = each;
	}
	test->tests = lappend(test->tests, noted);
	foreach (cell, test->arguments)
	{
		const Term *term = term_tried(free_term(lfirst(cell)));

		tests_open_end |= is_far_future(lfirst(cell), walk->definition->zone);
		meets_digits |= term && term->notation == NOTATION_DAY && times_name_day(term->times);
	}
	foreach (cell, test->variables)
	{
		Variable *variable = lfirst(cell);
		const Term *term;

		variable->is_tested |= !tests_open_end;
		if (!test->uses_day || (term = term_of_variable(variable)) == NULL)
			continue;
		variable->is_compared |=
			term->notation == NOTATION_TIME || (meets_digits && list_length(test->variables) == 1);
		variable->comparisons =
			lappend(variable->comparisons, unconstify(Formula *, test->if_true));
		variable->comparisons =
			lappend(variable->comparisons, unconstify(Formula *, test->if_false));
	}
}
