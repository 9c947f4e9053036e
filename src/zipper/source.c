/* Finds the columns of a zipper's source, and reads the day and moment of its rows. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "citus/shards.h"
#include "table/arguments.h"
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

/* If a parameter names the column, notes the position of its value as the source has it. */
static void
select_for_role(SelectList *list, Form_pg_attribute from, const char *role, int *uncast,
				int *position)
{
	if (!same_text(role, NameStr(from->attname)))
		return;
	if (*uncast == NO_POSITION)
		*uncast = select_column(list, from, NULL);
	*position = *uncast;
}

/* Keeps the source's order, since a scan of all columns hands over its tuples as they are. */
static void
select_source_column(Source *source, SelectList *list, Form_pg_attribute from)
{
	ZipperDefinition *definition = source->zipper->definition;
	int column = zipper_column_named(source->zipper, NameStr(from->attname));
	int uncast = NO_POSITION;

	if (column != NO_POSITION)
	{
		Form_pg_attribute to = source->zipper->columns[column].attribute;

		source->positions[column] = select_column(list, from, to);
		if (!needs_cast(from, to))
			uncast = source->positions[column];
	}
	select_for_role(list, from, definition->day_column, &uncast, &source->day_position);
	select_for_role(list, from, definition->changed_at, &uncast, &source->changed_position);
	select_for_role(list, from, definition->deleted_column, &uncast, &source->deleted_position);
	for (int i = 0; i < source->sequence_count; i++)
		select_for_role(list, from, list_nth(definition->sequence, i), &uncast,
						&source->sequence_positions[i]);
}

/* NULL is least. */
static void
prepare_order(SortSupport order, Relation relation, const char *name, const char *parameter)
{
	Form_pg_attribute column = column_require(relation, name);
	Oid less_than = lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr;

	if (!OidIsValid(less_than))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("column \"%s\" of \"%s\" has type %s, which has no order", name,
					   RelationGetRelationName(relation), format_type_be(column->atttypid)),
				errhint("Use a time or a sequence number as %s.", parameter));
	*order =
		(SortSupportData){CurrentMemoryContext, column->attcollation, .ssup_nulls_first = true};
	PrepareSortSupportFromOrderingOp(less_than, order);
}

static void
prepare_changed_at(Source *source, Relation relation)
{
	ZipperDefinition *definition = source->zipper->definition;
	Form_pg_attribute column = column_require(relation, definition->changed_at);

	if (definition->instant || day_type_of(column->atttypid) != DAY_TYPE_NONE)
		day_column_init(&source->changed, relation, definition->changed_at,
						definition->common.zone);
	prepare_order(&source->changed_order, relation, definition->changed_at, "changed_at");
	source->changed.keeps_order = true;
	if (!definition->instant && same_text(definition->day_column, definition->changed_at))
		source->day.note = "As changed_at it also gives each row its day, unless zip_define gets "
						   "another day_column, or '' for none.";
}

static void
prepare_sequence(Source *source, Relation relation)
{
	List *names = source->zipper->definition->sequence;

	source->sequence_count = list_length(names);
	source->sequence_positions = palloc(sizeof(int) * source->sequence_count);
	source->sequence_order = palloc(sizeof(SortSupportData) * source->sequence_count);
	for (int i = 0; i < source->sequence_count; i++)
		prepare_order(&source->sequence_order[i], relation, list_nth(names, i), "sequence");
}

