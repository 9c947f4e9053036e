/* Sorts rows by key and day with tuplesort. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/typcache.h"

#include "table/query.h"
#include "topic/sorted_rows.h"

/* A merge has this many sorts at once, and they share its memory. */
#define SORTS 2

static Oid
less_than(Form_pg_attribute column)
{
	return lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr;
}

/* Leaves the comparator NULL if the column's type has no order. */
void
sort_support_for(SortSupport order, Form_pg_attribute column)
{
	*order =
		(SortSupportData){.ssup_cxt = CurrentMemoryContext, .ssup_collation = column->attcollation};
	if (OidIsValid(less_than(column)))
		PrepareSortSupportFromOrderingOp(less_than(column), order);
}

SortedRows *
sorted_rows_begin(TupleDesc columns, int keys)
{
	SortedRows *rows = palloc0(sizeof(SortedRows));
	int count = keys + 1;
	AttrNumber *numbers = palloc(sizeof(AttrNumber) * count);
	Oid *operators = palloc(sizeof(Oid) * count);
	Oid *collations = palloc(sizeof(Oid) * count);

	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		numbers[i] = column->attnum;
		operators[i] = less_than(column);
		collations[i] = column->attcollation;
	}
	rows->sort = tuplesort_begin_heap(columns, count, numbers, operators, collations,
									  palloc0(sizeof(bool) * count), maintenance_work_mem / SORTS,
									  NULL, TUPLESORT_NONE);
	rows->input = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	rows->output = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	rows->row = (Row){rows->output->tts_values, rows->output->tts_isnull};
	return rows;
}

static inline void
put_columns(SortedRows *rows, Row row, int count)
{
	TupleTableSlot *input = ExecClearTuple(rows->input);

	memcpy(input->tts_values, row.values, sizeof(Datum) * count);
	memcpy(input->tts_isnull, row.nulls, sizeof(bool) * count);
	memset(input->tts_isnull + count, true, input->tts_tupleDescriptor->natts - count);
	tuplesort_puttupleslot(rows->sort, ExecStoreVirtualTuple(input));
	rows->count++;
}

void
sorted_rows_put(SortedRows *rows, Row row)
{
	put_columns(rows, row, rows->input->tts_tupleDescriptor->natts);
}

static void
put_slot(void *rows, TupleTableSlot *slot)
{
	slot_getallattrs(slot);
	put_columns(rows, (Row){slot->tts_values, slot->tts_isnull}, slot->tts_nvalid);
}

/* The query gives the leading columns, and the rest are NULL. */
void
sorted_rows_put_query(SortedRows *rows, const char *sql)
{
	query_stream(&(QueryStream){.sql = sql, .row = put_slot, .state = rows});
}

void
sorted_rows_start_reading(SortedRows *rows)
{
	tuplesort_performsort(rows->sort);
	sorted_rows_step(rows);
}

void
sorted_rows_step(SortedRows *rows)
{
	CHECK_FOR_INTERRUPTS();
	rows->has_row = tuplesort_gettupleslot(rows->sort, true, false, rows->output, NULL);
	if (rows->has_row)
		slot_getallattrs(rows->output);
}

void
sorted_rows_end(SortedRows *rows)
{
	ExecDropSingleTupleTableSlot(rows->input);
	ExecDropSingleTupleTableSlot(rows->output);
	tuplesort_end(rows->sort);
}
