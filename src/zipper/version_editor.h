/*
 * Writing a zipper's versions.
 *
 * So that constraints against overlaps hold throughout, a key's deletions must
 * be given before its updates, and those before its insertions.
 */
#ifndef WAREHOUSE_ZIPPER_VERSION_EDITOR_H
#define WAREHOUSE_ZIPPER_VERSION_EDITOR_H

#include "zipper/leaves.h"

typedef enum EditKind
{
	EDIT_DELETE,
	EDIT_SET_END,
	EDIT_REWRITE, /* the end and the values */
	EDIT_INSERT
} EditKind;

typedef struct VersionEditor VersionEditor;

extern VersionEditor *version_editor_begin(Leaves *leaves, int64 expected_rows);

/* "stored" is NULL for an insertion, and "period" for a deletion. */
extern void version_editor_apply(VersionEditor *editor, EditKind kind, const Version *stored,
								 const Period *period);

/* The active snapshot then sees these edits, and otherwise the same rows as before. */
extern void version_editor_end(VersionEditor *editor);

#endif
