/* Finds the slices of a table, on this server or beside each of its shards. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "slice/slice_sums.h"
#include "slice/table_survey.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/relation.h"
#include "table/snapshot.h"

/* A feed that is alive has rows this recent, which spares looking at older partitions. */
#define RECENT_DAYS 7

/* Locks the table, and raises the errors of a slicing that does not fit it. */
static void
require_columns(const SurveyOrder *order)
{
	const Slicing *slicing = &order->slicing;
	Relation table = source_require(slicing->table);
	const char *day_columns[] = {slicing->day_column, slicing->end_column, order->home.name};
	ListCell *cell;

	for (int i = 0; i < lengthof(day_columns); i++)
	{
		if (day_columns[i] != NULL)
			day_column_init(&(DayColumn){0}, table, day_columns[i], slicing->zone);
	}
	foreach (cell, slicing->columns)
		column_require(table, lfirst(cell));
	relation_close(table, NoLock);
}

static bool
index_leads_with(Oid index, AttrNumber column)
{
	HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index entry = tuple ? (Form_pg_index) GETSTRUCT(tuple) : NULL;

	return entry != NULL && entry->indisvalid && entry->indkey.values[0] == column &&
		   heap_attisnull(tuple, Anum_pg_index_indpred, NULL);
}

/*
 * watch_days is for tables that are written all over, where proofs spare little.
 * Unless partitions keep its old days apart, only an index can pass them by.
 */
static bool
is_watched_by_index(const SurveyOrder *order)
{
	const Slicing *slicing = &order->slicing;
	Relation table;
	List *indexes;
	ListCell *cell;

	if (order->days.first <= FIRST_DAY || slicing->end_column != NULL ||
		slicing_settings(slicing, GetUserId()).watch_days == WATCH_ALL_DAYS)
		return false;
	table = relation_open(slicing->table, NoLock);
	indexes = same_text(day_partition_key(table), slicing->day_column)
				  ? NIL
				  : RelationGetIndexList(table);
	relation_close(table, NoLock);
	foreach (cell, indexes)
	{
		if (index_leads_with(lfirst_oid(cell), get_attnum(slicing->table, slicing->day_column)))
			return true;
	}
	return false;
}

/* Transaction IDs mean nothing on another server, so they stay behind. */
static void
wire_slice(Wire *wire, Slice *slice)
{
	wire_day(wire, &slice->day);
	wire_int64(wire, &slice->rows);
	wire_int64(wire, (int64 *) &slice->fingerprint.low);
	wire_int64(wire, (int64 *) &slice->fingerprint.high);
	wire_int64(wire, &slice->earliest);
	wire_day(wire, &slice->home.first);
	wire_day(wire, &slice->home.last);
}

PG_FUNCTION_INFO_V1(warehouse_survey_on_shard);
Datum
warehouse_survey_on_shard(PG_FUNCTION_ARGS)
{
	SurveyOrder order = {.slicing.table = PG_GETARG_OID(0)};
	Wire *reply = wire_for_writing();
	List *slices;
	ListCell *cell;

	require_shard(order.slicing.table);
	wire_survey(wire_for_reading(PG_GETARG_DATUM(1)), &order);
	require_columns(&order);
	snapshot_push_fresh();
	slices = table_survey(&order);
	PopActiveSnapshot();
	wire_int(reply, &(int){list_length(slices)});
	foreach (cell, slices)
		wire_slice(reply, lfirst(cell));
	PG_RETURN_DATUM(wire_message(reply));
}

static List *
ask_shards(const SurveyOrder *order)
{
	SurveyOrder copy = *order;
	Wire *request = wire_for_writing();
	SliceSums *sums = slice_sums_create();
	ListCell *cell;

	wire_survey(request, &copy);
	foreach (cell, shards_call(order->slicing.table, "survey_on_shard", request))
	{
		Wire *reply = ((ShardReply *) lfirst(cell))->wire;
		int count = 0;

		wire_int(reply, &count);
		for (int i = 0; i < count; i++)
		{
			Slice slice = {0};

			wire_slice(reply, &slice);
			slice_sums_add(sums, &slice);
		}
	}
	return slice_sums_take(sums, order->days);
}

static bool
was_edited_since_snapshot(Oid root)
{
	int64 seen = ledger_last_edit(root);
	bool was_edited;

	snapshot_push_fresh();
	was_edited = ledger_last_edit(root) != seen;
	PopActiveSnapshot();
	return was_edited;
}

/*
 * Shards take snapshots of their own, yet their rows must agree with the ledger
 * that ours sees.  An edit that ours sees may still be committing on the shards,
 * which is waited for.  If one commits after ours, the survey is made again.
 */
static List *
survey_shards(const SurveyOrder *order)
{
	Oid root = ledger_root(order->slicing.table);

	if (order->remember)
		shards_connect(order->slicing.table);
	for (;;)
	{
		List *slices;

		if (order->remember)
			ledger_await(root);
		slices = ask_shards(order);
		if (!was_edited_since_snapshot(root))
			return slices;
		snapshot_replace();
	}
}

List *
slices_survey(const Slicing *slicing, DayRange days, bool remember)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse survey", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	SurveyOrder order = {*slicing, other_home_column(slicing),
						 slicing->day_column ? days : ALL_DAYS, remember && !XactReadOnly};
	List *found = NIL, *slices = NIL;
	ListCell *cell;

	require_columns(&order);
	order.by_index = is_watched_by_index(&order);
	if (order.days.first <= order.days.last)
		found = is_sharded(slicing->table) ? survey_shards(&order) : table_survey(&order);
	MemoryContextSwitchTo(previous);
	foreach (cell, found)
		slices = lappend(slices, memcpy(palloc(sizeof(Slice)), lfirst(cell), sizeof(Slice)));
	MemoryContextDelete(memory);
	return slices;
}

DateADT
slices_newest_day(const Slicing *slicing, DateADT through)
{
	List *slices = NIL;

	if (slicing->day_column == NULL)
		return NO_DAY_SLICE;
	if (get_rel_relkind(slicing->table) != RELKIND_RELATION)
		slices = slices_survey(slicing, (DayRange){through - RECENT_DAYS, through}, false);
	if (slices == NIL)
		slices = slices_survey(slicing, (DayRange){FIRST_DAY, through}, false);
	return slices != NIL ? ((Slice *) llast(slices))->day : NO_DAY_SLICE;
}
