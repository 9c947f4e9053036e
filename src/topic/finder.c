/*
 * A plain table is read through its index: key by key, or in one walk if most of
 * its pages will be needed.  Any other table is read through a prepared query.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "access/tableam.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/relation.h"
#include "topic/finder.h"

/* Stepping through a page of the index costs about as much as finding this many keys. */
#define PROBES_PER_PAGE 16

Oid
topic_key_index(const TopicLayout *layout, Relation table)
{
	int *positions = layout_positions(layout->totals, table);
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		KeyIndex *key = key_index_open(table, lfirst_oid(cell), positions, layout->keys);
		bool unique;

		if (key == NULL)
			continue;
		unique =
			key->index->rd_index->indisunique && key->index->rd_index->indnkeyatts == layout->keys;
		key_index_close(key);
		if (unique)
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

static void
begin_scan(TopicFinder *finder, Oid index_id, int64 most_keys)
{
	const TopicLayout *layout = finder->layout;
	KeyIndex *key = key_index_open(finder->table, index_id, finder->positions, layout->keys);
	bool walk = most_keys >= RelationGetNumberOfBlocks(key->index) * (int64) PROBES_PER_PAGE;

	for (int i = 0; i < layout->keys; i++)
		walk &= key->columns[i] == i && !(key->index->rd_indoption[i] & INDOPTION_DESC);
	key->scan =
		begin_index_scan(finder->table, key->index, finder->snapshot, walk ? 0 : layout->keys);
	finder->index = key;
	finder->place = (StoredRow){.leaf = RelationGetRelid(finder->table),
								.at_hand = table_slot_create(finder->table, NULL)};
	if (!walk)
		return;

	finder->walks = true;
	key->scan->xs_want_itup = true;
	index_rescan(key->scan, NULL, 0, NULL, 0);
	finder->walk_has_entry = index_getnext_tid(key->scan, ForwardScanDirection) != NULL;
}

/* It returns the columns, and then their place. */
static void
prepare_lookup(TopicFinder *finder)
{
	const TopicLayout *layout = finder->layout;
	Oid *types = palloc(sizeof(Oid) * layout->keys);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	for (int i = 0; i < finder->count; i++)
		appendStringInfo(&sql, "%s, ",
						 quote_identifier(column_name_at(RelationGetDescr(finder->table),
														 finder->positions[i])));
	appendStringInfo(&sql, "tableoid, ctid FROM %s",
					 relation_sql_name(RelationGetRelid(finder->table)));
	for (int i = 0; i < layout->keys; i++)
	{
		types[i] = TupleDescAttr(layout->totals, i)->atttypid;
		appendStringInfoString(&sql, i > 0 ? " AND " : " WHERE ");
		generate_operator_clause(&sql, quote_identifier(column_name_at(layout->totals, i)),
								 types[i], lookup_type_cache(types[i], TYPECACHE_EQ_OPR)->eq_opr,
								 psprintf("$%d", i + 1), types[i]);
	}
	SPI_connect();
	finder->lookup = SPI_prepare_cursor(sql.data, layout->keys, types, CURSOR_OPT_GENERIC_PLAN);
	MemoryContextSwitchTo(finder->memory);
}

void
topic_finder_begin(TopicFinder *finder, int64 most_keys)
{
	Oid index = topic_key_index(finder->layout, finder->table);

	if (!OidIsValid(index))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("\"%s\" has no unique index on its key", RelationGetRelationName(finder->table)),
			errhint("Call topic_define again to add one."));
	finder->memory = CurrentMemoryContext;
	finder->row = row_make(finder->count + 2);
	if (table_is_plain(finder->table))
		begin_scan(finder, index, most_keys);
	else
		prepare_lookup(finder);
}

static bool
probe_for(TopicFinder *finder, TopicRow key)
{
	key_index_seek(finder->index, key.values, NULL);
	return index_getnext_slot(finder->index->scan, ForwardScanDirection, finder->place.at_hand);
}

/* An entry with a NULL belongs to no key, and counts as less so that it is passed over. */
static inline int
compare_entry(const TopicFinder *finder, TopicRow key)
{
	int order = 0;

	for (int i = 0; order == 0 && i < finder->layout->keys; i++)
	{
		bool isnull;
		Datum value = index_getattr(finder->index->scan->xs_itup, i + 1,
									finder->index->scan->xs_itupdesc, &isnull);

		order = isnull ? -1
					   : ApplySortComparator(value, false, key.values[i], false,
											 &finder->layout->orders[i]);
	}
	return order;
}

/* Stays on the entry that it finds.  Entries of dead rows may come before it. */
static bool
walk_to(TopicFinder *finder, TopicRow key)
{
	while (finder->walk_has_entry)
	{
		int order = compare_entry(finder, key);

		if (order > 0)
			break;
		if (order == 0 && index_fetch_heap(finder->index->scan, finder->place.at_hand))
			return true;
		finder->walk_has_entry =
			index_getnext_tid(finder->index->scan, ForwardScanDirection) != NULL;
	}
	return false;
}

static inline void
get_columns(TopicRow to, TopicRow from, const int *positions, int count)
{
	for (int i = 0; i < count; i++)
	{
		int position = positions[i];

		to.values[i] = from.values[position];
		to.nulls[i] = from.nulls[position];
	}
}

static bool
find_in_place(TopicFinder *finder, TopicRow key)
{
	TupleTableSlot *row = finder->place.at_hand;
	MemoryContext previous = MemoryContextSwitchTo(finder->memory);
	bool found = finder->walks ? walk_to(finder, key) : probe_for(finder, key);

	MemoryContextSwitchTo(previous);
	if (!found)
		return false;

	finder->place.tid = row->tts_tid;
	slot_getallattrs(row);
	get_columns(finder->row, (TopicRow){row->tts_values, row->tts_isnull}, finder->positions,
				finder->count);
	return true;
}

static bool
find_through_sql(TopicFinder *finder, TopicRow key)
{
	MemoryContext memory = CurrentMemoryContext;
	TopicRow stored = finder->row;
	Datum *place = stored.values + finder->count;

	if (SPI_execute_snapshot(finder->lookup, key.values, NULL, finder->snapshot, InvalidSnapshot,
							 true, false, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not read \"%s\"", RelationGetRelationName(finder->table));
	MemoryContextSwitchTo(memory);
	if (SPI_processed > 0)
	{
		heap_deform_tuple(heap_copytuple(SPI_tuptable->vals[0]), SPI_tuptable->tupdesc,
						  stored.values, stored.nulls);
		finder->place =
			(StoredRow){DatumGetObjectId(place[0]), *(ItemPointer) DatumGetPointer(place[1])};
	}
	SPI_freetuptable(SPI_tuptable);
	return SPI_processed > 0;
}

bool
topic_finder_find(TopicFinder *finder, TopicRow key)
{
	return finder->index ? find_in_place(finder, key) : find_through_sql(finder, key);
}

void
topic_finder_end(TopicFinder *finder)
{
	if (finder->index != NULL)
	{
		ExecDropSingleTupleTableSlot(finder->place.at_hand);
		key_index_close(finder->index);
	}
	else
	{
		SPI_finish();
		MemoryContextSwitchTo(finder->memory);
	}
}
