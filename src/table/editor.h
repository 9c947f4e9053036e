/*
 * Writing single rows of a table, with all the effects of INSERT, UPDATE and DELETE.
 *
 * The caller has locked out other writers, and edits no row twice.  Edits take
 * effect as they are given, or else at the end, kind by kind in the order that the
 * kinds were prepared.  The caller must give them in an order that allows both.
 */
#ifndef WAREHOUSE_EDITOR_H
#define WAREHOUSE_EDITOR_H

#include "executor/tuptable.h"
#include "nodes/nodes.h"
#include "utils/relcache.h"

#include "table/query.h"

typedef struct Editor Editor;
typedef struct Edit Edit;

typedef struct EditorOptions
{
	/* Into an empty table, many rows go faster if it may lock out readers and index afterwards. */
	int64 expected_rows;

	/* The same rows are updated night after night, so full index pages hold dead entries. */
	bool updates_repeat;

	/* If a trigger or rule may not skip rows: raises the error. */
	void (*refuse_skipped)(void *state, int64 given, int64 written);
	void *state;
} EditorOptions;

/* Where a row is stored, as the active snapshot sees it. */
typedef struct StoredRow
{
	Oid leaf;
	ItemPointerData tid;
	TupleTableSlot *at_hand; /* NULL, or a slot that saves a fetch if it still holds the row */
} StoredRow;

/* Whether the table is empty and that would pay.  If so, readers are now locked out. */
extern bool table_can_be_indexed_afterwards(Relation table, int64 expected_rows);

extern Editor *editor_begin(Relation table, EditorOptions options);

/* A kind of edit, which sets the table's columns at "positions". */
extern Edit *editor_prepare(Editor *editor, CmdType command, const int *positions, int count);

/* "stored" is NULL for an insertion, and the values are for a deletion. */
extern void edit_apply(Edit *edit, const StoredRow *stored, const Datum *values, const bool *nulls);

/* Returns the number of rows written. */
extern int64 editor_end(Editor *editor);

/* Edits of one kind that are the rows "e" of a table or of named rows.  The strings are SQL. */
typedef struct EditSet
{
	Oid table;
	CmdType command;
	List *columns; /* names, of those that it sets */
	List *values;  /* names of the columns of "e" that they get, which have the same types */

	const char *from;
	const NamedRows *named;
	const char *condition; /* on the columns of "from" */

	const char *match; /* of a stored row "t" with its edit */
} EditSet;

/* Returns the number of rows written.  A trigger or rule may skip some. */
extern int64 edit_set_apply(const EditSet *edits);

#endif
