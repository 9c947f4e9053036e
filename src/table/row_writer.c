/* Adds many rows to a table in batches, with its defaults, constraints and indexes. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "compat.h"
#include "table/row_writer.h"

#define BATCH_ROWS 1000
#define BATCH_BYTES (128 * 1024)

struct RowWriter
{
	Relation table;
	Relation storage;
	int options;
	EState *estate;
	ResultRelInfo *target;
	BulkInsertState bulk;
	CommandId command;

	TupleTableSlot *row;
	int default_count;
	int *default_columns;
	ExprState **defaults;

	MemoryContext batch_memory;
	TupleDesc batch_columns; /* a copy: a thousand pins on the original are slow to track */
	TupleTableSlot *batch[BATCH_ROWS];
	int batch_rows;
	Size batch_bytes;
	int64 written;
};

/* Whether writing the heap directly does all that INSERT would. */
bool
row_writer_suits(Relation table)
{
	return table->rd_rel->relkind == RELKIND_RELATION &&
		   table->rd_tableam == GetHeapamTableAmRoutine() && table->trigdesc == NULL &&
		   table->rd_rules == NULL && !has_subclass(RelationGetRelid(table)) &&
		   check_enable_rls(RelationGetRelid(table), InvalidOid, true) != RLS_ENABLED;
}

/* Converts a value as INSERT does. */
Expr *
assignment_cast(Expr *value, Relation table, Form_pg_attribute column)
{
	Oid type = exprType((Node *) value);
	Node *cast =
		coerce_to_target_type(NULL, (Node *) value, type, column->atttypid, column->atttypmod,
							  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (cast == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" has type %s, but its values have type %s",
					   NameStr(column->attname), RelationGetRelationName(table),
					   format_type_be(column->atttypid), format_type_be(type)),
				errhint("Cast the values, or change the column's type."));
	assign_expr_collations(NULL, cast);
	return expression_planner((Expr *) cast);
}

/* What INSERT gives a column that it omits.  Even a NULL is cast, since a domain may refuse it. */
Expr *
column_default(Relation table, Form_pg_attribute column)
{
	Node *value = build_column_default(table, column->attnum);

	if (value == NULL)
		return assignment_cast((Expr *) makeNullConst(UNKNOWNOID, -1, InvalidOid), table, column);
	return expression_planner((Expr *) value);
}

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
	writer->command = GetCurrentCommandId(true);
	writer->row = ExecInitExtraTupleSlot(estate, RelationGetDescr(table), &TTSOpsVirtual);
	writer->batch_memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse row batch", ALLOCSET_DEFAULT_SIZES);
	writer->batch_columns = CreateTupleDescCopy(RelationGetDescr(table));
	prepare_defaults(writer, given);
	MemoryContextSwitchTo(previous);
	return writer;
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

static void
complete_row(RowWriter *writer)
{
	TupleTableSlot *row = writer->row;
	TupleConstr *constraints = row->tts_tupleDescriptor->constr;
	ExprContext *context = GetPerTupleExprContext(writer->estate);
	MemoryContext previous = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	for (int i = 0; i < writer->default_count; i++)
	{
		int column = writer->default_columns[i];

		row->tts_values[column] =
			ExecEvalExpr(writer->defaults[i], context, &row->tts_isnull[column]);
	}
	ExecStoreVirtualTuple(row);
	row->tts_tableOid = RelationGetRelid(writer->table);
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(writer->target, writer->estate, row, CMD_INSERT);
	if (constraints != NULL)
		ExecConstraints(writer->target, row, writer->estate);
	if (writer->table->rd_rel->relispartition)
		ExecPartitionCheck(writer->target, row, writer->estate, true);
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
	complete_row(writer);

	tuple = ExecCopySlotHeapTuple(writer->row);
	ExecStoreHeapTuple(tuple, *slot, true);
	MemoryContextSwitchTo(previous);
	ExecClearTuple(writer->row);
	ResetPerTupleExprContext(writer->estate);

	writer->batch_bytes += tuple->t_len;
	if (++writer->batch_rows == BATCH_ROWS || writer->batch_bytes >= BATCH_BYTES)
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
	FreeBulkInsertState(writer->bulk);
	table_finish_bulk_insert(writer->storage, writer->options);
	ExecCloseIndices(writer->target);
	ExecResetTupleTable(estate->es_tupleTable, false);
	FreeExecutorState(estate);
	return written;
}
