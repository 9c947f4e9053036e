/* Adds many rows to a table in batches, with its defaults, constraints and indexes. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/hio.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/row_writer.h"
#include "table/tuple_codec.h"

#define FIRST_BATCH_ROWS 64
#define BATCH_ROWS 1000
#define BATCH_BYTES (128 * 1024)

struct RowWriter
{
	Relation table;
	Relation storage;
	int options;
	bool trusts_rows;
	EState *estate;
	ResultRelInfo *target;
	BulkInsertState bulk;
	BufferAccessStrategy ring; /* the bulk state's */
	CommandId command;

	TupleTableSlot *row;
	int default_count;
	int *default_columns;
	ExprState **defaults;

	MemoryContext batch_memory;
	TupleDesc batch_columns; /* a copy: a thousand pins on the original are slow to track */
	TupleCodec *codec;
	TupleTableSlot *batch[BATCH_ROWS];
	int batch_rows;
	Size batch_bytes;
	int64 written;
	uint64 written_bytes;
};

static void
prepare_defaults(RowWriter *writer, const bool *given)
{
	TupleDesc columns = RelationGetDescr(writer->table);

	writer->default_columns = palloc(sizeof(int) * columns->natts);
	writer->defaults = palloc(sizeof(ExprState *) * columns->natts);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		writer->row->tts_isnull[i] = true;
		if (given[i] || column->attisdropped || column->attgenerated)
			continue;

		writer->default_columns[writer->default_count] = i;
		writer->defaults[writer->default_count++] =
			ExecInitExpr(column_default(writer->table, column), NULL);
	}
}

RowWriter *
row_writer_begin(Relation table, const bool *given, Relation storage, int options)
{
	EState *estate = CreateExecutorState();
	MemoryContext previous = MemoryContextSwitchTo(estate->es_query_cxt);
	RowWriter *writer = palloc0(sizeof(RowWriter));

	writer->table = table;
	writer->storage = storage ? storage : table;
	writer->options = options;
	writer->estate = estate;
	writer->target = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->target, table, 0, NULL, 0);
	if (storage == NULL)
		ExecOpenIndices(writer->target, false);

	/* Once in parallel mode, a transaction can no longer be given an ID. */
	GetCurrentTransactionId();
	writer->bulk = GetBulkInsertState();
	writer->ring = writer->bulk->strategy;
	writer->command = GetCurrentCommandId(true);
	writer->row = ExecInitExtraTupleSlot(estate, RelationGetDescr(table), &TTSOpsVirtual);
	writer->batch_memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse row batch", ALLOCSET_DEFAULT_SIZES);
	writer->batch_columns = CreateTupleDescCopy(RelationGetDescr(table));
	writer->codec = tuple_codec_create(writer->batch_columns);
	prepare_defaults(writer, given);
	MemoryContextSwitchTo(previous);
	return writer;
}

void
row_writer_trust_rows(RowWriter *writer)
{
	writer->trusts_rows = true;
}

TupleTableSlot *
row_writer_slot(RowWriter *writer)
{
	return writer->row;
}

static void
flush(RowWriter *writer)
{
	MemoryContext previous = MemoryContextSwitchTo(writer->batch_memory);

	CHECK_FOR_INTERRUPTS();

	/* The ring spares the cache, but waits for the WAL at every turn.  Scans draw the same line. */
	writer->written_bytes += writer->batch_bytes;
	writer->bulk->strategy = writer->written_bytes / BLCKSZ > NBuffers / 4 ? writer->ring : NULL;
	table_multi_insert(writer->storage, writer->batch, writer->batch_rows, writer->command,
					   writer->options, writer->bulk);
	for (int i = 0; i < writer->batch_rows; i++)
	{
		if (writer->target->ri_NumIndices > 0)
		{
			insert_index_tuples(writer->target, writer->batch[i], writer->estate);
			ResetPerTupleExprContext(writer->estate);
		}
		ExecClearTuple(writer->batch[i]);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextReset(writer->batch_memory);
	writer->written += writer->batch_rows;
	writer->batch_rows = 0;
	writer->batch_bytes = 0;
}

void
row_complete(ResultRelInfo *target, TupleTableSlot *row, EState *estate)
{
	Relation table = target->ri_RelationDesc;
	TupleConstr *constraints = RelationGetDescr(table)->constr;

	row->tts_tableOid = RelationGetRelid(table);
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(target, estate, row, CMD_INSERT);
	if (constraints != NULL)
		ExecConstraints(target, row, estate);
	if (table->rd_rel->relispartition)
		ExecPartitionCheck(target, row, estate, true);
}

static void
fill_in_row(RowWriter *writer)
{
	TupleTableSlot *row = writer->row;
	ExprContext *context = GetPerTupleExprContext(writer->estate);
	MemoryContext previous = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	for (int i = 0; i < writer->default_count; i++)
	{
		int column = writer->default_columns[i];

		row->tts_values[column] =
			ExecEvalExpr(writer->defaults[i], context, &row->tts_isnull[column]);
	}
	row_complete(writer->target, ExecStoreVirtualTuple(row), writer->estate);
	MemoryContextSwitchTo(previous);
}

void
row_writer_put(RowWriter *writer)
{
	TupleTableSlot **slot = &writer->batch[writer->batch_rows];
	MemoryContext previous = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	HeapTuple tuple;

	if (*slot == NULL)
		*slot = ExecInitExtraTupleSlot(writer->estate, writer->batch_columns, &TTSOpsHeapTuple);
	if (writer->trusts_rows)
		ExecStoreVirtualTuple(writer->row);
	else
		fill_in_row(writer);

	tuple = tuple_form(writer->codec, writer->row->tts_values, writer->row->tts_isnull);
	ExecStoreHeapTuple(tuple, *slot, true);
	MemoryContextSwitchTo(previous);
	ExecClearTuple(writer->row);
	ResetPerTupleExprContext(writer->estate);

	/* Each place in a batch costs a slot, so batches grow only as rows go on coming. */
	writer->batch_bytes += tuple->t_len;
	if (++writer->batch_rows == Min(FIRST_BATCH_ROWS + writer->written / 16, BATCH_ROWS) ||
		writer->batch_bytes >= BATCH_BYTES)
		flush(writer);
}

/* Returns the number of rows written. */
int64
row_writer_end(RowWriter *writer)
{
	EState *estate = writer->estate;
	int64 written = writer->written + writer->batch_rows;

	if (writer->batch_rows > 0)
		flush(writer);
	writer->bulk->strategy = writer->ring;
	FreeBulkInsertState(writer->bulk);
	table_finish_bulk_insert(writer->storage, writer->options);
	ExecCloseIndices(writer->target);
	ExecResetTupleTable(estate->es_tupleTable, false);
	FreeExecutorState(estate);
	return written;
}
