/*
 * Sorts rows by key.
 *
 * Sorted rows lie all over memory, and tuplesort cannot prefetch them, so reading them
 * back takes longer than the sort.  While they fit in memory they are therefore sorted
 * here, by a "rank": eight bytes of the key, as an unsigned integer.  Rows that tie are
 * ranked again by the next bytes or column, and compared only when there is no such rank.
 * Rows that outgrow memory, or whose first column has no rank, go to a tuplesort.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "utils/memutils.h"
#include "utils/pg_locale.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/key_sort.h"
#include "table/query.h"

#define PREFETCH_DISTANCE 8
#define LONGEST_RANKED_TEXT 256
#define HUGE_PAGE_SIZE (2 * 1024 * 1024)

struct SortItem
{
	uint64 rank;
	MinimalTuple tuple;
};

typedef enum Ranking
{
	RANKED_NEVER,
	RANKED_AS_INT32,
	RANKED_AS_INT64,
	RANKED_AS_TEXT,
	RANKED_ROUGHLY /* by its abbreviation */
} Ranking;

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

static inline HeapTupleData
heap_tuple_over(MinimalTuple tuple)
{
	return (HeapTupleData){.t_len = tuple->t_len + MINIMAL_TUPLE_OFFSET,
						   .t_data = (HeapTupleHeader) ((char *) tuple - MINIMAL_TUPLE_OFFSET)};
}

static inline Ranking
ranking_of(const KeySort *sort, int key)
{
	SortSupport order = &sort->orders[key];

	if (sort->operators[key] == TextLessOperator && order->ssup_collation == C_COLLATION_OID)
		return RANKED_AS_TEXT;
	if (order->abbrev_converter != NULL)
		return order->comparator == ssup_datum_unsigned_cmp ? RANKED_ROUGHLY : RANKED_NEVER;
	return order->comparator == ssup_datum_int32_cmp	? RANKED_AS_INT32
		   : order->comparator == ssup_datum_signed_cmp ? RANKED_AS_INT64
														: RANKED_NEVER;
}

static void
move_to_tuplesort(KeySort *sort)
{
	MemoryContext previous = MemoryContextSwitchTo(sort->memory);
	AttrNumber *numbers = palloc(sizeof(AttrNumber) * sort->keys);
	Oid *collations = palloc(sizeof(Oid) * sort->keys);

	for (int i = 0; i < sort->keys; i++)
	{
		numbers[i] = sort->orders[i].ssup_attno;
		collations[i] = sort->orders[i].ssup_collation;
	}
	sort->tuplesort = tuplesort_begin_heap(sort->row->tts_tupleDescriptor, sort->keys, numbers,
										   sort->operators, collations, palloc0(sort->keys),
										   sort->kilobytes, NULL, TUPLESORT_NONE);
	MemoryContextSwitchTo(previous);
	for (int64 i = 0; i < sort->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		tuplesort_puttupleslot(sort->tuplesort,
							   ExecStoreMinimalTuple(sort->items[i].tuple, sort->row, true));
	}
	ExecClearTuple(sort->row);
	pfree(sort->items);
}

KeySort *
key_sort_begin(TupleDesc columns, int keys, const int *positions, const SortSupportData *orders,
			   int kilobytes)
{
	KeySort *sort = palloc(sizeof(KeySort));

	*sort = (KeySort){
		.row = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple),
		.deformed = columns->natts,
		.input = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual),
		.codec = tuple_codec_create(columns),
		.keys = keys,
		.orders = palloc(sizeof(SortSupportData) * keys),
		.operators = palloc(sizeof(Oid) * keys),
		.kilobytes = kilobytes,
		.memory = CurrentMemoryContext,
		.row_memory = GenerationContextCreate(
			CurrentMemoryContext, "warehouse sorted rows", 0, ALLOCSET_DEFAULT_INITSIZE,
			pg_prevpower2_32(Min(Max(kilobytes / 16, 8), 32768)) * (Size) 1024),
		.items = palloc(sizeof(SortItem) * 64),
		.capacity = 64,
	};
	for (int i = 0; i < keys; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, positions ? positions[i] : i);
		SortSupport order = &sort->orders[i];

		*order = (SortSupportData){
			.ssup_cxt = CurrentMemoryContext,
			.ssup_collation = orders ? orders[i].ssup_collation : column->attcollation,
			.ssup_attno = column->attnum,
			.abbreviate = i == 0,
		};
		if (OidIsValid(order->ssup_collation) && collation_is_c(order->ssup_collation))
			order->ssup_collation = C_COLLATION_OID;
		sort->operators[i] = less_than(column->atttypid);
		PrepareSortSupportFromOrderingOp(sort->operators[i], order);
	}
	if (ranking_of(sort, 0) == RANKED_NEVER)
		move_to_tuplesort(sort);
	return sort;
}

