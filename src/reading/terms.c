/* The functions and casts that keep the order of times, and what each does to a term. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "reading/names.h"
#include "reading/walk.h"

/* Anything longer is not arithmetic on days. */
#define MAX_SHIFT_DAYS (LAST_DAY - FIRST_DAY)

/* More than any clock has been put back or forward for the summer. */
#define CLOCK_CHANGE (2 * USECS_PER_HOUR)

/* What a function does to the argument that holds the time. */
typedef struct Conversion
{
	Notation from; /* NOTATION_NONE for any, which is then kept */
	Notation to;
	bool has_step;
	TimeStep step;
	bool is_lenient;
} Conversion;

#define UNCHANGED ((Conversion){NOTATION_NONE})
#define CONVERT(from, to, step) ((Conversion){from, to, true, step})
#define MOVE(step) CONVERT(NOTATION_TIME, NOTATION_TIME, step)

/* Its value, if that is the same on every day and is not NULL. */
Const *
known_constant(const Known *known)
{
	Node *value;

	if (known->closed == NULL || known->uses_day)
		return NULL;
	value = eval_const_expressions(NULL, (Node *) known->closed);
	return IsA(value, Const) && !((Const *) value)->constisnull ? (Const *) value : NULL;
}

static const char *
constant_text(const Known *known)
{
	Const *value = known->type == TEXTOID ? known_constant(known) : NULL;

	return value != NULL ? TextDatumGetCString(value->constvalue) : NULL;
}

static bool
constant_integer(const Known *known, int64 *result)
{
	Const *value = known->type == INT4OID || known->type == INT8OID ? known_constant(known) : NULL;

	if (value != NULL)
		*result = known->type == INT4OID ? DatumGetInt32(value->constvalue)
										 : DatumGetInt64(value->constvalue);
	return value != NULL;
}

static List *
converted_choices(List *choices, Conversion conversion)
{
	List *result = NIL;
	bool any_term = false;
	ListCell *cell;

	foreach (cell, choices)
	{
		const Choice *choice = lfirst(cell);
		Choice *converted = palloc(sizeof(Choice));
		const Term *from =
			conversion.from == NOTATION_NONE ? choice->term : term_tried(choice->term);
		Term *term = NULL;

		if (from != NULL && (conversion.from == NOTATION_NONE || conversion.from == from->notation))
		{
			Notation to = conversion.from == NOTATION_NONE ? from->notation : conversion.to;

			term = conversion.has_step ? term_after_step(from, conversion.step, to)
									   : term_copy(from, to);
			term->is_lenient |=
				conversion.is_lenient && term->variable && term->variable->type == DAY_TYPE_TEXT;
			any_term = true;
		}
		*converted = (Choice){choice->when, term};
		result = lappend(result, converted);
	}
	return any_term ? result : NIL;
}

/* Returns whether the result has a term now.  Every conversion gives NULL for NULL alone. */
static bool
convert(Known *result, const Known *operand, Conversion conversion)
{
	result->choices = converted_choices(operand->choices, conversion);
	result->is_conditional = operand->is_conditional;
	result->if_null = operand->if_null;
	return result->choices != NIL;
}

/*
 * Text that is parsed or cut may be in any format, which is not known here.  If
 * it is made from $1 alone, it is safer to compute the result.
 */
static bool
convert_text(Known *result, const Known *operand, Conversion conversion)
{
	conversion.is_lenient = true;
	return (result->closed == NULL || !result->uses_day) && convert(result, operand, conversion);
}

static bool
has_fixed_offset(const pg_tz *zone)
{
	long offset;

	return pg_get_timezone_offset(zone, &offset);
}

