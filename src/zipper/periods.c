/* Converts between a zipper's start and end columns, whatever their form, and moments. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "table/day_lookup.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "zipper/periods.h"

static void
bound_init(BoundColumn *bound, Relation target, const char *name,
		   const ZipperDefinition *definition)
{
	CaseTestExpr *value;

	day_column_init(&bound->column, target, name, definition->common.zone);
	bound->column.format = definition->day_format;
	bound->attribute = column_require(target, name);
	bound->cast = NULL;
	if (bound->attribute->attgenerated)
		ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("column \"%s\" of \"%s\" is generated, so a merge cannot set it", name,
					   RelationGetRelationName(target)));
	if (bound->attribute->atttypmod < 0 &&
		get_typtype(bound->attribute->atttypid) != TYPTYPE_DOMAIN)
		return;

	value = makeNode(CaseTestExpr);
	value->typeId = getBaseType(bound->attribute->atttypid);
	value->typeMod = -1;
	bound->cast = ExecInitExpr(assignment_cast((Expr *) value, target, bound->attribute), NULL);
}

static NullableDatum
bound_cast(Periods *periods, BoundColumn *bound, NullableDatum value)
{
	if (bound->cast != NULL)
	{
		periods->context->caseValue_datum = value.value;
		periods->context->caseValue_isNull = value.isnull;
		value.value = ExecEvalExpr(bound->cast, periods->context, &value.isnull);
	}
	return value;
}

static int
bound_precision(const BoundColumn *bound)
{
	int32 typmod = bound->attribute->atttypmod;
	Oid type = getBaseTypeAndTypmod(bound->attribute->atttypid, &typmod);

	return (type == TIMESTAMPOID || type == TIMESTAMPTZOID) && typmod >= 0
			   ? typmod
			   : MAX_TIMESTAMP_PRECISION;
}

/* A time as the table would give it back. */
Moment
periods_round(const Periods *periods, Timestamp time)
{
	if (periods->precision == MAX_TIMESTAMP_PRECISION)
		return time;
	return DatumGetTimestamp(DirectFunctionCall2(timestamp_scale, TimestampGetDatum(time),
												 Int32GetDatum(periods->precision)));
}

/* The next instant that the table can tell from this one. */
Moment
periods_next_moment(const Periods *periods, Moment moment)
{
	int64 step = 1;

	Assert(periods->instant);
	for (int digits = periods->precision; digits < MAX_TIMESTAMP_PRECISION; digits++)
		step *= 10;
	return moment + step;
}

static Datum
value_at_local_time(const DayColumn *column, Timestamp time)
{
	return day_column_time_value(
		column, column->type == DAY_TYPE_TIMESTAMPTZ ? instant_of(time, column->zone) : time);
}

/* Hive tables often end on 9999-99-99, which is no day but sorts after all of them. */
static Datum
parse_open_end(Periods *periods, const char *open_end)
{
	DayColumn *column = &periods->end.column;
	bool is_integer = column->type == DAY_TYPE_INT4 || column->type == DAY_TYPE_INT8;
	ParsedDay parsed;
	Oid input, parameter;

	if (day_parse(open_end, (int) strlen(open_end), &parsed))
	{
		periods->open_day = parsed.day;
		if (parsed.time == 0)
			return day_column_value(column, parsed.day);

		/* A table whose open end is at 23:59:59 is read with BETWEEN, and needs all its ends so. */
		if (periods->end_included)
			periods->end_time = periods_round(periods, parsed.time) < USECS_PER_DAY
									? parsed.time
									: USECS_PER_DAY - USECS_PER_SEC;
		return value_at_local_time(column, parsed.day * USECS_PER_DAY + parsed.time);
	}
	if (!(pg_strcasecmp(open_end, "infinity") == 0 && !is_integer) &&
		!(strncmp(open_end, "9999", 4) == 0 && (is_integer || column->type == DAY_TYPE_TEXT)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("column \"%s\" of \"%s\" cannot have the open end \"%s\"", column->name,
				   column->table, open_end),
			errhint("Use '9999-12-31' or NULL, or 'infinity' unless the column is an integer."));
	getTypeInputInfo(getBaseType(periods->end.attribute->atttypid), &input, &parameter);
	return OidInputFunctionCall(input, (char *) open_end, parameter, -1);
}

void
periods_init(Periods *periods, Relation target, const ZipperDefinition *definition)
{
	bound_init(&periods->start, target, definition->start_column, definition);
	bound_init(&periods->end, target, definition->end_column, definition);
	periods->instant = definition->instant;
	periods->absolute = periods->start.column.type == DAY_TYPE_TIMESTAMPTZ;
	periods->precision = Min(bound_precision(&periods->start), bound_precision(&periods->end));
	periods->end_included = definition->end_included;
	periods->end_time = 0;
	periods->context = CreateStandaloneExprContext();
	periods->open_day = DATEVAL_NOEND;
	periods->open_end = (NullableDatum){.isnull = definition->open_end == NULL};
	if (definition->open_end != NULL)
		periods->open_end.value = parse_open_end(periods, definition->open_end);
	periods->open_end = bound_cast(periods, &periods->end, periods->open_end);

	if (periods->instant && periods->start.column.type != periods->end.column.type)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("columns \"%s\" and \"%s\" of \"%s\" must have the same type",
					   definition->start_column, definition->end_column,
					   RelationGetRelationName(target)));
}

