/* Surveys by query: views, foreign tables, row security, and table methods other than the heap. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "catalog/access.h"
#include "compat.h"
#include "slice/query_survey.h"
#include "slice/slicer.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

typedef struct RowStream
{
	const SurveyOrder *order;
	Slicer *slicer;
	SliceSums *sums;
	MemoryContext row_memory;
} RowStream;

/* What slice_word() gives of the slice of one row. */
typedef enum SliceWord
{
	WORD_DAY,
	WORD_LOW,
	WORD_HIGH,
	WORD_EARLIEST,
	WORD_HOME_FIRST,
	WORD_HOME_LAST
} SliceWord;

/* The FROM and WHERE clauses.  They may pass rows of other days too. */
static char *
rows_of(const SurveyOrder *order)
{
	const Slicing *slicing = &order->slicing;
	const char *condition = "true";

	if (slicing->day_column != NULL)
	{
		Relation table = relation_open(slicing->table, NoLock);
		DateADT first = slicing->end_column ? DATEVAL_NOBEGIN : order->days.first;
		DayColumn column;

		day_column_init(&column, table, slicing->day_column, slicing->zone);
		relation_close(table, NoLock);
		condition = day_ranges_condition(&column, list_make1(day_range(first, order->days.last)));
	}
	return psprintf("FROM %s WHERE %s", relation_sql_name(slicing->table), condition);
}

static char *
columns_of(const SurveyOrder *order)
{
	return names_to_sql(survey_columns(order), "");
}

static char *
survey_sql(const SurveyOrder *order)
{
	return psprintf("SELECT %s %s", columns_of(order), rows_of(order));
}

Cost
query_survey_cost(const SurveyOrder *order)
{
	return query_plan(survey_sql(order), NULL)->planTree->total_cost;
}

static void
begin_rows(void *state, TupleDesc columns)
{
	RowStream *stream = state;

	stream->slicer = slicer_create(stream->order, columns);
}

static void
add_row(void *state, TupleTableSlot *row)
{
	RowStream *stream = state;
	MemoryContext previous;

	slot_getallattrs(row);
	previous = MemoryContextSwitchTo(stream->row_memory);
	slicer_add(stream->slicer, stream->sums, row->tts_values, row->tts_isnull, 0);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(stream->row_memory);
}

List *
query_survey(const SurveyOrder *order)
{
	RowStream stream = {
		.order = order,
		.sums = slice_sums_create(),
		.row_memory =
			AllocSetContextCreate(CurrentMemoryContext, "warehouse row", ALLOCSET_DEFAULT_SIZES),
	};

	query_stream(&(QueryStream){
		.sql = survey_sql(order),
		.begin = begin_rows,
		.row = add_row,
		.state = &stream,
	});
	return slice_sums_take(stream.sums, order->days);
}

/* A sum of bigints is a numeric, of which a fingerprint keeps the lowest 64 bits. */
static uint64
lowest_bits(Datum sum)
{
	const char *text = DatumGetCString(DirectFunctionCall1(numeric_out, sum));
	uint64 bits = 0;

	for (const char *digit = text + (*text == '-'); *digit >= '0' && *digit <= '9'; digit++)
		bits = bits * 10 + (*digit - '0');
	return *text == '-' ? -bits : bits;
}

static void
add_group(void *sums, TupleTableSlot *group)
{
	Datum *words = group->tts_values;

	slot_getallattrs(group);
	slice_sums_add(sums,
				   &(Slice){
					   .day = (DateADT) DatumGetInt64(words[WORD_DAY]),
					   .rows = DatumGetInt64(words[WORD_HOME_LAST + 1]),
					   .fingerprint = {lowest_bits(words[WORD_LOW]), lowest_bits(words[WORD_HIGH])},
					   .earliest = DatumGetInt64(words[WORD_EARLIEST]),
					   .home = {(DateADT) DatumGetInt64(words[WORD_HOME_FIRST]),
								(DateADT) DatumGetInt64(words[WORD_HOME_LAST])},
				   });
}