static bool
shift_by_days(Known *result, const Known *time, const Known *amount, int sign)
{
	int64 least, most;
	TimeStep step = {TIME_SHIFT};

	/* As in "$1 - n FROM generate_series(0, 6) n". */
	if (amount->function == F_GENERATE_SERIES_INT4_INT4)
	{
		if (!constant_integer(linitial(amount->arguments), &least) ||
			!constant_integer(lsecond(amount->arguments), &most))
			return false;
	}
	else if (constant_integer(amount, &least))
		most = least;
	else
		return false;
	if (least < -MAX_SHIFT_DAYS || most > MAX_SHIFT_DAYS || least > most)
		return false;
	step.microseconds = sign * (least + most) * (USECS_PER_DAY / 2);
	step.slack = (most - least) * (USECS_PER_DAY / 2);
	convert(result, time, MOVE(step));
	if (step.slack != 0)
		result->if_null = NULL;
	return result->choices != NIL;
}

/* Months are added first, then days, and then hours, which are not on the wall clock. */
static bool
shift_by_interval(Known *result, const Known *time, const Known *amount, int sign, pg_tz *zone)
{
	Const *constant = known_constant(amount);
	const Interval *span = constant ? DatumGetIntervalP(constant->constvalue) : NULL;
	TimeStep months = {TIME_SHIFT}, rest = {TIME_SHIFT};

	if (span == NULL || llabs(span->month) > MAX_SHIFT_DAYS / DAYS_PER_MONTH ||
		llabs(span->day) > MAX_SHIFT_DAYS || llabs(span->time / USECS_PER_DAY) > MAX_SHIFT_DAYS)
		return false;
	months.months = sign * span->month;
	rest.microseconds = sign * (span->day * USECS_PER_DAY + span->time);
	if (time->type == TIMESTAMPTZOID && span->time != 0 && !has_fixed_offset(zone))
		rest.slack = CLOCK_CHANGE;
	if (rest.slack != 0 && result->closed != NULL)
		return false;
	return convert(result, time, months.months != 0 ? MOVE(months) : UNCHANGED) &&
		   convert(result, result, MOVE(rest));
}

/* A time plus or minus some days or an interval. */
Known *
known_shifted(const Known *time, const Known *amount, int sign, pg_tz *zone)
{
	Known *result = palloc0(sizeof(Known));

	result->type = time->type;
	if (amount->type == INTERVALOID)
		shift_by_interval(result, time, amount, sign, zone);
	else
		shift_by_days(result, time, amount, sign);
	return result;
}

Known *
known_truncated(const Known *time, TimeStep step)
{
	Known *result = palloc0(sizeof(Known));

	result->type = time->type;
	convert(result, time, MOVE(step));
	return result;
}

static bool
truncate_to_unit(Known *result, const Known *time, const char *unit)
{
	static const struct
	{
		const char *unit;
		int months;
		int64 microseconds;
	} units[] = {{"second", 0, USECS_PER_SEC},
				 {"minute", 0, USECS_PER_MINUTE},
				 {"hour", 0, USECS_PER_HOUR},
				 {"day", 0, USECS_PER_DAY},
				 {"week", 0, 7 * USECS_PER_DAY},
				 {"month", 1},
				 {"quarter", 3},
				 {"year", MONTHS_PER_YEAR}};

	for (int i = 0; unit != NULL && i < lengthof(units); i++)
	{
		TimeStep step = {TIME_TRUNCATE, units[i].months, units[i].microseconds};

		if (pg_strcasecmp(unit, units[i].unit) == 0)
			return convert(result, time, MOVE(step));
	}
	return false;
}

/* From a time, or a day's digits, to the digits of a day or of a longer period. */
static Conversion
to_notation(Notation from, Notation to)
{
	return CONVERT(from, to, truncation_to(to));
}

/* Of a format for to_char or to_date. */
static Notation
notation_of_format(const char *format)
{
	char *fields = format ? pstrdup(format) : NULL;
	int length = 0;

	if (format == NULL)
		return NOTATION_NONE;
	for (; *format; format++)
	{
		if (*format != '-' && *format != '/')
			fields[length++] = (char) pg_ascii_toupper(*format);
	}
	fields[length] = '\0';
	return strcmp(fields, "YYYYMMDD") == 0 ? NOTATION_DAY
		   : strcmp(fields, "YYYYMM") == 0 ? NOTATION_MONTH
		   : strcmp(fields, "YYYY") == 0   ? NOTATION_YEAR
		   : strcmp(fields, "IYYYIW") == 0 ? NOTATION_WEEK
										   : NOTATION_NONE;
}