/* Text has no zero bytes, so its end sorts first. */
static inline uint64
rank_of_text(Datum value, int offset)
{
	text *string = DatumGetTextPP(value);
	int length = (int) VARSIZE_ANY_EXHDR(string) - offset;
	uint64 bytes = 0;

	if (length > 0)
		memcpy(&bytes, VARDATA_ANY(string) + offset, Min(length, sizeof(bytes)));
	if (PointerGetDatum(string) != value)
		pfree(string);
	return pg_ntoh64(bytes);
}

/* NULL shares the greatest rank with a value. */
static inline uint64
rank_of(KeySort *sort, MinimalTuple row, int key, int offset)
{
	SortSupport order = &sort->orders[key];
	HeapTupleData tuple = heap_tuple_over(row);
	Ranking ranking = ranking_of(sort, key);
	bool isnull;
	Datum value = heap_getattr(&tuple, order->ssup_attno, sort->row->tts_tupleDescriptor, &isnull);

	if (isnull)
		return PG_UINT64_MAX;
	if (ranking == RANKED_AS_TEXT)
		return rank_of_text(value, offset);
	if (ranking == RANKED_ROUGHLY)
		return order->abbrev_converter(value, order);
	return (ranking == RANKED_AS_INT32 ? DatumGetInt32(value) : DatumGetInt64(value)) ^
		   (UINT64CONST(1) << 63);
}

/* In small pages, nearly every row that is read back would wait for a walk of the page table. */
static void
ask_for_huge_pages(void *block, Size size)
{
#ifdef MADV_HUGEPAGE
	char *first = (char *) TYPEALIGN(HUGE_PAGE_SIZE, block);

	if (size > 2 * HUGE_PAGE_SIZE)
		madvise(first, TYPEALIGN_DOWN(HUGE_PAGE_SIZE, (char *) block + size - BLCKSZ - first),
				MADV_HUGEPAGE);
#endif
}

static void
add_item(KeySort *sort, TupleTableSlot *row)
{
	MemoryContext previous = MemoryContextSwitchTo(sort->row_memory);
	Size before = sort->row_memory->mem_allocated;
	MinimalTuple tuple = ExecCopySlotMinimalTuple(row);

	MemoryContextSwitchTo(previous);
	if (sort->row_memory->mem_allocated > before)
		ask_for_huge_pages(tuple, sort->row_memory->mem_allocated - before);
	if (sort->count == sort->capacity)
		sort->items = repalloc_huge(sort->items, sizeof(SortItem) * (sort->capacity *= 2));
	sort->items[sort->count] = (SortItem){rank_of(sort, tuple, 0, 0), tuple};
}