/* Citus can split only some aggregates among its workers, so this uses the plainest ones. */
List *
query_survey_on_workers(const SurveyOrder *order)
{
	static const char *const aggregates[] = {
		[WORD_DAY] = "",
		[WORD_LOW] = "pg_catalog.sum",
		[WORD_HIGH] = "pg_catalog.sum",
		[WORD_EARLIEST] = "pg_catalog.min",
		[WORD_HOME_FIRST] = "pg_catalog.min",
		[WORD_HOME_LAST] = "pg_catalog.max",
	};
	SurveyOrder copy = *order;
	Wire *request = wire_for_writing();
	SliceSums *sums = slice_sums_create();
	StringInfoData sql;
	char *literal;

	Assert(order->slicing.end_column == NULL);
	wire_survey(request, &copy);
	literal =
		quote_literal_cstr(DatumGetCString(DirectFunctionCall1(byteaout, wire_message(request))));
	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	for (int word = 0; word < lengthof(aggregates); word++)
		appendStringInfo(&sql, "%s(" CATALOG_SCHEMA ".slice_word(%s, %d, ROW(%s))), ",
						 aggregates[word], literal, word, columns_of(order));
	appendStringInfo(&sql, "pg_catalog.count(*) %s GROUP BY 1", rows_of(order));
	query_stream(&(QueryStream){.sql = sql.data, .row = add_group, .state = sums});
	return slice_sums_take(sums, order->days);
}

/* What one call of slice_word() in a query keeps from row to row. */
typedef struct WordSite
{
	Oid type;
	int32 typmod;
	TupleDesc columns;
	Slicer *slicer;
	Datum *values;
	bool *nulls;
} WordSite;

static WordSite *
word_site_create(Datum request, HeapTupleHeader row, bool hashes)
{
	WordSite *site = palloc(sizeof(WordSite));
	SurveyOrder order = {0};
	List *names;
	ListCell *cell;

	wire_survey(wire_for_reading(request), &order);
	names = survey_columns(&order);
	site->type = HeapTupleHeaderGetTypeId(row);
	site->typmod = HeapTupleHeaderGetTypMod(row);
	site->columns = lookup_rowtype_tupdesc_copy(site->type, site->typmod);
	wire_require(site->columns->natts == list_length(names));
	foreach (cell, names)
		namestrcpy(&TupleDescAttr(site->columns, foreach_current_index(cell))->attname,
				   lfirst(cell));
	if (!hashes)
		order.slicing.columns = NIL;
	site->slicer = slicer_create(&order, site->columns);
	site->values = palloc(sizeof(Datum) * site->columns->natts);
	site->nulls = palloc(sizeof(bool) * site->columns->natts);
	return site;
}

PG_FUNCTION_INFO_V1(warehouse_slice_word);
Datum
warehouse_slice_word(PG_FUNCTION_ARGS)
{
	int word = PG_GETARG_INT32(1);
	HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(2);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
	WordSite *site = fcinfo->flinfo->fn_extra;
	Slice slice;

	if (site == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		site = word_site_create(PG_GETARG_DATUM(0), row, word == WORD_LOW || word == WORD_HIGH);
		fcinfo->flinfo->fn_extra = site;
		MemoryContextSwitchTo(previous);
	}
	wire_require(word >= 0 && word <= WORD_HOME_LAST &&
				 HeapTupleHeaderGetTypeId(row) == site->type &&
				 HeapTupleHeaderGetTypMod(row) == site->typmod);
	heap_deform_tuple(&tuple, site->columns, site->values, site->nulls);
	slice = slicer_slice_of(site->slicer, site->values, site->nulls);
	PG_RETURN_INT64(
		((int64[]){slice.day, (int64) slice.fingerprint.low, (int64) slice.fingerprint.high,
				   slice.earliest, slice.home.first, slice.home.last})[word]);
}