static bool
keep_prefix(Known *result, const Known *string, const Known *length)
{
	int64 count;
	Notation to;

	if (!constant_integer(length, &count))
		return false;
	to = count == 4					 ? NOTATION_YEAR
		 : count == 6 || count == 7	 ? NOTATION_MONTH
		 : count == 8 || count == 10 ? NOTATION_DAY
									 : NOTATION_NONE;
	return to != NOTATION_NONE && convert_text(result, string, to_notation(NOTATION_DAY, to));
}

/* AT TIME ZONE.  Without "to_other" the operand is on the other zone's clocks. */
static bool
change_zone(Known *result, const Known *time, const char *name, bool to_other, pg_tz *zone)
{
	pg_tz *other = name != NULL ? pg_tzset(name) : NULL;
	TimeStep step = {TIME_REZONE, .from = to_other ? zone : other, .to = to_other ? other : zone};

	/* A name without a slash may be an abbreviation too, which then wins. */
	if (other == NULL || (strchr(name, '/') == NULL && !has_fixed_offset(other)))
		step = (TimeStep){TIME_SHIFT, .slack = USECS_PER_DAY + CLOCK_CHANGE};
	else if (other == zone)
		return convert(result, time, UNCHANGED);
	else if (!has_fixed_offset(zone) || !has_fixed_offset(other))
		step.slack = CLOCK_CHANGE;
	if (step.slack != 0 && result->closed != NULL)
		return false;
	convert(result, time, MOVE(step));
	result->if_null = NULL;
	return result->choices != NIL;
}