static inline bool
read_moment(Periods *periods, BoundColumn *bound, Datum value, Moment *moment)
{
	DateADT day;

	if (periods->instant)
		return day_column_try_read_time(&bound->column, value, periods->absolute, moment);
	if (!day_column_try_read(&bound->column, value, &day))
		return false;
	*moment = day;
	return true;
}

static inline bool
is_open_end(const Periods *periods, Datum end)
{
	if (periods->open_end.isnull)
		return false;
	if (periods->end.attribute->attbyval)
		return end == periods->open_end.value;
	return datum_image_eq(end, periods->open_end.value, false, periods->end.attribute->attlen);
}

/* Returns false if either bound is unreadable. */
bool
periods_read(Periods *periods, NullableDatum start, NullableDatum end, Period *period)
{
	if (start.isnull || !read_moment(periods, &periods->start, start.value, &period->start))
		return false;
	period->end = MOMENT_OPEN;
	if (end.isnull)
		return periods->open_end.isnull;
	if (is_open_end(periods, end.value))
		return true;
	if (!read_moment(periods, &periods->end, end.value, &period->end))
		return false;

	/* The open day in another format, or with a time. */
	if (periods_day_of(periods, period->end) == periods->open_day)
		period->end = MOMENT_OPEN;
	else
		period->end += periods->end_included;
	return true;
}

static NullableDatum
bound_value(Periods *periods, BoundColumn *bound, Moment moment)
{
	Datum value = periods->instant ? day_column_time_value(&bound->column, moment)
								   : day_column_value(&bound->column, (DateADT) moment);

	return bound_cast(periods, bound, (NullableDatum){value});
}

Datum
periods_start_value(Periods *periods, Moment start)
{
	return bound_value(periods, &periods->start, start).value;
}

NullableDatum
periods_end_value(Periods *periods, Moment end)
{
	if (end == MOMENT_OPEN)
		return periods->open_end;
	if (periods->end_time > 0)
	{
		Timestamp time = (end - 1) * USECS_PER_DAY + periods->end_time;

		return bound_cast(periods, &periods->end,
						  (NullableDatum){value_at_local_time(&periods->end.column, time)});
	}
	return bound_value(periods, &periods->end, end - periods->end_included);
}

Moment
periods_first_moment(const Periods *periods, DateADT day)
{
	if (DATE_NOT_FINITE(day))
		return DATE_IS_NOEND(day) ? MOMENT_OPEN : MOMENT_FIRST;
	if (!periods->instant)
		return day;
	return periods->absolute ? day_first_instant(day, periods->start.column.zone)
							 : day * USECS_PER_DAY;
}

DateADT
periods_day_of(Periods *periods, Moment moment)
{
	if (!periods->instant)
		return (DateADT) moment;
	return periods->absolute
			   ? day_column_read(&periods->start.column, TimestampTzGetDatum(moment), false)
			   : day_of_local_time(moment);
}

char *
periods_describe_moment(Periods *periods, Moment moment)
{
	if (!periods->instant)
		return day_text((DateADT) moment);
	return DatumGetCString(DirectFunctionCall1(periods->absolute ? timestamptz_out : timestamp_out,
											   TimestampGetDatum(moment)));
}

/* As the table has it: [2024-09-23, 2024-09-24], say. */
char *
periods_describe(Periods *periods, const Period *period)
{
	return psprintf("[%s, %s%c", periods_describe_moment(periods, period->start),
					period->end == MOMENT_OPEN
						? "open"
						: periods_describe_moment(periods, period->end - periods->end_included),
					periods->end_included ? ']' : ')');
}
