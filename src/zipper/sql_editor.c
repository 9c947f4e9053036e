/*
 * Writes a zipper through one statement for each kind of edit, so that
 * triggers, foreign keys, generated columns and partitions work as usual.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "table/query.h"
#include "table/relation.h"
#include "zipper/editor.h"

/* The fields of a queued edit.  The zipper's columns follow, if it has values. */
enum
{
	FIELD_LEAF,
	FIELD_TID,
	FIELD_START,
	FIELD_END,
	FIELD_COUNT
};

typedef struct SqlEditor
{
	Editor editor;
	Zipper *zipper;
	NamedRows queues[EDIT_KINDS];
	Datum *values;
	bool *nulls;
} SqlEditor;

static bool
has_values(EditKind kind)
{
	return kind == EDIT_REWRITE || kind == EDIT_INSERT;
}

static Form_pg_attribute
field_column(Zipper *zipper, int field)
{
	if (field >= FIELD_COUNT)
		return zipper->columns[field - FIELD_COUNT].attribute;
	return field == FIELD_START ? zipper->periods.start.attribute : zipper->periods.end.attribute;
}

static TupleDesc
queue_columns(Zipper *zipper, EditKind kind)
{
	TupleDesc fields =
		CreateTemplateTupleDesc(FIELD_COUNT + (has_values(kind) ? zipper->column_count : 0));

	TupleDescInitEntry(fields, FIELD_LEAF + 1, "leaf", OIDOID, -1, 0);
	TupleDescInitEntry(fields, FIELD_TID + 1, "tid", TIDOID, -1, 0);
	for (int i = FIELD_START; i < fields->natts; i++)
	{
		Form_pg_attribute column = field_column(zipper, i);

		TupleDescInitEntry(fields, (AttrNumber) (i + 1), psprintf("field%d", i), column->atttypid,
						   column->atttypmod, 0);
	}
	return fields;
}

static void
set_field(SqlEditor *self, int field, Datum value, bool isnull)
{
	self->values[field] = value;
	self->nulls[field] = isnull;
}

static void
apply(Editor *editor, EditKind kind, const Version *stored, const Period *period)
{
	SqlEditor *self = (SqlEditor *) editor;
	Periods *periods = &self->zipper->periods;

	memset(self->nulls, true, FIELD_COUNT);
	if (kind == EDIT_INSERT)
		set_field(self, FIELD_START, periods_start_value(periods, period->start), false);
	else
	{
		set_field(self, FIELD_LEAF, ObjectIdGetDatum(RelationGetRelid(stored->leaf->heap)), false);
		set_field(self, FIELD_TID, PointerGetDatum(&stored->tid), false);
	}
	if (kind != EDIT_DELETE)
	{
		NullableDatum end = periods_end_value(periods, period->end);

		set_field(self, FIELD_END, end.value, end.isnull);
	}
	for (int i = 0; has_values(kind) && i < self->zipper->column_count; i++)
		set_field(self, FIELD_COUNT + i, row_value(period->row, i), row_is_null(period->row, i));
	tuplestore_putvalues(self->queues[kind].rows, self->queues[kind].columns, self->values,
						 self->nulls);
}

static char *
statement_for(SqlEditor *self, EditKind kind)
{
	const char *table = relation_sql_name(RelationGetRelid(self->zipper->table));
	const char *match = "t.ctid OPERATOR(pg_catalog.=) e.tid"
						" AND t.tableoid OPERATOR(pg_catalog.=) e.leaf";
	StringInfoData names, values;

	initStringInfo(&names);
	initStringInfo(&values);
	for (int i = kind == EDIT_INSERT ? FIELD_START : FIELD_END;
		 i < self->queues[kind].columns->natts; i++)
	{
		const char *comma = names.len > 0 ? ", " : "";

		if (kind == EDIT_REWRITE && i >= FIELD_COUNT &&
			!column_is_rewritten(self->zipper, i - FIELD_COUNT))
			continue;
		appendStringInfo(&names, "%s%s", comma,
						 quote_identifier(NameStr(field_column(self->zipper, i)->attname)));
		appendStringInfo(&values, "%se.field%d", comma, i);
	}

	if (kind == EDIT_DELETE)
		return psprintf("DELETE FROM %s t USING zipper_edits e WHERE %s", table, match);
	if (kind == EDIT_INSERT)
		return psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM zipper_edits e",
						table, names.data, values.data);
	return psprintf("UPDATE %s t SET (%s) = ROW(%s) FROM zipper_edits e WHERE %s", table,
					names.data, values.data, match);
}

static void
finish(Editor *editor)
{
	SqlEditor *self = (SqlEditor *) editor;

	for (EditKind kind = 0; kind < EDIT_KINDS; kind++)
	{
		NamedRows *queue = &self->queues[kind];
		int64 queued = tuplestore_tuple_count(queue->rows);
		int64 written = queued > 0 ? (int64) query_execute(statement_for(self, kind), queue) : 0;

		if (written != queued)
			ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
					errmsg("a trigger or rule on \"%s\" kept rows from being written",
						   self->zipper->name),
					errdetail("Of %lld rows, %lld were written, which would break the history.",
							  (long long) queued, (long long) written),
					errhint("Filter rows in the source instead, with a view."));
		tuplestore_end(queue->rows);
	}
}

Editor *
sql_editor_begin(Leaves *leaves)
{
	SqlEditor *self = palloc0(sizeof(SqlEditor));

	self->editor = (Editor){apply, finish, leaves};
	self->zipper = leaves->zipper;
	self->values = palloc0(sizeof(Datum) * (FIELD_COUNT + self->zipper->column_count));
	self->nulls = palloc0(sizeof(bool) * (FIELD_COUNT + self->zipper->column_count));
	for (EditKind kind = 0; kind < EDIT_KINDS; kind++)
		self->queues[kind] = (NamedRows){"zipper_edits", queue_columns(self->zipper, kind),
										 tuplestore_begin_heap(false, false, memory_share(0.05))};
	return &self->editor;
}