/* Gives a call the terms that follow from its arguments', and returns whether it has any. */
bool
known_take_call(Known *call, pg_tz *zone)
{
	int count = list_length(call->arguments);
	const Known *a = count > 0 ? linitial(call->arguments) : NULL;
	const Known *b = count > 1 ? lsecond(call->arguments) : NULL;
	const Known *c = count > 2 ? lthird(call->arguments) : NULL;
	const char *word;
	Notation notation;
	int64 number;

	if (a == NULL || (a->choices == NIL && (b == NULL || b->choices == NIL)))
		return false;
	switch (call->function)
	{
		case F_TIMESTAMP_DATE:
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMP_TIMESTAMPTZ:
		case F_TIMESTAMPTZ_TIMESTAMP:
		case F_TEXT_BPCHAR:
		case F_INT8_INT4:
		case F_INT4_INT8:
		case F_INT4_NUMERIC:
		case F_INT4_FLOAT8:
		case F_NUMERIC_INT4:
			return convert(call, a, UNCHANGED);
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
			return convert(call, a, MOVE(TRUNCATE_TO_DAY));

		case F_DATE_PLI:
		case F_DATE_MII:
			return shift_by_days(call, a, b, call->function == F_DATE_PLI ? 1 : -1);
		case F_INTEGER_PL_DATE:
			return shift_by_days(call, b, a, 1);
		case F_DATE_PL_INTERVAL:
		case F_TIMESTAMP_PL_INTERVAL:
		case F_TIMESTAMPTZ_PL_INTERVAL:
			return shift_by_interval(call, a, b, 1, zone);
		case F_DATE_MI_INTERVAL:
		case F_TIMESTAMP_MI_INTERVAL:
		case F_TIMESTAMPTZ_MI_INTERVAL:
			return shift_by_interval(call, a, b, -1, zone);
		case F_INTERVAL_PL_DATE:
		case F_INTERVAL_PL_TIMESTAMP:
		case F_INTERVAL_PL_TIMESTAMPTZ:
			return shift_by_interval(call, b, a, 1, zone);

		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
			return truncate_to_unit(call, b, constant_text(a));
		case F_TIMEZONE_TEXT_TIMESTAMP:
		case F_TIMEZONE_INTERVAL_TIMESTAMP:
		case F_TIMEZONE_TEXT_TIMESTAMPTZ:
		case F_TIMEZONE_INTERVAL_TIMESTAMPTZ:
			return change_zone(call, b, constant_text(a), call->type == TIMESTAMPOID, zone);

		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_DATE:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			return (word = constant_text(a)) != NULL && pg_strcasecmp(word, "year") == 0 &&
				   convert(call, b, to_notation(NOTATION_TIME, NOTATION_YEAR));
		case F_TO_CHAR_TIMESTAMP_TEXT:
		case F_TO_CHAR_TIMESTAMPTZ_TEXT:
			return (notation = notation_of_format(constant_text(b))) != NOTATION_NONE &&
				   convert(call, a, to_notation(NOTATION_TIME, notation));
		case F_TO_DATE:
		case F_TO_TIMESTAMP_TEXT_TEXT:
			return notation_of_format(constant_text(b)) == NOTATION_DAY &&
				   convert_text(call, a, CONVERT(NOTATION_DAY, NOTATION_TIME, TRUNCATE_TO_DAY));

		case F_INT4DIV:
		case F_INT84DIV:
			return constant_integer(b, &number) && (number == 100 || number == 10000) &&
				   convert(
					   call, a,
					   to_notation(NOTATION_DAY, number == 100 ? NOTATION_MONTH : NOTATION_YEAR));
		case F_LEFT:
			return keep_prefix(call, a, b);
		case F_SUBSTR_TEXT_INT4_INT4:
		case F_SUBSTRING_TEXT_INT4_INT4:
			return constant_integer(b, &number) && number == 1 && keep_prefix(call, a, c);
		case F_REPLACE:
			return (word = constant_text(b)) != NULL && strcmp(word, "-") == 0 &&
				   (word = constant_text(c)) != NULL && *word == '\0' &&
				   convert_text(call, a, UNCHANGED);
	}
	if (function_is_ours(call->function, "warehouse_day_id"))
		return convert(call, a, to_notation(NOTATION_TIME, NOTATION_DAY));
	return (function_is_ours(call->function, "warehouse_id_to_day") ||
			function_is_ours(call->function, "warehouse_text_to_day")) &&
		   convert_text(call, a, CONVERT(NOTATION_DAY, NOTATION_TIME, TRUNCATE_TO_DAY));
}

/* The same for a cast that is no function: one through text, or between types stored alike. */
bool
known_take_cast(Known *cast, const Known *operand)
{
	DayType from = day_type_of(operand->type);
	DayType to = day_type_of(cast->type);
	bool from_integer = from == DAY_TYPE_INT4 || from == DAY_TYPE_INT8;

	/* Text may give its own offset from UTC. */
	const TimeStep any_offset = {TIME_SHIFT, .slack = USECS_PER_DAY};

	if (from == to || (from_integer && to == DAY_TYPE_TEXT))
		return from != DAY_TYPE_NONE && convert(cast, operand, UNCHANGED);
	if (from == DAY_TYPE_DATE && to == DAY_TYPE_TEXT)
		return convert(cast, operand, to_notation(NOTATION_TIME, NOTATION_DAY));
	if (from != DAY_TYPE_TEXT)
		return false;
	switch (to)
	{
		case DAY_TYPE_INT4:
		case DAY_TYPE_INT8:
			return convert(cast, operand, UNCHANGED);
		case DAY_TYPE_DATE:
			return convert_text(cast, operand,
								CONVERT(NOTATION_DAY, NOTATION_TIME, TRUNCATE_TO_DAY));
		case DAY_TYPE_TIMESTAMP:
			return convert_text(cast, operand, (Conversion){NOTATION_DAY, NOTATION_TIME});
		case DAY_TYPE_TIMESTAMPTZ:
			return convert_text(cast, operand, CONVERT(NOTATION_DAY, NOTATION_TIME, any_offset));
		default:
			return false;
	}
}
