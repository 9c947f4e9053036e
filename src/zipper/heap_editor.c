/* Writes a plain zipper table directly, one with no triggers, rules or partitions. */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "zipper/editor.h"

/* From this many rows on, a first load builds its indexes afterwards. */
#define BULK_LOAD_ROWS 10000

typedef struct HeapEditor
{
	Editor editor;
	Zipper *zipper;
	Leaf *leaf;
	bool index_afterwards;

	/* These are set up by the first edit that needs them. */
	MemoryContext memory;
	RowWriter *writer;
	EState *estate;
	ResultRelInfo *target;
	TupleTableSlot *new_row;
} HeapEditor;

static void
set_end(HeapEditor *self, TupleTableSlot *slot, Moment end)
{
	NullableDatum value = periods_end_value(&self->zipper->periods, end);

	slot->tts_values[self->leaf->end - 1] = value.value;
	slot->tts_isnull[self->leaf->end - 1] = value.isnull;
}

static inline void
set_column(HeapEditor *self, TupleTableSlot *slot, const Row *row, int column)
{
	slot->tts_values[self->leaf->positions[column]] = row_value(row, column);
	slot->tts_isnull[self->leaf->positions[column]] = row_is_null(row, column);
}

static void
begin_inserts(HeapEditor *self)
{
	MemoryContext previous = MemoryContextSwitchTo(self->memory);
	Relation heap = self->leaf->heap;
	bool *given = palloc0(RelationGetNumberOfAttributes(heap));

	for (int i = 0; i < self->zipper->column_count; i++)
		given[self->leaf->positions[i]] = true;
	given[self->leaf->start - 1] = given[self->leaf->end - 1] = true;
	self->writer = row_writer_begin(heap, given, self->index_afterwards ? heap : NULL,
									self->index_afterwards ? TABLE_INSERT_SKIP_FSM : 0);
	MemoryContextSwitchTo(previous);
}

static void
insert_version(HeapEditor *self, const Period *period)
{
	TupleTableSlot *slot;

	if (self->writer == NULL)
		begin_inserts(self);
	slot = row_writer_slot(self->writer);
	for (int i = 0; i < self->zipper->column_count; i++)
		set_column(self, slot, period->row, i);
	slot->tts_values[self->leaf->start - 1] =
		periods_start_value(&self->zipper->periods, period->start);
	slot->tts_isnull[self->leaf->start - 1] = false;
	set_end(self, slot, period->end);
	row_writer_put(self->writer);
}

static void
begin_updates(HeapEditor *self)
{
	MemoryContext previous = MemoryContextSwitchTo(self->memory);

	self->estate = CreateExecutorState();
	self->estate->es_snapshot = GetActiveSnapshot();
	self->target = makeNode(ResultRelInfo);
	InitResultRelInfo(self->target, self->leaf->heap, 0, NULL, 0);
	ExecOpenIndices(self->target, false);
	self->new_row =
		ExecInitExtraTupleSlot(self->estate, RelationGetDescr(self->leaf->heap), &TTSOpsVirtual);
	MemoryContextSwitchTo(previous);
}

static void
build_new_row(HeapEditor *self, const Period *period, bool rewrite)
{
	TupleTableSlot *old_row = self->leaf->slot;
	TupleTableSlot *new_row = ExecClearTuple(self->new_row);
	int count = old_row->tts_tupleDescriptor->natts;

	slot_getallattrs(old_row);
	memcpy(new_row->tts_values, old_row->tts_values, sizeof(Datum) * count);
	memcpy(new_row->tts_isnull, old_row->tts_isnull, sizeof(bool) * count);
	for (int i = 0; rewrite && i < self->zipper->column_count; i++)
	{
		if (column_is_rewritten(self->zipper, i))
			set_column(self, new_row, period->row, i);
	}
	set_end(self, new_row, period->end);
	ExecStoreVirtualTuple(new_row);
}

/*
 * The stored row is in the leaf's slot.  ExecSimpleRelationUpdate() would have
 * full index pages searched for dead duplicates, of which a zipper has few.
 */
static void
update_version(HeapEditor *self, const Period *period, bool rewrite)
{
	Relation heap = self->leaf->heap;
	IndexesToUpdate indexes;

	build_new_row(self, period, rewrite);
	CheckCmdReplicaIdentity(heap, CMD_UPDATE);
	if (RelationGetDescr(heap)->constr != NULL)
		ExecConstraints(self->target, self->new_row, self->estate);
	if (heap->rd_rel->relispartition)
		ExecPartitionCheck(self->target, self->new_row, self->estate, true);
	simple_table_tuple_update(heap, &self->leaf->slot->tts_tid, self->new_row,
							  self->estate->es_snapshot, &indexes);
	if (indexes && self->target->ri_NumIndices > 0)
		insert_updated_index_tuples(self->target, self->new_row, self->estate, indexes);
	ResetPerTupleExprContext(self->estate);
}

static void
apply(Editor *editor, EditKind kind, const Version *stored, const Period *period)
{
	HeapEditor *self = (HeapEditor *) editor;
	TupleTableSlot *slot = self->leaf->slot;
	ItemPointerData tid;

	if (kind == EDIT_INSERT)
	{
		insert_version(self, period);
		return;
	}
	if (self->estate == NULL)
		begin_updates(self);

	/* Usually it is the row that was just read. */
	tid = stored->tid;
	if (TTS_EMPTY(slot) || !ItemPointerEquals(&slot->tts_tid, &tid))
		leaf_fetch(self->leaf, &tid);
	if (kind == EDIT_DELETE)
		ExecSimpleRelationDelete(self->target, self->estate, NULL, slot);
	else
		update_version(self, period, kind == EDIT_REWRITE);
}

static void
finish(Editor *editor)
{
	HeapEditor *self = (HeapEditor *) editor;

	if (self->estate != NULL)
	{
		ExecCloseIndices(self->target);
		ExecResetTupleTable(self->estate->es_tupleTable, false);
		FreeExecutorState(self->estate);
	}
	if (self->writer == NULL)
		return;
	row_writer_end(self->writer);
	if (self->index_afterwards)
	{
		CommandCounterIncrement();
		reindex_table(RelationGetRelid(self->leaf->heap), REINDEX_REL_CHECK_CONSTRAINTS,
					  &(ReindexParams){0});
	}
}

static bool
can_rebuild_indexes(Relation heap)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(heap))
	{
		if (relation_is_in_use_here(lfirst_oid(cell)))
			return false;
	}

	/* Waiting for a reader would hold up all the readers behind us. */
	return ConditionalLockRelation(heap, AccessExclusiveLock);
}

Editor *
heap_editor_begin(Leaves *leaves, int64 expected_rows)
{
	HeapEditor *self = palloc0(sizeof(HeapEditor));

	self->editor = (Editor){apply, finish, leaves};
	self->zipper = leaves->zipper;
	self->leaf = &leaves->items[0];
	self->memory = CurrentMemoryContext;
	self->index_afterwards = !leaves_have_storage(leaves) && expected_rows >= BULK_LOAD_ROWS &&
							 can_rebuild_indexes(self->leaf->heap);
	return &self->editor;
}
