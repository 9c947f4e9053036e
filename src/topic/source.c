/* Reads days of a topic's source: tallies them, and converts their rows for sorting. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/rel.h"

#include "table/arguments.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "topic/source.h"

typedef struct Reader
{
	const Layout *layout;
	DayColumn *day_column;
	bool absolute; /* its times may name instants */
	List *ranges;
	SortedRows *rows;

	List *names; /* of the columns selected */
	int count;
	int *all_columns;
	ExprState **casts; /* NULL where a column has the right type */
	ExprContext *context;
	Row row;

	List *tallies;
	DayTally *tally; /* of the row before */
} Reader;

TupleDesc
source_row_columns(const Layout *layout)
{
	TupleDesc columns = CreateTemplateTupleDesc(SOURCE_TIME(layout) + (layout->latest > 0));

	for (int i = 1; i <= SOURCE_TIME(layout); i++)
		TupleDescCopyEntry(columns, i, layout->daily, i);
	if (layout->latest > 0)
		TupleDescInitEntry(columns, SOURCE_TIME(layout) + 1, "time", INT8OID, -1, 0);
	return columns;
}

/* Values are cast as INSERT would, since the source may have been made again with other types. */
static void
prepare_casts(Reader *reader, Relation source)
{
	const Layout *layout = reader->layout;
	Relation target = RelationIdGetRelation(layout->topic->target);

	for (int i = 0; i < reader->count; i++)
	{
		Form_pg_attribute from = column_require(source, list_nth(reader->names, i));
		Form_pg_attribute to = TupleDescAttr(layout->daily, i);
		Var *value = makeVar(1, i + 1, from->atttypid, from->atttypmod, from->attcollation, 0);

		if (i != DAILY_DAY(layout) && (from->atttypid != to->atttypid ||
									   (to->atttypmod >= 0 && from->atttypmod != to->atttypmod)))
			reader->casts[i] = ExecInitExpr(assignment_cast((Expr *) value, target, to), NULL);
	}
	RelationClose(target);
}

static void
check_row(const Reader *reader, DateADT day)
{
	const Layout *layout = reader->layout;

	for (int i = 0; i < layout->keys; i++)
	{
		if (reader->row.nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("key column \"%s\" of \"%s\" is NULL in a row of %s",
						   column_name_at(layout->daily, i), reader->day_column->table,
						   day_text(day)),
					errhint("Correct the row, or leave it out with a view."));
	}

	/* Such a value could never be subtracted again. */
	for (int i = 0; i < layout->measures; i++)
	{
		Numeric value;

		if (!layout->is_numeric[i] || reader->row.nulls[DAILY_SUM(layout, i)])
			continue;
		value = DatumGetNumeric(reader->row.values[DAILY_SUM(layout, i)]);
		if (numeric_is_nan(value) || numeric_is_inf(value))
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("measure \"%s\" of \"%s\" is not a finite number in a row of %s",
						   (char *) list_nth(layout->topic->measures, i), reader->day_column->table,
						   day_text(day)),
					errhint("Correct the row, or leave it out with a view."));
	}
}

static void
cast_value(Reader *reader, int i)
{
	ErrorContextCallback context = {error_context_stack, describe_failed_cast,
									list_nth(reader->names, i)};

	error_context_stack = &context;
	reader->row.values[i] = ExecEvalExpr(reader->casts[i], reader->context, &reader->row.nulls[i]);
	error_context_stack = context.previous;
}

static void
sort_row(Reader *reader, TupleTableSlot *slot, DateADT day)
{
	const Layout *layout = reader->layout;
	MemoryContext previous = MemoryContextSwitchTo(reader->context->ecxt_per_tuple_memory);
	Row row = reader->row;

	reader->context->ecxt_scantuple = slot;
	for (int i = 0; i < reader->count; i++)
	{
		row.values[i] = slot->tts_values[i];
		row.nulls[i] = slot->tts_isnull[i];
		if (reader->casts[i] != NULL)
			cast_value(reader, i);
	}
	if (layout->latest > 0)
		row.values[SOURCE_TIME(layout)] = Int64GetDatum(day_column_read_time(
			reader->day_column, row.values[DAILY_DAY(layout)], false, reader->absolute));
	row.values[DAILY_DAY(layout)] = DateADTGetDatum(day);
	check_row(reader, day);
	sorted_rows_put(reader->rows, row);
	MemoryContextSwitchTo(previous);
	ResetExprContext(reader->context);
}

static void
read_row(void *state, TupleTableSlot *slot)
{
	Reader *reader = state;
	int column = DAILY_DAY(reader->layout);
	DateADT day;

	slot_getallattrs(slot);
	day = day_column_read(reader->day_column, slot->tts_values[column], slot->tts_isnull[column]);
	if (reader->tally == NULL || reader->tally->day != day)
	{
		if (!day_ranges_contain(reader->ranges, day))
			return;
		reader->tally = day_tally_enter(&reader->tallies, day, sizeof(DayTally));
	}
	reader->tally->rows++;
	fingerprint_add(&reader->tally->fingerprint,
					fingerprint_row(slot, reader->all_columns, reader->count));
	if (reader->rows != NULL)
		sort_row(reader, slot, day);
}

List *
source_read(const Layout *layout, Relation source, DayColumn *day_column, List *ranges,
			SortedRows *rows)
{
	const Topic *topic = layout->topic;
	List *names = lappend(list_copy(topic->key), topic->day_column);
	Reader reader = {.layout = layout, .day_column = day_column, .ranges = ranges, .rows = rows};

	if (ranges == NIL)
		return NIL;
	names = list_concat(list_concat(names, topic->measures), topic->latest);
	reader.absolute = day_column->type == DAY_TYPE_TIMESTAMPTZ || day_column->type == DAY_TYPE_TEXT;
	reader.names = names;
	reader.count = list_length(names);
	reader.all_columns = palloc(sizeof(int) * reader.count);
	for (int i = 0; i < reader.count; i++)
		reader.all_columns[i] = i;
	reader.casts = palloc0(sizeof(ExprState *) * reader.count);
	reader.row = row_make(reader.count + 1);
	reader.context = CreateStandaloneExprContext();
	prepare_casts(&reader, source);

	query_stream(&(QueryStream){
		.sql = psprintf("SELECT %s FROM %s WHERE %s", names_to_sql(names, ""),
						relation_sql_name(RelationGetRelid(source)),
						day_ranges_condition(day_column, ranges)),
		.parallel = true,
		.refuse_row_security = true,
		.refuse_reloads = true,
		.row = read_row,
		.state = &reader,
	});
	FreeExprContext(reader.context, true);
	return reader.tallies;
}
