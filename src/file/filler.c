/*
 * Reads each text as its column's type, and checks the row against the table's
 * constraints.  The overwrite checks them too, but perhaps thousands of rows later,
 * when the line is no longer known.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "file/date_text.h"
#include "file/filler.h"
#include "table/day_lookup.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "table/session.h"

/* With more digits in its fraction, PostgreSQL rounds a time and day_parse() does not. */
#define MAX_PLAIN_TIME_LENGTH ((int) sizeof("YYYY-MM-DD HH:MM:SS.ffffff") - 1)

typedef struct FilledColumn
{
	const char *name;
	Oid type;
	Oid base_type; /* under any domain */
	int32 typmod;
	bool is_string;
	FmgrInfo input;
	Oid input_parameter;
	ExprState *otherwise; /* NULL if it is dropped or generated, and so takes no value */
	bool is_set;
} FilledColumn;

struct RowFiller
{
	const FileFeed *feed;
	FilePlace *place;
	int settings;
	Relation table;
	EState *estate;
	ResultRelInfo *checked; /* NULL if there is nothing to check, or a trigger may mend a row */
	TupleTableSlot *row;
	int count;
	FilledColumn *columns;

	DateADT day;
	DayColumn day_column; /* its attnum is 0 if there is none */
	Datum day_value;
	int name_column;
	int line_column;
};

static void
prepare_column(FilledColumn *column, Relation table, Form_pg_attribute attribute)
{
	Oid input;

	*column = (FilledColumn){
		.name = pstrdup(NameStr(attribute->attname)),
		.type = attribute->atttypid,
		.base_type = getBaseType(attribute->atttypid),
		.typmod = attribute->atttypmod,
	};
	column->is_string = TypeCategory(column->base_type) == TYPCATEGORY_STRING;
	getTypeInputInfo(column->type, &input, &column->input_parameter);
	fmgr_info(input, &column->input);
	if (!attribute->attgenerated)
		column->otherwise = ExecInitExpr(column_default(table, attribute), NULL);
}

static void
prepare_day(RowFiller *filler)
{
	DayColumn *column = &filler->day_column;

	day_column_init(column, filler->table, filler->feed->day_column, session_timezone);
	if (column->type == DAY_TYPE_TEXT)
		take_format_from_rows(column, filler->feed->target);
	filler->day_value = day_column_value(column, filler->day);
}

RowFiller *
filler_begin(const FileFeed *feed, DateADT day, FilePlace *place)
{
	RowFiller *filler = palloc(sizeof(RowFiller));
	Relation table = table_open(feed->target, NoLock);
	TupleDesc columns = RelationGetDescr(table);

	*filler = (RowFiller){
		.feed = feed,
		.place = place,
		.settings = NewGUCNestLevel(),
		.table = table,
		.estate = CreateExecutorState(),
		.row = MakeSingleTupleTableSlot(CreateTupleDescCopy(columns), &TTSOpsVirtual),
		.count = columns->natts,
		.columns = palloc0(sizeof(FilledColumn) * columns->natts),
		.day = day,
		.name_column = get_attnum(feed->target, FILE_NAME_COLUMN) - 1,
		.line_column = get_attnum(feed->target, FILE_LINE_COLUMN) - 1,
	};

	/* With the year first, a date within an array or a range is not guessed at either. */
	setting_override("datestyle", psprintf("ISO, %s", feed->date_order ? feed->date_order : "YMD"));
	for (int i = 0; i < columns->natts; i++)
	{
		if (!TupleDescAttr(columns, i)->attisdropped)
			prepare_column(&filler->columns[i], table, TupleDescAttr(columns, i));
	}
	if (feed->day_column != NULL)
		prepare_day(filler);
	if (columns->constr != NULL && !(table->trigdesc && table->trigdesc->trig_insert_before_row))
	{
		filler->checked = makeNode(ResultRelInfo);
		InitResultRelInfo(filler->checked, table, 0, NULL, 0);
	}
	return filler;
}

void
filler_end(RowFiller *filler)
{
	ExecDropSingleTupleTableSlot(filler->row);
	FreeExecutorState(filler->estate);
	table_close(filler->table, NoLock);
	AtEOXact_GUC(true, filler->settings);
}

MemoryContext
filler_clear(RowFiller *filler)
{
	ExecClearTuple(filler->row);
	ResetPerTupleExprContext(filler->estate);
	return GetPerTupleMemoryContext(filler->estate);
}

