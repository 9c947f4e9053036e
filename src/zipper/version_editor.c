/*
 * Turns edits of versions into edits of rows.  Their values are ordered so that
 * each kind sets a prefix: the end, the columns that can be rewritten, the other
 * columns, and the start.
 */
#include "postgres.h"

#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/editor.h"
#include "zipper/version_editor.h"

struct VersionEditor
{
	Zipper *zipper;
	Editor *editor;
	Edit *edits[EDIT_INSERT + 1];
	int *places; /* of the zipper's columns among the values */
	Datum *values;
	bool *nulls;
};

static void
refuse_skipped(void *zipper, int64 given, int64 written)
{
	ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("a trigger or rule on \"%s\" kept rows from being written",
				   ((Zipper *) zipper)->name),
			errdetail("Of %lld rows, %lld were written, which would break the history.",
					  (long long) given, (long long) written),
			errhint("Filter rows in the source instead, with a view."));
}

VersionEditor *
version_editor_begin(Leaves *leaves, int64 expected_rows)
{
	Zipper *zipper = leaves->zipper;
	VersionEditor *self = palloc(sizeof(VersionEditor));
	int count = zipper->column_count + 2;
	int *positions = palloc(sizeof(int) * count);
	int rewritten_end = 1;
	int fixed_start = count - 1;

	*self = (VersionEditor){
		.zipper = zipper,
		.editor = editor_begin(zipper->table, (EditorOptions){.expected_rows = expected_rows,
															  .refuse_skipped = refuse_skipped,
															  .state = zipper}),
		.places = palloc(sizeof(int) * zipper->column_count),
		.values = palloc(sizeof(Datum) * count),
		.nulls = palloc0(sizeof(bool) * count),
	};
	positions[0] = zipper->periods.end.attribute->attnum - 1;
	positions[count - 1] = zipper->periods.start.attribute->attnum - 1;
	for (int i = 0; i < zipper->column_count; i++)
	{
		Form_pg_attribute column = zipper->columns[i].attribute;

		/* UPDATE cannot set a column that is GENERATED ALWAYS AS IDENTITY. */
		bool fixed = i < zipper->key_end || column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS;

		self->places[i] = fixed ? --fixed_start : rewritten_end++;
		positions[self->places[i]] = column->attnum - 1;
	}
	self->edits[EDIT_DELETE] = editor_prepare(self->editor, CMD_DELETE, NULL, 0);
	self->edits[EDIT_SET_END] = editor_prepare(self->editor, CMD_UPDATE, positions, 1);
	self->edits[EDIT_REWRITE] = editor_prepare(self->editor, CMD_UPDATE, positions, rewritten_end);
	self->edits[EDIT_INSERT] = editor_prepare(self->editor, CMD_INSERT, positions, count);
	return self;
}

/* The structs are copies, or each store could be taken to change their pointers. */
static inline void
put_values(VersionEditor editor, Row row, int count)
{
	for (int i = 0; i < count; i++)
	{
		int place = editor.places[i], position = row.positions[i];

		editor.values[place] = row.values[position];
		editor.nulls[place] = row.nulls[position];
	}
}

void
version_editor_apply(VersionEditor *editor, EditKind kind, const Version *stored,
					 const Period *period)
{
	Zipper *zipper = editor->zipper;
	StoredRow row;

	if (kind != EDIT_DELETE)
	{
		NullableDatum end = periods_end_value(&zipper->periods, period->end);

		editor->values[0] = end.value;
		editor->nulls[0] = end.isnull;
	}
	if (kind >= EDIT_REWRITE)
		put_values(*editor, *period->row, zipper->column_count);
	if (kind == EDIT_INSERT)
		editor->values[zipper->column_count + 1] =
			periods_start_value(&zipper->periods, period->start);
	else
		row = (StoredRow){RelationGetRelid(stored->leaf->heap), stored->tid, stored->leaf->slot};
	edit_apply(editor->edits[kind], kind == EDIT_INSERT ? NULL : &row, editor->values,
			   editor->nulls);
}

void
version_editor_end(VersionEditor *editor)
{
	editor_end(editor->editor);
	UpdateActiveSnapshotCommandId();
}