static void
prepare_deleted_column(Source *source, Relation relation)
{
	ZipperDefinition *definition = source->zipper->definition;
	char *name = definition->deleted_column;
	Form_pg_attribute column = memcpy(palloc(ATTRIBUTE_FIXED_PART_SIZE),
									  column_require(relation, name), ATTRIBUTE_FIXED_PART_SIZE);
	Oid type = getBaseType(column->atttypid);
	ListCell *cell;

	source->deleted = zipper_column(name, column);
	foreach (cell, definition->deleted_values)
	{
		Datum *value = palloc(sizeof(Datum));

		*value = column_parse(&source->deleted, lfirst(cell), "deleted_values");
		source->deleted_values = lappend(source->deleted_values, value);
	}
	if (source->deleted_values == NIL && type != BOOLOID && type != INT2OID && type != INT4OID &&
		type != INT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" has type %s, which cannot mark a deletion", name,
					   source->name, format_type_be(type)),
				errhint("Name the values that do with \"deleted_values\", as in '{d}'."));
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
		prepare_deleted_column(source, relation);
	prepare_sequence(source, relation);

	source->positions = palloc(sizeof(int) * zipper->column_count);
	source->day_position = source->changed_position = source->deleted_position = NO_POSITION;
	for (int i = 0; i < columns->natts; i++)
	{
		if (!TupleDescAttr(columns, i)->attisdropped)
			select_source_column(source, &list, TupleDescAttr(columns, i));
	}
	source->reader = day_reader_make(relation, list.names, zipper->table, list.cast_to,
									 &source->day, source->day_position);
	source->reader->rows_are_here = !is_sharded(RelationGetRelid(relation));
	source->columns = source->reader->casts->columns;
	source->key_hasher = row_hasher_create(source->columns, source->positions, zipper->key_end);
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

/* The row's changed_at, as the table would store it. */
Moment
source_row_instant(Source *source, const Row *row)
{
	Periods *periods = &source->zipper->periods;
	int position = source->changed_position;

	return periods_round(periods, day_column_read_time(&source->changed, row->values[position],
													   row->nulls[position], periods->absolute));
}

/* Returns the instant's day, which must be before the open end. */
DateADT
source_check_instant(Source *source, const Row *row, Moment instant)
{
	Zipper *zipper = source->zipper;
	DateADT day = periods_day_of(&zipper->periods, instant);

	if (day >= zipper->periods.open_day)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("key %s in \"%s\" changes on %s, which is not before the open end",
					   key_text(zipper, row), source->name, day_text(day)));
	return day;
}

/* Rows of one key and moment compete, so in a snapshot it is the day at either grain. */
Moment
source_row_moment(Source *source, const Row *row, DateADT day)
{
	const ZipperDefinition *definition = source->zipper->definition;

	return definition->instant && !definition->snapshots ? source_row_instant(source, row) : day;
}

/* Equal for rows that would replace each other.  It is stored, so it must never change. */
uint64
source_row_hash(Source *source, const Row *row, Moment moment)
{
	Fingerprint key = row_hash(source->key_hasher, row->values, row->nulls);
	uint64 mixed = (key.high | 1) * (uint64) moment;

	return key.low + (mixed ^ mixed >> 32);
}

/* Returns false unless changed_at is text that holds a time. */
bool
source_text_time(Source *source, const Row *row, int64 *time)
{
	int position = source->changed_position;

	return source->changed.type == DAY_TYPE_TEXT && !row->nulls[position] &&
		   day_column_try_read_time(&source->changed, row->values[position], true, time);
}

static int
compare_column(const Row *a, const Row *b, int position, SortSupport order)
{
	return ApplySortComparator(a->values[position], a->nulls[position], b->values[position],
							   b->nulls[position], order);
}

/* By changed_at, then sequence.  Times written as text compare as times, after any other text. */
int
source_compare_changed(Source *source, const Row *a, const Row *b)
{
	int64 a_time = PG_INT64_MIN, b_time = PG_INT64_MIN;
	bool a_is_time = source_text_time(source, a, &a_time);
	bool b_is_time = source_text_time(source, b, &b_time);
	int order = 0;

	if (a_is_time || b_is_time)
		order = (a_time > b_time) - (a_time < b_time);
	else if (source->changed_position != NO_POSITION)
		order = compare_column(a, b, source->changed_position, &source->changed_order);
	for (int i = 0; i < source->sequence_count && order == 0; i++)
		order = compare_column(a, b, source->sequence_positions[i], &source->sequence_order[i]);
	return order;
}

bool
source_has_deleted_value(const Source *source, Datum value)
{
	ListCell *cell;

	foreach (cell, source->deleted_values)
	{
		if (values_agree(&source->deleted, value, *(Datum *) lfirst(cell)))
			return true;
	}
	return false;
}
