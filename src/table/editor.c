/*
 * Writes single rows of a table.
 *
 * A plain table is written directly, which costs a fraction of a statement's work.
 * For any other the edits are queued, and each kind is applied by one statement,
 * so that triggers, foreign keys, rules and partitions work as usual.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "table/arguments.h"
#include "table/editor.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "table/tuple_codec.h"

/* From this many rows on, a first load builds its indexes afterwards. */
#define BULK_LOAD_ROWS 10000

/* The fields of a queued edit.  Its values follow. */
enum
{
	FIELD_LEAF,
	FIELD_TID,
	FIELD_VALUES
};

struct Editor
{
	Relation table;
	EditorOptions options;
	MemoryContext memory;
	List *edits;
	bool direct;

	/* For writing directly. */
	bool index_afterwards;
	EState *estate;
	ResultRelInfo *target;
	TupleCodec *codec;
	TupleTableSlot *old_row;
	TupleTableSlot *new_values;
	TupleTableSlot *new_row;
};

struct Edit
{
	Editor *editor;
	CmdType command;
	const int *positions;
	int count;
	int64 given;

	/* The first edit of the kind sets up one of these, if it needs either. */
	RowWriter *inserts;
	NamedRows queue;
	Datum *fields;
	bool *null_fields;
};

bool
table_can_be_indexed_afterwards(Relation table, int64 expected_rows)
{
	ListCell *cell;

	if (expected_rows < BULK_LOAD_ROWS || RelationGetNumberOfBlocks(table) > 0)
		return false;
	foreach (cell, RelationGetIndexList(table))
	{
		if (relation_is_in_use_here(lfirst_oid(cell)))
			return false;
	}

	/* Waiting for a reader would hold up all the readers behind us. */
	return ConditionalLockRelation(table, AccessExclusiveLock);
}

Editor *
editor_begin(Relation table, EditorOptions options)
{
	Editor *editor = palloc(sizeof(Editor));

	*editor = (Editor){table, options, CurrentMemoryContext, .direct = table_is_plain(table)};
	editor->index_afterwards =
		editor->direct && table_can_be_indexed_afterwards(table, options.expected_rows);
	return editor;
}

Edit *
editor_prepare(Editor *editor, CmdType command, const int *positions, int count)
{
	Edit *edit = palloc(sizeof(Edit));

	Assert(command == CMD_INSERT || command == CMD_UPDATE || (command == CMD_DELETE && count == 0));
	*edit = (Edit){editor, command, positions, count};
	editor->edits = lappend(editor->edits, edit);
	return edit;
}

static Form_pg_attribute
edited_column(const Edit *edit, int i)
{
	return TupleDescAttr(RelationGetDescr(edit->editor->table), edit->positions[i]);
}

static void
begin_queue(Edit *edit)
{
	TupleDesc fields = CreateTemplateTupleDesc(FIELD_VALUES + edit->count);

	TupleDescInitEntry(fields, FIELD_LEAF + 1, "leaf", OIDOID, -1, 0);
	TupleDescInitEntry(fields, FIELD_TID + 1, "tid", TIDOID, -1, 0);
	for (int i = 0; i < edit->count; i++)
		column_describe(fields, FIELD_VALUES + i, psprintf("value%d", i), edited_column(edit, i));
	edit->queue = (NamedRows){"edits", fields, tuplestore_begin_heap(false, false, work_mem)};
	edit->fields = palloc0(sizeof(Datum) * fields->natts);
	edit->null_fields = palloc(sizeof(bool) * fields->natts);
	memset(edit->null_fields, edit->command == CMD_INSERT, FIELD_VALUES);
}

static void
begin_inserts(Edit *edit)
{
	Relation table = edit->editor->table;
	bool unindexed = edit->editor->index_afterwards;
	bool *given = palloc0(sizeof(bool) * RelationGetNumberOfAttributes(table));

	for (int i = 0; i < edit->count; i++)
		given[edit->positions[i]] = true;
	edit->inserts = row_writer_begin(table, given, unindexed ? table : NULL,
									 unindexed ? TABLE_INSERT_SKIP_FSM : 0);
}

