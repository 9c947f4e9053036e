/*
 * A table with storage and a unique index is read through that: key by key, or in one
 * walk if most of its pages will be needed.  A unique key includes the partition key, so
 * a table that is partitioned by range passes each key on to one partition.
 *
 * Any other is left to the planner: one join finds all the keys if they are known
 * beforehand, and otherwise a query finds each.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/arguments.h"
#include "table/key_finder.h"
#include "table/relation.h"

/* Stepping through a page of the index costs about as much as finding this many keys. */
#define PROBES_PER_PAGE 16

SortSupport
column_orders(TupleDesc columns, int count)
{
	SortSupport orders = palloc(sizeof(SortSupportData) * count);

	for (int i = 0; i < count; i++)
		sort_support_for(&orders[i], TupleDescAttr(columns, i)->atttypid,
						 TupleDescAttr(columns, i)->attcollation);
	return orders;
}

Oid
unique_key_index(Relation table, const int *positions, int keys)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		KeyIndex *key = key_index_open(table, lfirst_oid(cell), positions, keys);
		bool unique;

		if (key == NULL)
			continue;
		unique = key->index->rd_index->indisunique && key->index->rd_index->indnkeyatts == keys;
		key_index_close(key);
		if (unique)
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

static void
begin_scan(KeyFinder *finder, Oid index, int64 most_keys)
{
	KeyIndex *key = key_index_open(finder->table, index, finder->positions, finder->keys);

	finder->walks = most_keys >= RelationGetNumberOfBlocks(key->index) * (int64) PROBES_PER_PAGE;
	for (int i = 0; i < finder->keys; i++)
		finder->walks &= key->columns[i] == i && !(key->index->rd_indoption[i] & INDOPTION_DESC);
	key->scan = begin_index_scan(finder->table, key->index, finder->snapshot,
								 finder->walks ? 0 : finder->keys);
	finder->index = key;
	finder->codec = tuple_codec_create(RelationGetDescr(finder->table));
	finder->place = (StoredRow){.leaf = RelationGetRelid(finder->table),
								.at_hand = table_slot_create(finder->table, NULL)};
	if (!finder->walks)
		return;

	key->scan->xs_want_itup = true;
	index_rescan(key->scan, NULL, 0, NULL, 0);
	finder->walk_has_entry = index_getnext_tid(key->scan, ForwardScanDirection) != NULL;
}

/* The columns that are read, and then their place. */
static TupleDesc
found_columns(const KeyFinder *finder)
{
	TupleDesc columns = CreateTemplateTupleDesc(finder->count + 2);

	for (int i = 0; i < finder->count; i++)
		TupleDescCopyEntry(columns, i + 1, RelationGetDescr(finder->table),
						   finder->positions[i] + 1);
	TupleDescInitEntry(columns, finder->count + 1, "tableoid", OIDOID, -1, 0);
	TupleDescInitEntry(columns, finder->count + 2, "ctid", TIDOID, -1, 0);
	return columns;
}

static void
put_joined_row(void *joined, TupleTableSlot *row)
{
	key_sort_put(joined, row);
}

static void
join_wanted_keys(KeyFinder *finder, TupleDesc columns)
{
	Oid table = RelationGetRelid(finder->table);
	List *names = names_of_columns(columns);
	List *key = list_truncate(list_copy(names), finder->keys);

	finder->joined = key_sort_begin(columns, finder->keys, NULL, NULL, work_mem);
	PushActiveSnapshot(finder->snapshot);
	query_stream(&(QueryStream){
		.sql = psprintf(
			"SELECT found.* FROM %s w, LATERAL (SELECT %s FROM %s t WHERE %s AND %s) found",
			finder->wanted->name, names_to_sql(names, ""), relation_sql_name(table),
			finder->condition,
			same_key(table, key, "t", key, "w", names_of_columns(finder->wanted->columns))),
		.named = finder->wanted,
		.row = put_joined_row,
		.state = finder->joined,
	});
	PopActiveSnapshot();
	key_sort_finish(finder->joined);
}

static void
prepare_lookup(KeyFinder *finder, TupleDesc columns)
{
	List *names = names_of_columns(columns);
	Oid *types = palloc(sizeof(Oid) * finder->keys);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT %s FROM %s", names_to_sql(names, ""),
					 relation_sql_name(RelationGetRelid(finder->table)));
	for (int i = 0; i < finder->keys; i++)
	{
		types[i] = TupleDescAttr(columns, i)->atttypid;
		appendStringInfoString(&sql, i > 0 ? " AND " : " WHERE ");
		generate_operator_clause(&sql, quote_identifier(list_nth(names, i)), types[i],
								 lookup_type_cache(types[i], TYPECACHE_EQ_OPR)->eq_opr,
								 psprintf("$%d", i + 1), types[i]);
	}
	SPI_connect();
	finder->lookup = SPI_prepare_cursor(sql.data, finder->keys, types, CURSOR_OPT_GENERIC_PLAN);
	MemoryContextSwitchTo(finder->memory);
}

