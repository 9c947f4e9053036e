/*
 * Reads a zipper's source through an ordinary query, so that views, partitions,
 * foreign tables and rights all work as they do elsewhere.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "tcop/tcopprot.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "zipper/source.h"

typedef struct SelectList
{
	List *names;
	List *entries;
	List *cast_names;
} SelectList;

typedef struct SourceScan
{
	Source *source;
	List *ranges;
	SourceCallback callback;
	void *state;
} SourceScan;

/* Adds a column, cast to the target column if one is given, and returns its position. */
static int
select_column(SelectList *list, Form_pg_attribute from, Zipper *zipper, Form_pg_attribute to)
{
	int position = list_length(list->names);
	Expr *value = (Expr *) makeVar(OUTER_VAR, (AttrNumber) (position + 1), from->atttypid,
								   from->atttypmod, from->attcollation, 0);

	if (to != NULL)
	{
		value = assignment_cast(value, zipper->table, to);
		list->cast_names = lappend(list->cast_names, NameStr(to->attname));
	}
	list->names = lappend(list->names, pstrdup(NameStr(from->attname)));
	list->entries =
		lappend(list->entries, makeTargetEntry(value, (AttrNumber) (position + 1), NULL, false));
	return position;
}

static int
zipper_column_named(const Zipper *zipper, const char *name)
{
	for (int i = 0; i < zipper->column_count; i++)
	{
		if (strcmp(zipper->columns[i].name, name) == 0)
			return i;
	}
	return NO_POSITION;
}

/* Keeps the source's order: a scan that selects all of a table hands over its tuples as they are.
 */
static void
select_source_column(Source *source, SelectList *list, Form_pg_attribute from)
{
	ZipperDefinition *definition = source->zipper->definition;
	const char *name = NameStr(from->attname);
	const char *roles[] = {definition->day_column, definition->changed_at,
						   definition->deleted_column};
	int *role_positions[] = {&source->day_position, &source->changed_position,
							 &source->deleted_position};
	int column = zipper_column_named(source->zipper, name);
	int uncast = NO_POSITION;

	if (column != NO_POSITION)
	{
		Form_pg_attribute to = source->zipper->columns[column].attribute;
		bool fits = from->atttypid == to->atttypid &&
					(to->atttypmod < 0 || from->atttypmod == to->atttypmod);

		source->positions[column] = select_column(list, from, source->zipper, fits ? NULL : to);
		if (fits)
			uncast = source->positions[column];
	}
	for (int i = 0; i < lengthof(roles); i++)
	{
		if (!zipper_column_is_named(roles[i], name))
			continue;
		if (uncast == NO_POSITION)
			uncast = select_column(list, from, NULL, NULL);
		*role_positions[i] = uncast;
	}
}

static void
prepare_changed_at(Source *source, Relation relation)
{
	ZipperDefinition *definition = source->zipper->definition;
	Form_pg_attribute column = column_require(relation, definition->changed_at);
	Oid less_than = lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr;

	if (definition->instant || day_type_of(column->atttypid) != DAY_TYPE_NONE)
		day_column_init(&source->changed, relation, definition->changed_at,
						definition->common.zone);
	if (!OidIsValid(less_than))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("column \"%s\" of \"%s\" has type %s, which has no order",
					   definition->changed_at, source->name, format_type_be(column->atttypid)),
				errhint("Use a time or a sequence number as changed_at."));
	source->changed.keeps_order = true;
	if (!definition->instant &&
		zipper_column_is_named(definition->day_column, definition->changed_at))
		source->day.note = "As changed_at it also gives each row its day, unless zip_define gets "
						   "another day_column, or '' for none.";
	source->changed_order.ssup_cxt = CurrentMemoryContext;
	source->changed_order.ssup_collation = column->attcollation;
	source->changed_order.ssup_nulls_first = true;
	PrepareSortSupportFromOrderingOp(less_than, &source->changed_order);
}

static void
check_deleted_column(Relation relation, const char *name)
{
	Oid type = getBaseType(column_require(relation, name)->atttypid);

	if (type != BOOLOID && type != INT2OID && type != INT4OID && type != INT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" has type %s, which cannot mark a deletion", name,
					   RelationGetRelationName(relation), format_type_be(type)),
				errhint("Use a boolean or an integer; a view can derive one, as in op = 'D'."));
}