static void
begin_changes(Editor *editor)
{
	TupleDesc columns = RelationGetDescr(editor->table);

	editor->estate = CreateExecutorState();
	editor->estate->es_snapshot = GetActiveSnapshot();
	editor->target = makeNode(ResultRelInfo);
	InitResultRelInfo(editor->target, editor->table, 0, NULL, 0);
	ExecOpenIndices(editor->target, false);
	editor->codec = tuple_codec_create(columns);
	editor->old_row = table_slot_create(editor->table, &editor->estate->es_tupleTable);
	editor->new_values = ExecInitExtraTupleSlot(editor->estate, columns, &TTSOpsVirtual);
	editor->new_row = ExecInitExtraTupleSlot(editor->estate, columns, &TTSOpsHeapTuple);
}

/* A right is asked for only once it is used, so a night that only adds rows needs no DELETE. */
static void
begin_kind(Edit *edit)
{
	Editor *editor = edit->editor;
	MemoryContext previous = MemoryContextSwitchTo(editor->memory);

	require_rights(RelationGetRelid(editor->table), edit->command == CMD_INSERT	  ? ACL_INSERT
													: edit->command == CMD_UPDATE ? ACL_UPDATE
																				  : ACL_DELETE);
	if (!editor->direct)
		begin_queue(edit);
	else if (edit->command == CMD_INSERT)
		begin_inserts(edit);
	else if (editor->estate == NULL)
		begin_changes(editor);
	MemoryContextSwitchTo(previous);
}

static void
enqueue(Edit *edit, const StoredRow *stored, const Datum *values, const bool *nulls)
{
	if (stored != NULL)
	{
		edit->fields[FIELD_LEAF] = ObjectIdGetDatum(stored->leaf);
		edit->fields[FIELD_TID] = PointerGetDatum(&stored->tid);
	}
	for (int i = 0; i < edit->count; i++)
	{
		edit->fields[FIELD_VALUES + i] = values[i];
		edit->null_fields[FIELD_VALUES + i] = nulls[i];
	}
	tuplestore_putvalues(edit->queue.rows, edit->queue.columns, edit->fields, edit->null_fields);
}

static TupleTableSlot *
fetch_stored(Editor *editor, const StoredRow *stored)
{
	TupleTableSlot *at_hand = stored->at_hand;
	ItemPointerData tid = stored->tid;

	Assert(stored->leaf == RelationGetRelid(editor->table));
	if (at_hand != NULL && !TTS_EMPTY(at_hand) && ItemPointerEquals(&at_hand->tts_tid, &tid))
		return at_hand;
	if (!table_tuple_fetch_row_version(editor->table, &tid, GetActiveSnapshot(), editor->old_row))
		elog(ERROR, "a row of \"%s\" went missing during the call",
			 RelationGetRelationName(editor->table));
	return editor->old_row;
}

/* ExecSimpleRelationUpdate() would always search full index pages for dead entries. */
static void
update_directly(Edit *edit, TupleTableSlot *old_row, const Datum *values, const bool *nulls)
{
	Editor *editor = edit->editor;
	EState *estate = editor->estate;
	TupleTableSlot *row = ExecClearTuple(editor->new_values);
	TupleDesc columns = row->tts_tupleDescriptor;
	MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
	IndexesToUpdate indexes;

	tuple_deform(editor->codec, ExecFetchSlotHeapTuple(old_row, false, NULL), columns->natts,
				 row->tts_values, row->tts_isnull);
	slot_set_columns(row, edit->positions, edit->count, values, nulls);
	CheckCmdReplicaIdentity(editor->table, CMD_UPDATE);
	row_complete(editor->target, ExecStoreVirtualTuple(row), estate);

	ExecStoreHeapTuple(tuple_form(editor->codec, row->tts_values, row->tts_isnull), editor->new_row,
					   true);
	simple_table_tuple_update(editor->table, &old_row->tts_tid, editor->new_row,
							  estate->es_snapshot, &indexes);
	row->tts_tid = editor->new_row->tts_tid;
	ExecClearTuple(editor->new_row);
	MemoryContextSwitchTo(previous);
	if (indexes && editor->target->ri_NumIndices > 0)
		insert_updated_index_tuples(editor->target, row, estate, editor->options.updates_repeat,
									indexes);
	ResetPerTupleExprContext(estate);
}