static bool
has_one_level_of_ranges(Relation table)
{
	PartitionDesc partitions;

	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE ||
		RelationGetPartitionKey(table)->strategy != PARTITION_STRATEGY_RANGE)
		return false;
	partitions = RelationGetPartitionDesc(table, true);
	for (int i = 0; i < partitions->nparts; i++)
	{
		if (!partitions->is_leaf[i])
			return false;
	}
	return true;
}

void
key_finder_begin(KeyFinder *finder, int64 most_keys)
{
	Relation table = finder->table;
	TupleDesc columns = found_columns(finder);
	Oid index = unique_key_index(table, finder->positions, finder->keys);

	finder->memory = CurrentMemoryContext;
	finder->orders = column_orders(columns, finder->keys);
	finder->values = palloc0(sizeof(Datum) * columns->natts);
	finder->nulls = palloc0(sizeof(bool) * columns->natts);
	if (OidIsValid(index) && table->rd_rel->relkind == RELKIND_RELATION &&
		!has_subclass(RelationGetRelid(table)))
		begin_scan(finder, index, most_keys);
	else if (OidIsValid(index) && has_one_level_of_ranges(table))
	{
		finder->partitions = RelationGetPartitionDesc(table, true);
		finder->of_partitions = palloc0(sizeof(KeyFinder) * finder->partitions->nparts);
	}
	else if (finder->wanted != NULL)
		join_wanted_keys(finder, columns);
	else
		prepare_lookup(finder, columns);
}

static bool
probe_for(KeyFinder *finder, const Datum *key)
{
	key_index_seek(finder->index, key, NULL);
	return index_getnext_slot(finder->index->scan, ForwardScanDirection, finder->place.at_hand);
}

/* An entry with a NULL belongs to no key, and counts as less so that it is passed over. */
static inline int
compare_entry(const KeyFinder *finder, const Datum *key)
{
	IndexScanDesc scan = finder->index->scan;
	int order = 0;

	for (int i = 0; order == 0 && i < finder->keys; i++)
	{
		bool isnull;
		Datum value = index_getattr(scan->xs_itup, i + 1, scan->xs_itupdesc, &isnull);

		order = isnull ? -1 : ApplySortComparator(value, false, key[i], false, &finder->orders[i]);
	}
	return order;
}

/* Stays on the entry that it finds.  Entries of dead rows may come before it. */
static bool
walk_to(KeyFinder *finder, const Datum *key)
{
	IndexScanDesc scan = finder->index->scan;

	while (finder->walk_has_entry)
	{
		int order = compare_entry(finder, key);

		if (order > 0)
			break;
		if (order == 0 && index_fetch_heap(scan, finder->place.at_hand))
			return true;
		finder->walk_has_entry = index_getnext_tid(scan, ForwardScanDirection) != NULL;
	}
	return false;
}

/* The next keys are likely to lie below this row, and its update to go to the page's free space. */
static inline void
deform_and_prefetch(const KeyFinder *finder, TupleTableSlot *row)
{
	PageHeader page = (PageHeader) BufferGetPage(((BufferHeapTupleTableSlot *) row)->buffer);
	HeapTuple tuple = buffer_tuple(row);

	for (uint32 offset = 0; offset < tuple->t_len + 64; offset += 64)
		__builtin_prefetch((char *) page + page->pd_upper - offset, 1);
	if (finder->walks)
		prefetch_following_tuples(tuple);
	tuple_deform(finder->codec, tuple, row->tts_tupleDescriptor->natts, row->tts_values,
				 row->tts_isnull);
}

static bool
find_in_index(KeyFinder *finder, const Datum *key)
{
	TupleTableSlot *row = finder->place.at_hand;
	MemoryContext previous = MemoryContextSwitchTo(finder->memory);
	bool found = finder->walks ? walk_to(finder, key) : probe_for(finder, key);
	const int *positions = finder->positions;
	Datum *values = finder->values, *row_values = row->tts_values;
	bool *nulls = finder->nulls, *row_nulls = row->tts_isnull;

	MemoryContextSwitchTo(previous);
	if (!found)
		return false;

	finder->place.tid = row->tts_tid;
	if (TTS_IS_BUFFERTUPLE(row))
		deform_and_prefetch(finder, row);
	else
		slot_getallattrs(row);
	for (int i = 0, count = finder->count; i < count; i++)
	{
		int position = positions[i];

		values[i] = row_values[position];
		nulls[i] = row_nulls[position];
	}
	return true;
}

