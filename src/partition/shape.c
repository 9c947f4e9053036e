/*
 * Turns the rows of a query into rows of a table.
 *
 * One projection matches columns by name, casts them as INSERT would, and fills
 * in defaults.  A day that comes in another form than the table's is converted
 * just before, and enters the projection as a CaseTestExpr.  For rows that stay
 * on a worker the same mapping is written as SQL, in which overwritten_day()
 * does the conversion.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/access.h"
#include "citus/wire.h"
#include "compat.h"
#include "partition/shape.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/relation.h"
#include "table/row_writer.h"

struct RowShape
{
	ExprContext *context;
	ProjectionInfo *projection;

	/* Where the query gives the day in another form than the table's. */
	bool converts_day;
	bool keeps_time;
	DayColumn from;
	DayColumn *to;
	bool adopts_format;
};

static Oid
plain_type(DayType type)
{
	static const Oid types[] = {
		[DAY_TYPE_DATE] = DATEOID,
		[DAY_TYPE_TIMESTAMP] = TIMESTAMPOID,
		[DAY_TYPE_TIMESTAMPTZ] = TIMESTAMPTZOID,
		[DAY_TYPE_INT4] = INT4OID,
		[DAY_TYPE_INT8] = INT8OID,
		[DAY_TYPE_TEXT] = TEXTOID,
	};

	return types[type];
}

static bool
can_hold_time(DayType type)
{
	return type == DAY_TYPE_TIMESTAMP || type == DAY_TYPE_TIMESTAMPTZ || type == DAY_TYPE_TEXT;
}

/* For each column of the table, the given column of that name or NULL. */
static TargetEntry **
match_columns(Relation table, List *given)
{
	TargetEntry **matches = palloc0(sizeof(TargetEntry *) * RelationGetNumberOfAttributes(table));
	ListCell *cell;

	foreach (cell, given)
	{
		TargetEntry *entry = lfirst(cell);
		Form_pg_attribute column;

		if (entry->resjunk)
			continue;
		column = column_find(table, entry->resname);
		if (column == NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("the query returns column \"%s\", which \"%s\" does not have",
						   entry->resname, RelationGetRelationName(table)),
					errhint("Columns are matched by name: use AS to name them."));
		if (matches[column->attnum - 1] != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("the query returns column \"%s\" twice", entry->resname),
					errhint("Columns are matched by name: use AS to name them."));
		matches[column->attnum - 1] = entry;
	}
	return matches;
}

/* A SELECT makes text of an untyped literal.  As in INSERT, it should take the column's type. */
static Expr *
value_of(TargetEntry *entry)
{
	Const *literal = (Const *) entry->expr;

	if (!IsA(literal, Const) || literal->consttype != TEXTOID)
		return (Expr *) makeVarFromTargetEntry(1, entry);
	if (literal->constisnull)
		return (Expr *) makeNullConst(UNKNOWNOID, -1, InvalidOid);
	return (Expr *) makeConst(UNKNOWNOID, -1, InvalidOid, -2,
							  CStringGetDatum(TextDatumGetCString(literal->constvalue)), false,
							  false);
}

static Expr *
fixed_day(const DayColumn *column, const DateADT *day)
{
	Oid type = plain_type(column->type);

	if (day == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the query does not return \"%s\", the day column of \"%s\"", column->name,
					   column->table),
				errhint("Return that column, or pass \"day\"."));
	return (Expr *) makeConst(type, -1, get_typcollation(type), get_typlen(type),
							  day_column_value(column, *day), false, get_typbyval(type));
}

/* The expression for the day column.  Where the day needs converting, it sets up the shape. */
static Expr *
day_value_of(RowShape *shape, TargetEntry *entry, DayColumn *column, const PartitionLayout *layout)
{
	DayType type = day_type_of(exprType((Node *) entry->expr));
	bool is_text_key = layout != NULL && column->type == DAY_TYPE_TEXT;
	CaseTestExpr *converted;

	if (type == DAY_TYPE_NONE || (type == column->type && !is_text_key))
		return value_of(entry);
	shape->converts_day = true;
	shape->keeps_time = can_hold_time(type) && can_hold_time(column->type) &&
						!(is_text_key && layout->is_list && type != DAY_TYPE_TEXT);
	shape->adopts_format = is_text_key && layout->format_is_open;
	shape->to = column;
	shape->from = *column;
	shape->from.type = type;
	shape->from.attnum = entry->resno;

	converted = makeNode(CaseTestExpr);
	converted->typeId = plain_type(column->type);
	converted->typeMod = -1;
	converted->collation = get_typcollation(converted->typeId);
	return (Expr *) converted;
}

