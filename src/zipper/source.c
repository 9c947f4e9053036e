/* Finds the columns of a zipper's source, and reads the day and moment of its rows. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "table/day_lookup.h"
#include "table/relation.h"
#include "zipper/source.h"

typedef struct SelectList
{
	List *names;
	Form_pg_attribute *cast_to;
} SelectList;

/* Adds a column, cast to the target column if one is given, and returns its position. */
static int
select_column(SelectList *list, Form_pg_attribute from, Form_pg_attribute to)
{
	list->cast_to[list_length(list->names)] = to;
	list->names = lappend(list->names, NameStr(from->attname));
	return list_length(list->names) - 1;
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

		source->positions[column] = select_column(list, from, to);
		if (!needs_cast(from, to))
			uncast = source->positions[column];
	}
	for (int i = 0; i < lengthof(roles); i++)
	{
		if (!zipper_column_is_named(roles[i], name))
			continue;
		if (uncast == NO_POSITION)
			uncast = select_column(list, from, NULL);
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
	SelectList list = {.cast_to = palloc(sizeof(Form_pg_attribute) * 2 * columns->natts)};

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
	source->reader = day_reader_make(relation, list.names, zipper->table, list.cast_to,
									 &source->day, source->day_position);
	source->columns = source->reader->casts->columns;
	return source;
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
