/*
 * Writing a zipper's rows, with all the effects of INSERT, UPDATE and DELETE.
 *
 * So that constraints against overlaps hold throughout, a key's deletions must
 * be given before its updates, and those before its insertions.
 */
#ifndef WAREHOUSE_ZIPPER_EDITOR_H
#define WAREHOUSE_ZIPPER_EDITOR_H

#include "nodes/parsenodes.h"

#include "zipper/leaves.h"

typedef enum EditKind
{
	EDIT_DELETE,
	EDIT_SET_END,
	EDIT_REWRITE, /* the end and the values */
	EDIT_INSERT
} EditKind;

#define EDIT_KINDS (EDIT_INSERT + 1)

typedef struct Editor Editor;

struct Editor
{
	/* "stored" is NULL for an insertion, and "period" for a deletion. */
	void (*apply)(Editor *editor, EditKind kind, const Version *stored, const Period *period);
	void (*finish)(Editor *editor);
	Leaves *leaves;
	AclMode checked_rights;
};

extern Editor *editor_begin(Leaves *leaves, int64 expected_rows);
extern void editor_apply(Editor *editor, EditKind kind, const Version *stored,
						 const Period *period);
extern void editor_end(Editor *editor);

/* For editor.c to choose from. */
extern Editor *heap_editor_begin(Leaves *leaves, int64 expected_rows);
extern Editor *sql_editor_begin(Leaves *leaves);
extern bool column_is_rewritten(const Zipper *zipper, int column);

#endif