Source *
source_prepare(Zipper *zipper, Relation relation)
{
	ZipperDefinition *definition = zipper->definition;
	TupleDesc columns = RelationGetDescr(relation);
	Source *source = palloc0(sizeof(Source));
	SelectList list = {0};

	source->zipper = zipper;
	source->name = pstrdup(RelationGetRelationName(relation));
	require_all_rows_visible(RelationGetRelid(relation));
	for (int i = 0; i < zipper->column_count; i++)
		column_require(relation, zipper->columns[i].name);
	if (definition->day_column != NULL)
		day_column_init(&source->day, relation, definition->day_column, definition->common.zone);
	if (definition->changed_at != NULL)
		prepare_changed_at(source, relation);
	if (definition->deleted_column != NULL)
		check_deleted_column(relation, definition->deleted_column);

	source->positions = palloc(sizeof(int) * zipper->column_count);
	source->day_position = source->changed_position = source->deleted_position = NO_POSITION;
	for (int i = 0; i < columns->natts; i++)
	{
		if (!TupleDescAttr(columns, i)->attisdropped)
			select_source_column(source, &list, TupleDescAttr(columns, i));
	}
	source->query = psprintf("SELECT %s FROM %s", names_to_sql(list.names, ""),
							 relation_sql_name(RelationGetRelid(relation)));
	source->columns = ExecTypeFromTL(list.entries);
	source->context = CreateStandaloneExprContext();
	source->cast_names = names_to_sql(list.cast_names, "");
	if (list.cast_names != NIL)
		source->casts = ExecBuildProjectionInfo(
			list.entries, source->context,
			MakeSingleTupleTableSlot(source->columns, &TTSOpsVirtual), NULL, NULL);
	return source;
}

static TupleTableSlot *
cast_row(Source *source)
{
	ErrorContextCallback context = {error_context_stack, describe_failed_cast, source->cast_names};
	TupleTableSlot *row;

	error_context_stack = &context;
	row = ExecProject(source->casts);
	error_context_stack = context.previous;
	return row;
}

static void
scan_row(void *state, TupleTableSlot *slot)
{
	SourceScan *scan = state;
	Source *source = scan->source;
	MemoryContext previous = MemoryContextSwitchTo(source->context->ecxt_per_tuple_memory);
	Row row = row_in_slot(slot, NULL);
	DateADT day = source_row_day(source, &row, ((DayRange *) llast(scan->ranges))->last);

	prefetch_following_rows(slot);
	if (day_ranges_contain(scan->ranges, day))
	{
		source->context->ecxt_outertuple = slot;
		scan->callback(scan->state, source->casts ? cast_row(source) : slot, day);
	}
	MemoryContextSwitchTo(previous);
	if (!source->context->ecxt_per_tuple_memory->isReset)
		ResetExprContext(source->context);
}

static char *
scan_query(Source *source, List *ranges)
{
	if (source->day_position == NO_POSITION)
		return source->query;
	return psprintf("%s WHERE %s", source->query, day_ranges_condition(&source->day, ranges));
}

/* With no day column, every row belongs to the last day of the ranges. */
void
source_scan(Source *source, List *ranges, SourceCallback callback, void *state)
{
	if (ranges == NIL)
		return;
	query_stream(&(QueryStream){
		.sql = scan_query(source, ranges),
		.parallel = source->casts == NULL,
		.refuse_row_security = true,
		.refuse_reloads = true,
		.row = scan_row,
		.state = &(SourceScan){source, ranges, callback, state},
	});
}

/* The planner's estimate. */
Cost
source_scan_cost(Source *source, List *ranges)
{
	return query_plan(scan_query(source, ranges), NULL)->planTree->total_cost;
}

DateADT
source_row_day(Source *source, const Row *row, DateADT whole_source_day)
{
	int position = source->day_position;

	if (position == NO_POSITION)
		return whole_source_day;
	return day_column_read(&source->day, row->values[position], row->nulls[position]);
}

Moment
source_row_moment(Source *source, const Row *row, DateADT day)
{
	Periods *periods = &source->zipper->periods;
	int position = source->changed_position;

	if (!periods->instant)
		return day;
	return periods_round(periods, day_column_read_time(&source->changed, row->values[position],
													   row->nulls[position], periods->absolute));
}

static bool
read_text_time(Source *source, const Row *row, int64 *time)
{
	int position = source->changed_position;

	return source->changed.type == DAY_TYPE_TEXT && !row->nulls[position] &&
		   day_column_try_read_time(&source->changed, row->values[position], true, time);
}

/* Times written as text compare as times, whatever their format. */
int
source_compare_changed(Source *source, const Row *a, const Row *b)
{
	int position = source->changed_position;
	int64 a_time, b_time;

	if (position == NO_POSITION)
		return 0;
	if (read_text_time(source, a, &a_time) && read_text_time(source, b, &b_time))
		return (a_time > b_time) - (a_time < b_time);
	return ApplySortComparator(a->values[position], a->nulls[position], b->values[position],
							   b->nulls[position], &source->changed_order);
}