RowShape *
shape_begin(Relation table, List *given, DayColumn *column, const PartitionLayout *layout,
			const DateADT *day)
{
	RowShape *shape = palloc0(sizeof(RowShape));
	TupleDesc columns = CreateTupleDescCopy(RelationGetDescr(table));
	TargetEntry **matches = match_columns(table, given);
	List *values = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute target = TupleDescAttr(RelationGetDescr(table), i);
		Expr *value;

		if (target->attisdropped || target->attgenerated)
			value = (Expr *) makeNullConst(INT4OID, -1, InvalidOid);
		else if (column != NULL && target->attnum == column->attnum)
			value = assignment_cast(matches[i] ? day_value_of(shape, matches[i], column, layout)
											   : fixed_day(column, day),
									table, target);
		else if (matches[i] != NULL)
			value = assignment_cast(value_of(matches[i]), table, target);
		else
			value = column_default(table, target);
		values = lappend(values, makeTargetEntry(value, target->attnum, NULL, false));
	}
	shape->context = CreateStandaloneExprContext();
	shape->projection = ExecBuildProjectionInfo(
		values, shape->context, MakeSingleTupleTableSlot(columns, &TTSOpsVirtual), NULL, NULL);
	return shape;
}

/* Rewrites the day that a text begins with, and keeps what follows it. */
static Datum
reformat_text(RowShape *shape, Datum value, DateADT day)
{
	text *string = DatumGetTextPP(value);
	const char *bytes = VARDATA_ANY(string);
	DayFormat format =
		bytes[4] == '-' || bytes[4] == '/' ? (DayFormat) bytes[4] : DAY_FORMAT_COMPACT;
	int day_length = format == DAY_FORMAT_COMPACT ? 8 : 10;
	int length = bpchartruelen((char *) bytes, VARSIZE_ANY_EXHDR(string));

	if (shape->adopts_format)
		shape->to->format = format;
	shape->adopts_format = false;
	if (format == shape->to->format && length == VARSIZE_ANY_EXHDR(string))
		return value;
	return CStringGetTextDatum(psprintf("%s%.*s", day_format(day, shape->to->format),
										length - day_length, bytes + day_length));
}

static Datum
convert_day(RowShape *shape, Datum value, bool isnull)
{
	DateADT day = day_column_read(&shape->from, value, isnull);
	bool absolute = shape->to->type == DAY_TYPE_TIMESTAMPTZ;

	if (!shape->keeps_time)
		return day_column_value(shape->to, day);
	if (shape->from.type == shape->to->type)
		return reformat_text(shape, value, day);
	return day_column_time_value(shape->to,
								 day_column_read_time(&shape->from, value, false, absolute));
}

TupleTableSlot *
shape_row(RowShape *shape, TupleTableSlot *row)
{
	ExprContext *context = shape->context;

	ResetExprContext(context);
	context->ecxt_scantuple = row;
	if (shape->converts_day)
	{
		MemoryContext previous = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
		bool isnull;
		Datum value = slot_getattr(row, shape->from.attnum, &isnull);

		context->caseValue_datum = convert_day(shape, value, isnull);
		context->caseValue_isNull = false;
		MemoryContextSwitchTo(previous);
	}
	return ExecProject(shape->projection);
}

void
shape_end(RowShape *shape)
{
	FreeExprContext(shape->context, true);
}

void
require_overwritten_day(const DayColumn *column, DateADT day, DateADT overwritten)
{
	if (day != overwritten)
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("the query returned a row of %s while overwriting %s of \"%s\"",
					   day_text(day), day_text(overwritten), column->table),
				errhint("Filter the query on $1, or leave column \"%s\" out of it.", column->name));
}

static char *
value_sql(TargetEntry *entry)
{
	Const *literal = (Const *) value_of(entry);

	if (!IsA(literal, Const))
		return psprintf("q.%s", quote_identifier(entry->resname));
	return literal->constisnull ? "NULL" : quote_literal_cstr(DatumGetCString(literal->constvalue));
}