void
edit_apply(Edit *edit, const StoredRow *stored, const Datum *values, const bool *nulls)
{
	Editor *editor = edit->editor;

	Assert((stored == NULL) == (edit->command == CMD_INSERT));
	if (edit->given++ == 0)
		begin_kind(edit);
	if (!editor->direct)
		enqueue(edit, stored, values, nulls);
	else if (stored == NULL)
	{
		slot_set_columns(row_writer_slot(edit->inserts), edit->positions, edit->count, values,
						 nulls);
		row_writer_put(edit->inserts);
	}
	else if (edit->command == CMD_UPDATE)
		update_directly(edit, fetch_stored(editor, stored), values, nulls);
	else
		ExecSimpleRelationDelete(editor->target, editor->estate, NULL,
								 fetch_stored(editor, stored));
}

int64
edit_set_apply(const EditSet *edits)
{
	const char *table = relation_sql_name(edits->table);
	const char *columns = names_to_sql(edits->columns, "");
	const char *values = names_to_sql(edits->values, "e.");
	const char *rows = psprintf("(SELECT * FROM %s WHERE %s) e", edits->from, edits->condition);
	const char *sql;

	if (edits->command == CMD_INSERT)
		sql = psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", table,
					   columns, values, rows);
	else if (edits->command == CMD_UPDATE)
		sql = psprintf("UPDATE %s t SET (%s) = ROW(%s) FROM %s WHERE %s", table, columns, values,
					   rows, edits->match);
	else
		sql = psprintf("DELETE FROM %s t USING %s WHERE %s", table, rows, edits->match);
	return (int64) query_execute(sql, edits->named);
}

static int64
apply_queue(const Edit *edit)
{
	EditSet edits = {
		.table = RelationGetRelid(edit->editor->table),
		.command = edit->command,
		.from = edit->queue.name,
		.named = &edit->queue,
		.condition = "true",
		.match = "t.ctid OPERATOR(pg_catalog.=) e.tid AND t.tableoid OPERATOR(pg_catalog.=) e.leaf",
	};

	for (int i = 0; i < edit->count; i++)
	{
		edits.columns = lappend(edits.columns, NameStr(edited_column(edit, i)->attname));
		edits.values = lappend(edits.values, psprintf("value%d", i));
	}
	return edit_set_apply(&edits);
}

static int64
end_kind(Edit *edit)
{
	const EditorOptions *options = &edit->editor->options;
	int64 written;

	if (edit->inserts != NULL)
		return row_writer_end(edit->inserts);
	if (edit->queue.rows == NULL)
		return edit->given;
	written = apply_queue(edit);
	if (written != edit->given && options->refuse_skipped != NULL)
		options->refuse_skipped(options->state, edit->given, written);
	tuplestore_end(edit->queue.rows);
	return written;
}

int64
editor_end(Editor *editor)
{
	int64 written = 0;
	ListCell *cell;

	if (editor->estate != NULL)
	{
		ExecCloseIndices(editor->target);
		ExecResetTupleTable(editor->estate->es_tupleTable, false);
		FreeExecutorState(editor->estate);
	}
	foreach (cell, editor->edits)
		written += end_kind(lfirst(cell));
	CommandCounterIncrement();
	if (editor->index_afterwards && written > 0)
		reindex_table(RelationGetRelid(editor->table), REINDEX_REL_CHECK_CONSTRAINTS,
					  &(ReindexParams){0});
	return written;
}
