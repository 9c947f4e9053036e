/*
 * Reads days of a source.
 *
 * In general that is an ordinary query, so that views, foreign tables, indexes and rights
 * all work as they do elsewhere.  Its condition may pass rows of other days, so each row's
 * day is tested again here.  Where the query would only scan the partitions of those days,
 * or a small table, the heaps are read directly, which spares planning and half the work.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_pruning.h"
#include "table/day_reader.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

typedef struct DayScan
{
	DayReader *reader;
	List *ranges;
	DayCallback callback;
	void *state;
	MemoryContext row_memory;
	DateADT wanted_day; /* one in the ranges: that of the last row passed on */
} DayScan;

DayReader *
day_reader_make(Relation source, List *names, Relation target, const Form_pg_attribute *cast_to,
				DayColumn *day_column, int day_position)
{
	DayReader *reader = palloc(sizeof(DayReader));

	*reader = (DayReader){
		.source = RelationGetRelid(source),
		.query = psprintf("SELECT %s FROM %s", names_to_sql(names, ""),
						  relation_sql_name(RelationGetRelid(source))),
		.casts = row_casts_make(columns_named(source, names), target, cast_to),
		.day_column = day_column,
		.day_position = day_position,
	};
	reader->codec = tuple_codec_create(reader->casts->columns);
	return reader;
}

static inline void
pass_on(DayScan *scan, TupleTableSlot *row, DateADT day)
{
	RowCasts *casts = scan->reader->casts;

	if (day != scan->wanted_day && !day_ranges_contain(scan->ranges, day))
		return;
	scan->wanted_day = day;
	scan->callback(scan->state, casts->row ? row_cast(casts, row) : row, day);
}

static inline void
end_row(DayScan *scan, MemoryContext previous)
{
	MemoryContextSwitchTo(previous);
	if (!scan->row_memory->isReset)
		MemoryContextReset(scan->row_memory);
}

static void
read_returned_row(void *state, TupleTableSlot *row)
{
	DayScan *scan = state;
	MemoryContext previous = MemoryContextSwitchTo(scan->row_memory);
	int position = scan->reader->day_position;

	slot_getallattrs(row);
	if (TTS_IS_BUFFERTUPLE(row))
		prefetch_following_tuples(buffer_tuple(row));
	pass_on(scan, row,
			position == NO_POSITION
				? scan->wanted_day
				: day_column_read(scan->reader->day_column, row->tts_values[position],
								  row->tts_isnull[position]));
	end_row(scan, previous);
}

static char *
query_for(const DayReader *reader, List *ranges)
{
	if (reader->day_position == NO_POSITION)
		return reader->query;
	return psprintf("%s WHERE %s", reader->query, day_ranges_condition(reader->day_column, ranges));
}

Cost
day_reader_cost(const DayReader *reader, List *ranges)
{
	return query_plan(query_for(reader, ranges), NULL)->planTree->total_cost;
}

static bool
has_index_on(Relation heap, int position)
{
	bool found = false;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(heap))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessShareLock);

		found |= index->rd_index->indkey.values[0] == position + 1;
		relation_close(index, AccessShareLock);
	}
	return found;
}

static bool
can_be_read_directly(const DayReader *reader, Relation heap)
{
	TupleDesc columns = reader->casts->columns;

	if (heap->rd_tableam != GetHeapamTableAmRoutine() || !RelationIsPopulated(heap) ||
		RelationUsesLocalBuffers(heap) || RelationGetNumberOfAttributes(heap) != columns->natts)
		return false;
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(heap), i);

		if (namestrcmp(&column->attname, NameStr(TupleDescAttr(columns, i)->attname)) != 0 ||
			column->atthasmissing ||
			(column->attgenerated && column->attgenerated != ATTRIBUTE_GENERATED_STORED))
			return false;
	}
	return reader->day_position == NO_POSITION || !has_index_on(heap, reader->day_position);
}

/* Returns false if any part of the table is no heap that can be read directly. */
static bool
add_heaps(const DayReader *reader, Oid relid, List *ranges, List **heaps)
{
	const DayColumn *day = reader->day_position != NO_POSITION ? reader->day_column : NULL;
	Relation table = relation_open(relid, AccessShareLock);
	List *partitions = NIL;
	ListCell *cell;

	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
	{
		*heaps = lappend(*heaps, table);
		return !table->rd_rel->relhassubclass && can_be_read_directly(reader, table);
	}
	foreach (cell, ranges)
		partitions = list_concat(partitions, partitions_for_days(table, day ? day->name : NULL,
																 day ? day->zone : NULL,
																 *(DayRange *) lfirst(cell)));
	relation_close(table, NoLock);
	list_sort(partitions, list_oid_cmp);
	list_deduplicate_oid(partitions);
	foreach (cell, partitions)
	{
		if (!add_heaps(reader, lfirst_oid(cell), ranges, heaps))
			return false;
	}
	return true;
}