void
key_sort_put(KeySort *sort, TupleTableSlot *row)
{
	if (sort->tuplesort == NULL &&
		sort->row_memory->mem_allocated + sizeof(SortItem) * sort->capacity >
			sort->kilobytes * (Size) 1024)
		move_to_tuplesort(sort);
	if (sort->tuplesort != NULL)
		tuplesort_puttupleslot(sort->tuplesort, row);
	else
		add_item(sort, row);
	sort->count++;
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

static int
compare_keys(MinimalTuple a, MinimalTuple b, KeySort *sort)
{
	HeapTupleData tuples[] = {heap_tuple_over(a), heap_tuple_over(b)};
	int result = 0;

	for (SortSupport order = sort->orders; result == 0 && order < sort->orders + sort->keys;
		 order++)
	{
		Datum values[2];
		bool nulls[2];

		for (int i = 0; i < 2; i++)
			values[i] = heap_getattr(&tuples[i], order->ssup_attno, sort->row->tts_tupleDescriptor,
									 &nulls[i]);
		result =
			order->abbrev_converter != NULL
				? ApplySortAbbrevFullComparator(values[0], nulls[0], values[1], nulls[1], order)
				: ApplySortComparator(values[0], nulls[0], values[1], nulls[1], order);
	}
	return result;
}

#define ST_SORT sort_by_comparing
#define ST_ELEMENT_TYPE SortItem
#define ST_COMPARE(a, b, sort) compare_keys((a)->tuple, (b)->tuple, sort)
#define ST_COMPARE_ARG_TYPE KeySort
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define ST_SORT sort_by_rank
#define ST_ELEMENT_TYPE SortItem
#define ST_COMPARE(a, b) ((a)->rank < (b)->rank ? -1 : (a)->rank > (b)->rank)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void sort_items(KeySort *sort, SortItem *first, SortItem *end, int key, int offset);

/* For items of one rank, which they have by a key column from an offset on. */
static void
break_tie(KeySort *sort, SortItem *first, SortItem *end, int key, int offset)
{
	Ranking ranking = ranking_of(sort, key);
	bool is_exact = ranking != RANKED_ROUGHLY && first->rank != PG_UINT64_MAX;
	bool goes_on = ranking == RANKED_AS_TEXT && (uint8) first->rank != 0;

	key += !goes_on;
	offset = goes_on ? offset + (int) sizeof(uint64) : 0;
	if (is_exact && key == sort->keys)
		return;
	if (!is_exact || offset == LONGEST_RANKED_TEXT || ranking_of(sort, key) == RANKED_NEVER)
	{
		sort_by_comparing(first, end - first, sort);
		return;
	}
	for (SortItem *item = first; item < end; item++)
	{
		if (item + PREFETCH_DISTANCE < sort->items + sort->count)
			__builtin_prefetch(item[PREFETCH_DISTANCE].tuple);
		item->rank = rank_of(sort, item->tuple, key, offset);
	}
	sort_items(sort, first, end, key, offset);
}

static void
sort_items(KeySort *sort, SortItem *first, SortItem *end, int key, int offset)
{
	check_stack_depth();
	sort_by_rank(first, end - first);
	for (SortItem *next; first < end; first = next)
	{
		for (next = first + 1; next < end && next->rank == first->rank;)
			next++;
		if (next - first > 1)
			break_tie(sort, first, next, key, offset);
	}
}

void
key_sort_finish(KeySort *sort)
{
	if (sort->tuplesort != NULL)
		tuplesort_performsort(sort->tuplesort);
	else
		sort_items(sort, sort->items, sort->items + sort->count, 0, 0);
	key_sort_step(sort);
}

static inline bool
take_next_item(KeySort *sort)
{
	if (sort->next == sort->count)
	{
		ExecClearTuple(sort->row);
		return false;
	}
	for (int offset = 0; offset < 256 && sort->next + PREFETCH_DISTANCE < sort->count; offset += 64)
		__builtin_prefetch((char *) sort->items[sort->next + PREFETCH_DISTANCE].tuple + offset);
	ExecStoreMinimalTuple(sort->items[sort->next++].tuple, sort->row, false);
	return true;
}

void
key_sort_step(KeySort *sort)
{
	TupleTableSlot *row = sort->row;

	CHECK_FOR_INTERRUPTS();
	sort->done = sort->tuplesort != NULL
					 ? !tuplesort_gettupleslot(sort->tuplesort, true, false, row, NULL)
					 : !take_next_item(sort);
	if (sort->done)
		return;
	tuple_deform(sort->codec, ((MinimalTupleTableSlot *) row)->tuple, sort->deformed,
				 row->tts_values, row->tts_isnull);
	if (sort->deformed == row->tts_tupleDescriptor->natts)
		row->tts_nvalid = (AttrNumber) sort->deformed;
}

void
key_sort_end(KeySort *sort)
{
	ExecDropSingleTupleTableSlot(sort->input);
	ExecDropSingleTupleTableSlot(sort->row);
	MemoryContextDelete(sort->row_memory);
	if (sort->tuplesort != NULL)
		tuplesort_end(sort->tuplesort);
	else
		pfree(sort->items);
}
