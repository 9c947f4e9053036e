/* Chooses how a zipper is written, and checks the right to each kind of edit. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/relation.h"
#include "table/row_writer.h"
#include "zipper/editor.h"

/* Only the executor recomputes generated columns on an update. */
static bool
has_generated_columns(Relation table)
{
	TupleDesc columns = RelationGetDescr(table);

	for (int i = 0; i < columns->natts; i++)
	{
		if (TupleDescAttr(columns, i)->attgenerated)
			return true;
	}
	return false;
}

Editor *
editor_begin(Leaves *leaves, int64 expected_rows)
{
	Relation table = leaves->zipper->table;

	if (row_writer_suits(table) && !has_generated_columns(table))
		return heap_editor_begin(leaves, expected_rows);
	return sql_editor_begin(leaves);
}

void
editor_apply(Editor *editor, EditKind kind, const Version *stored, const Period *period)
{
	AclMode right = kind == EDIT_DELETE	  ? ACL_DELETE
					: kind == EDIT_INSERT ? ACL_INSERT
										  : ACL_UPDATE;

	if (!(editor->checked_rights & right))
	{
		require_rights(RelationGetRelid(editor->leaves->zipper->table), right);
		editor->checked_rights |= right;
	}
	editor->apply(editor, kind, stored, period);
}

void
editor_end(Editor *editor)
{
	editor->finish(editor);

	/* What follows sees these edits, and otherwise the same rows as before. */
	CommandCounterIncrement();
	UpdateActiveSnapshotCommandId();
}

/* UPDATE cannot set a column that is GENERATED ALWAYS AS IDENTITY. */
bool
column_is_rewritten(const Zipper *zipper, int column)
{
	return column >= zipper->key_end &&
		   zipper->columns[column].attribute->attidentity != ATTRIBUTE_IDENTITY_ALWAYS;
}