List *
day_reader_open_heaps(const DayReader *reader, List *ranges)
{
	List *heaps = NIL;

	if (reader->rows_are_here && reader->casts->row == NULL &&
		!DATE_IS_NOBEGIN(((DayRange *) linitial(ranges))->first) &&
		check_enable_rls(reader->source, InvalidOid, true) != RLS_ENABLED &&
		pg_class_aclcheck(reader->source, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		add_heaps(reader, reader->source, ranges, &heaps))
		return heaps;
	heaps_close(heaps);
	return NIL;
}

void
heaps_close(List *heaps)
{
	ListCell *cell;

	foreach (cell, heaps)
		relation_close(lfirst(cell), NoLock);
}

bool
day_reader_deform(const DayReader *reader, TupleTableSlot *row, DateADT *day, bool *is_malformed)
{
	int position = reader->day_position;

	prefetch_following_tuples(buffer_tuple(row));
	row->tts_nvalid = (AttrNumber) reader->casts->columns->natts;
	tuple_deform(reader->codec, buffer_tuple(row), row->tts_nvalid, row->tts_values,
				 row->tts_isnull);
	if (position == NO_POSITION ||
		(!row->tts_isnull[position] &&
		 day_column_try_read(reader->day_column, row->tts_values[position], day)))
		return true;
	*is_malformed |= !row->tts_isnull[position];
	return false;
}

static void
read_heap(DayScan *scan, Relation heap, bool *has_malformed_day)
{
	TableScanDesc rows = table_beginscan(heap, GetActiveSnapshot(), 0, NULL);
	TupleTableSlot *row = table_slot_create(heap, NULL);

	while (table_scan_getnextslot(rows, ForwardScanDirection, row))
	{
		MemoryContext previous = MemoryContextSwitchTo(scan->row_memory);
		DateADT day = scan->wanted_day;

		if (day_reader_deform(scan->reader, row, &day, has_malformed_day))
			pass_on(scan, row, day);
		end_row(scan, previous);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(rows);
}

/* Reads by a query if there are no heaps. */
static void
read_days(DayReader *reader, List *ranges, List *heaps, DayCallback callback, void *state)
{
	DayScan scan = {reader, ranges, callback, state,
					.wanted_day = ((DayRange *) llast(ranges))->last};
	bool has_malformed_day = false;
	ListCell *cell;

	scan.row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse source row", ALLOCSET_DEFAULT_SIZES);
	foreach (cell, heaps)
		read_heap(&scan, lfirst(cell), &has_malformed_day);
	if (heaps == NIL)
		query_stream(&(QueryStream){
			.sql = query_for(reader, ranges),
			.parallel = reader->casts->parallel_safe,
			.refuse_row_security = true,
			.refuse_reloads = true,
			.row = read_returned_row,
			.state = &scan,
		});
	MemoryContextDelete(scan.row_memory);
	if (has_malformed_day)
		day_reader_refuse_malformed(reader, ranges);
}

static void
ignore_row(void *state, TupleTableSlot *row, DateADT day)
{
}

void
day_reader_refuse_malformed(DayReader *reader, List *ranges)
{
	read_days(reader, ranges, NIL, ignore_row, NULL);
}

/* Whether a query might have workers pick the days' rows from among many others. */
static bool
is_better_in_parallel(const DayReader *reader, List *heaps)
{
	Relation source = relation_open(reader->source, NoLock);
	bool picks = reader->day_position != NO_POSITION &&
				 !same_text(day_partition_key(source), reader->day_column->name);
	uint64 blocks = 0;
	ListCell *cell;

	relation_close(source, NoLock);
	foreach (cell, picks ? heaps : NIL)
		blocks += RelationGetNumberOfBlocks(lfirst(cell));
	return blocks > min_parallel_table_scan_size;
}

void
day_reader_scan(DayReader *reader, List *ranges, DayCallback callback, void *state)
{
	List *heaps;

	if (ranges == NIL)
		return;
	heaps = day_reader_open_heaps(reader, ranges);
	read_days(reader, ranges, heaps != NIL && !is_better_in_parallel(reader, heaps) ? heaps : NIL,
			  callback, state);
	heaps_close(heaps);
}