/* Its place among the partitions, or -1. */
static int
partition_of(const KeyFinder *finder, const Datum *key)
{
	PartitionKey by = RelationGetPartitionKey(finder->table);
	PartitionBoundInfo bounds = finder->partitions->boundinfo;
	Datum values[PARTITION_MAX_KEYS];
	bool is_equal;
	int place;

	if (bounds == NULL)
		return -1;
	for (int i = 0; i < by->partnatts; i++)
	{
		int column = 0;

		while (finder->positions[column] != by->partattrs[i] - 1)
			column++;
		Assert(column < finder->keys);
		values[i] = key[column];
	}
	place = partition_range_datum_bsearch(by->partsupfunc, by->partcollation, bounds, by->partnatts,
										  values, &is_equal);
	return bounds->indexes[place + 1] >= 0 ? bounds->indexes[place + 1] : bounds->default_index;
}

static void
begin_partition(const KeyFinder *finder, int place)
{
	MemoryContext previous = MemoryContextSwitchTo(finder->memory);
	Relation partition = table_open(finder->partitions->oids[place], AccessShareLock);
	int *positions = palloc(sizeof(int) * finder->count);

	for (int i = 0; i < finder->count; i++)
		positions[i] =
			column_require(
				partition,
				NameStr(
					TupleDescAttr(RelationGetDescr(finder->table), finder->positions[i])->attname))
				->attnum -
			1;
	finder->of_partitions[place] =
		(KeyFinder){partition, finder->snapshot, positions, finder->keys, finder->count};
	key_finder_begin(&finder->of_partitions[place], 0);
	if (finder->of_partitions[place].index == NULL)
		elog(ERROR, "partition \"%s\" lacks its parent's unique index",
			 RelationGetRelationName(partition));
	MemoryContextSwitchTo(previous);
}

static bool
find_in_partition(KeyFinder *finder, const Datum *key)
{
	int place = partition_of(finder, key);
	KeyFinder *part;

	if (place < 0)
		return false;
	part = &finder->of_partitions[place];
	if (part->table == NULL)
		begin_partition(finder, place);
	if (!find_in_index(part, key))
		return false;
	memcpy(finder->values, part->values, sizeof(Datum) * finder->count);
	memcpy(finder->nulls, part->nulls, sizeof(bool) * finder->count);
	finder->place = part->place;
	return true;
}

static void
note_place(KeyFinder *finder)
{
	const Datum *place = finder->values + finder->count;

	finder->place =
		(StoredRow){DatumGetObjectId(place[0]), *(ItemPointer) DatumGetPointer(place[1])};
}

static bool
find_among_joined(KeyFinder *finder, const Datum *key)
{
	KeySort *joined = finder->joined;

	for (; !joined->done; key_sort_step(joined))
	{
		int order = keys_compare(finder->orders, finder->keys, joined->row->tts_values, key);

		if (order > 0)
			break;
		if (order == 0)
		{
			finder->values = joined->row->tts_values;
			finder->nulls = joined->row->tts_isnull;
			note_place(finder);
			return true;
		}
	}
	return false;
}

static bool
find_by_query(KeyFinder *finder, const Datum *key)
{
	MemoryContext memory = CurrentMemoryContext;

	if (SPI_execute_snapshot(finder->lookup, (Datum *) key, NULL, finder->snapshot, InvalidSnapshot,
							 true, false, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not read \"%s\"", RelationGetRelationName(finder->table));
	MemoryContextSwitchTo(memory);
	if (SPI_processed > 0)
	{
		heap_deform_tuple(heap_copytuple(SPI_tuptable->vals[0]), SPI_tuptable->tupdesc,
						  finder->values, finder->nulls);
		note_place(finder);
	}
	SPI_freetuptable(SPI_tuptable);
	return SPI_processed > 0;
}

bool
key_finder_find(KeyFinder *finder, const Datum *key)
{
	if (finder->index != NULL)
		return find_in_index(finder, key);
	if (finder->partitions != NULL)
		return find_in_partition(finder, key);
	return finder->joined != NULL ? find_among_joined(finder, key) : find_by_query(finder, key);
}

bool
key_finder_find_another(KeyFinder *finder, const Datum *key)
{
	if (finder->joined == NULL)
		return false;
	key_sort_step(finder->joined);
	return find_among_joined(finder, key);
}

void
key_finder_end(KeyFinder *finder)
{
	if (finder->index != NULL)
	{
		ExecDropSingleTupleTableSlot(finder->place.at_hand);
		key_index_close(finder->index);
	}
	else if (finder->partitions != NULL)
	{
		for (KeyFinder *part = finder->of_partitions;
			 part < finder->of_partitions + finder->partitions->nparts; part++)
		{
			if (part->table == NULL)
				continue;
			key_finder_end(part);
			table_close(part->table, NoLock);
		}
	}
	else if (finder->joined != NULL)
		key_sort_end(finder->joined);
	else
	{
		SPI_finish();
		MemoryContextSwitchTo(finder->memory);
	}
}
