/* Sorts rows by key with tuplesort. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/typcache.h"

#include "table/key_sort.h"
#include "table/query.h"

static Oid
less_than(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
}

void
sort_support_for(SortSupport order, Oid type, Oid collation)
{
	*order = (SortSupportData){.ssup_cxt = CurrentMemoryContext, .ssup_collation = collation};
	if (OidIsValid(less_than(type)))
		PrepareSortSupportFromOrderingOp(less_than(type), order);
}

KeySort *
key_sort_begin(TupleDesc columns, int keys, const int *positions, const SortSupportData *orders,
			   int kilobytes)
{
	KeySort *sort = palloc0(sizeof(KeySort));
	AttrNumber *numbers = palloc(sizeof(AttrNumber) * keys);
	Oid *operators = palloc(sizeof(Oid) * keys);
	Oid *collations = palloc(sizeof(Oid) * keys);

	for (int i = 0; i < keys; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, positions ? positions[i] : i);

		numbers[i] = column->attnum;
		operators[i] = less_than(column->atttypid);
		collations[i] = orders ? orders[i].ssup_collation : column->attcollation;
		Assert(OidIsValid(operators[i]));
	}
	sort->sort =
		tuplesort_begin_heap(columns, keys, numbers, operators, collations,
							 palloc0(sizeof(bool) * keys), kilobytes, NULL, TUPLESORT_NONE);
	sort->input = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	sort->row = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	sort->deformed = columns->natts;
	return sort;
}

void
key_sort_put_values(KeySort *sort, const Datum *values, const bool *nulls, int count)
{
	TupleTableSlot *input = ExecClearTuple(sort->input);

	Assert(count <= input->tts_tupleDescriptor->natts);
	memcpy(input->tts_values, values, sizeof(Datum) * count);
	memcpy(input->tts_isnull, nulls, sizeof(bool) * count);
	memset(input->tts_isnull + count, true, input->tts_tupleDescriptor->natts - count);
	key_sort_put(sort, ExecStoreVirtualTuple(input));
}

static void
put_returned_row(void *sort, TupleTableSlot *row)
{
	slot_getallattrs(row);
	key_sort_put_values(sort, row->tts_values, row->tts_isnull, row->tts_nvalid);
}

void
key_sort_put_query(KeySort *sort, const char *sql)
{
	query_stream(&(QueryStream){.sql = sql, .row = put_returned_row, .state = sort});
}

void
key_sort_finish(KeySort *sort)
{
	tuplesort_performsort(sort->sort);
	key_sort_step(sort);
}

void
key_sort_step(KeySort *sort)
{
	CHECK_FOR_INTERRUPTS();
	sort->done = !tuplesort_gettupleslot(sort->sort, true, false, sort->row, NULL);
	if (!sort->done)
		slot_getsomeattrs(sort->row, sort->deformed);
}

void
key_sort_end(KeySort *sort)
{
	ExecDropSingleTupleTableSlot(sort->input);
	ExecDropSingleTupleTableSlot(sort->row);
	tuplesort_end(sort->sort);
}