/* Workers know nothing of the table's definition, so the call carries what they need. */
static char *
day_sql(TargetEntry *entry, DayColumn *column, const PartitionLayout *layout, const DateADT *day)
{
	char *type = format_type_be_qualified(plain_type(column->type));
	RowShape shape = {0};

	if (entry == NULL)
		return day_column_literal(column, *day);
	day_value_of(&shape, entry, column, layout);
	return psprintf(
		CATALOG_SCHEMA ".overwritten_day(q.%s%s, NULL::%s, %s, %s, %s, '%.1s', %s, %s, %s)",
		quote_identifier(entry->resname), shape.converts_day ? "" : psprintf("::%s", type), type,
		quote_literal_cstr(column->table), quote_literal_cstr(column->name),
		quote_literal_cstr(pg_get_timezone_name(column->zone)),
		(char[]){(char) column->format, '\0'}, shape.converts_day ? "true" : "false",
		shape.keeps_time ? "true" : "false", day ? quote_literal_cstr(day_text(*day)) : "NULL");
}

char *
shape_as_sql(Relation table, List *given, DayColumn *column, const PartitionLayout *layout,
			 const DateADT *day, List **names)
{
	TargetEntry **matches = match_columns(table, given);
	List *values = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute target = TupleDescAttr(RelationGetDescr(table), i);
		bool is_day = column != NULL && target->attnum == column->attnum;

		if (target->attgenerated || (matches[i] == NULL && !is_day))
			continue;
		*names = lappend(*names, pstrdup(NameStr(target->attname)));
		values = lappend(values,
						 is_day ? day_sql(matches[i], column, layout, day) : value_sql(matches[i]));
	}
	return join_with_commas(values);
}

enum
{
	ARG_VALUE,
	ARG_STORED_AS,
	ARG_TABLE,
	ARG_COLUMN,
	ARG_ZONE,
	ARG_SEPARATOR,
	ARG_CONVERTS,
	ARG_KEEPS_TIME,
	ARG_DAY
};

static RowShape *
shape_from_arguments(FunctionCallInfo fcinfo)
{
	MemoryContext previous = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	RowShape *shape = palloc0(sizeof(RowShape));
	Oid from = get_fn_expr_argtype(fcinfo->flinfo, ARG_VALUE);
	Oid to = get_fn_expr_argtype(fcinfo->flinfo, ARG_STORED_AS);

	shape->converts_day = argument_flag(ARG_CONVERTS);
	shape->keeps_time = argument_flag(ARG_KEEPS_TIME);
	shape->to = palloc(sizeof(DayColumn));
	*shape->to = (DayColumn){
		.table = argument_require_text(fcinfo, ARG_TABLE, "table"),
		.name = argument_require_text(fcinfo, ARG_COLUMN, "column"),
		.type = day_type_of(to),
		.zone = pg_tzset(argument_require_text(fcinfo, ARG_ZONE, "zone")),
		.format = (DayFormat) argument_require_text(fcinfo, ARG_SEPARATOR, "separator")[0],
	};
	shape->from = *shape->to;
	shape->from.type = day_type_of(from);
	wire_require(shape->from.type != DAY_TYPE_NONE && shape->to->type != DAY_TYPE_NONE &&
				 to == plain_type(shape->to->type) && shape->to->zone != NULL &&
				 strchr("-/", shape->to->format) != NULL && (shape->converts_day || from == to));
	wire_require(!shape->keeps_time ||
				 (can_hold_time(shape->from.type) && can_hold_time(shape->to->type) &&
				  (shape->from.type != shape->to->type || to == TEXTOID)));
	MemoryContextSwitchTo(previous);
	return shape;
}

/* What shape_row() and the overwrite do with a row's day, for rows that stay on a worker. */
PG_FUNCTION_INFO_V1(warehouse_overwritten_day);
Datum
warehouse_overwritten_day(PG_FUNCTION_ARGS)
{
	Datum value = PG_GETARG_DATUM(ARG_VALUE);
	RowShape *shape;
	DateADT day;

	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = shape_from_arguments(fcinfo);
	shape = fcinfo->flinfo->fn_extra;
	day = day_column_read(&shape->from, value, PG_ARGISNULL(ARG_VALUE));
	if (!PG_ARGISNULL(ARG_DAY) && day != PG_GETARG_DATEADT(ARG_DAY))
	{
		day_require_valid(PG_GETARG_DATEADT(ARG_DAY), "day");
		require_overwritten_day(shape->to, day, PG_GETARG_DATEADT(ARG_DAY));
	}
	return shape->converts_day ? convert_day(shape, value, false) : value;
}