/* The usual form of a date or time, which the types' own functions read several times slower. */
static bool
read_plain_time(const FilledColumn *column, const char *text, Datum *value)
{
	int length = (int) strlen(text);
	ParsedDay parsed;
	Timestamp time;

	if (column->type != column->base_type || column->typmod >= 0 ||
		length > MAX_PLAIN_TIME_LENGTH || !day_parse(text, length, &parsed) || !parsed.padded ||
		(parsed.has_offset && column->type != TIMESTAMPTZOID))
		return false;
	time = parsed.day * USECS_PER_DAY + parsed.time - parsed.offset * USECS_PER_SEC;
	*value = column->type == DATEOID ? DateADTGetDatum(parsed.day) : TimestampGetDatum(time);
	return parsed.has_offset || column->type != TIMESTAMPTZOID;
}

static void
require_clear_time(const RowFiller *filler, const FilledColumn *column, const char *text)
{
	DateClarity clarity = date_clarity(text);

	if (clarity == DATE_IS_NONE)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("\"%s\" is not a date", text));
	if (clarity == DATE_NEEDS_ORDER && filler->feed->date_order == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("the order of day, month and year in \"%s\" is not known", text),
				errhint("Give file_define a \"date_order\": 'DMY', 'MDY' or 'YMD'."));
	if (column->base_type == TIMESTAMPOID && time_names_zone(text))
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("\"%s\" has a time zone, which the column would drop", text),
				errhint("Give the column the type timestamptz."));
}

/* A program that keeps integers as floats writes 12.0.  But 12.000 may be thousands. */
static void
cut_zero_fraction(char *text)
{
	char *point = strchr(text, '.');

	if (point != NULL && strcmp(point, ".0") == 0)
		*point = '\0';
}

static Datum
read_value(const RowFiller *filler, FilledColumn *column, char *text)
{
	Oid type = column->base_type;
	Datum value;

	if (text != NULL && (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID))
	{
		if (read_plain_time(column, text, &value))
			return value;
		require_clear_time(filler, column, text);
	}
	else if (text != NULL && (type == INT2OID || type == INT4OID || type == INT8OID))
		cut_zero_fraction(text);
	return InputFunctionCall(&column->input, text, column->input_parameter, column->typmod);
}

void
filler_set_value(RowFiller *filler, int column, Datum value)
{
	if (filler->columns[column].is_set)
	{
		filler->place->column = filler->columns[column].name;
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN), errmsg("the row has two values for it"));
	}
	filler->columns[column].is_set = true;
	filler->row->tts_values[column] = value;
	filler->row->tts_isnull[column] = false;
}

/* The text may be NULL.  So is a blank one, unless the column holds text. */
void
filler_set_text(RowFiller *filler, int column, char *text)
{
	FilledColumn *filled = &filler->columns[column];

	if (filled->otherwise == NULL)
		return;
	if (!filled->is_string && is_blank(text))
		text = NULL;
	filler->place->column = filled->name;
	filler_set_value(filler, column, read_value(filler, filled, text));
	filler->row->tts_isnull[column] = text == NULL;
	filler->place->column = NULL;
}

static void
fill_day(RowFiller *filler)
{
	int column = filler->day_column.attnum - 1;
	DateADT day;

	if (!filler->columns[column].is_set)
	{
		filler_set_value(filler, column, filler->day_value);
		return;
	}
	filler->place->column = filler->columns[column].name;
	day = day_column_read(&filler->day_column, filler->row->tts_values[column],
						  filler->row->tts_isnull[column]);
	if (day != filler->day)
		ereport(
			ERROR, errcode(ERRCODE_CHECK_VIOLATION),
			errmsg("the row is of %s, but the file is of %s", day_text(day), day_text(filler->day)),
			errhint("Choose a \"day_column\" that the files do not have."));
	filler->place->column = NULL;
}

static bool
is_unset(const RowFiller *filler, int column)
{
	return column >= 0 && !filler->columns[column].is_set;
}

/* The row lasts until filler_clear(). */
TupleTableSlot *
filler_finish(RowFiller *filler, const DeliveredFile *file)
{
	TupleTableSlot *row = filler->row;

	if (filler->day_column.attnum > 0)
		fill_day(filler);
	if (is_unset(filler, filler->name_column))
		filler_set_text(
			filler, filler->name_column,
			pg_any_to_server(file->name, (int) strlen(file->name), GetDatabaseEncoding()));
	if (is_unset(filler, filler->line_column))
		filler_set_text(filler, filler->line_column, psprintf(INT64_FORMAT, filler->place->line));
	for (int i = 0; i < filler->count; i++)
	{
		FilledColumn *column = &filler->columns[i];

		if (column->otherwise == NULL)
			row->tts_isnull[i] = true;
		else if (!column->is_set)
			row->tts_values[i] = ExecEvalExpr(
				column->otherwise, GetPerTupleExprContext(filler->estate), &row->tts_isnull[i]);
		column->is_set = false;
	}
	ExecStoreVirtualTuple(row);
	if (filler->checked != NULL)
		row_complete(filler->checked, row, filler->estate);
	return row;
}
