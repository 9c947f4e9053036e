/*
 * Reads and writes a topic's rows by key.
 *
 * A plain table is read through its index: key by key, or in one walk if most of
 * its pages will be needed.  Any other table is read through a prepared query.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "commands/vacuum.h"
#include "executor/spi.h"
#include "storage/bufmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/editor.h"
#include "table/key_index.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/target.h"

/* Stepping through a page of the index costs about as much as finding this many keys. */
#define PROBES_PER_PAGE 16

struct TopicTarget
{
	const TopicLayout *layout;
	Relation table;
	int *positions; /* of the totals, and in a move then of the user's own columns */
	int count;
	MemoryContext memory;
	bool was_empty;

	/* The last key, as it was found. */
	Totals stored;
	StoredRow place;

	/* For a plain table. */
	KeyIndex *index;
	bool walks; /* one scan goes through the whole index */
	bool walk_has_entry;

	SPIPlanPtr lookup; /* for any other */

	Editor *editor;
	Edit *delete;
	Edit *update;
	Edit *insert;
};

static Form_pg_attribute
column_of(const TopicTarget *target, int i)
{
	return TupleDescAttr(RelationGetDescr(target->table), target->positions[i]);
}

Oid
target_key_index(const TopicLayout *layout, Relation table)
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
note_not_empty(void *is_empty, TupleTableSlot *row)
{
	*(bool *) is_empty = false;
}

bool
target_is_empty(Oid table)
{
	bool is_empty = true;

	query_stream(&(QueryStream){
		.sql = psprintf("SELECT FROM %s LIMIT 1", relation_sql_name(table)),
		.row = note_not_empty,
		.state = &is_empty,
	});
	return is_empty;
}

static void
begin_scan(TopicTarget *target, Oid index_id, int64 most_keys)
{
	const TopicLayout *layout = target->layout;
	KeyIndex *key = key_index_open(target->table, index_id, target->positions, layout->keys);
	bool walk = most_keys >= RelationGetNumberOfBlocks(key->index) * (int64) PROBES_PER_PAGE;

	for (int i = 0; i < layout->keys; i++)
		walk &= key->columns[i] == i && !(key->index->rd_indoption[i] & INDOPTION_DESC);
	key->scan =
		begin_index_scan(target->table, key->index, GetActiveSnapshot(), walk ? 0 : layout->keys);
	target->index = key;
	target->place = (StoredRow){.leaf = RelationGetRelid(target->table),
								.at_hand = table_slot_create(target->table, NULL)};
	if (!walk)
		return;

	target->walks = true;
	key->scan->xs_want_itup = true;
	index_rescan(key->scan, NULL, 0, NULL, 0);
	target->walk_has_entry = index_getnext_tid(key->scan, ForwardScanDirection) != NULL;
}

/* It returns a row of totals, and then its place. */
static void
prepare_lookup(TopicTarget *target)
{
	const TopicLayout *layout = target->layout;
	Oid *types = palloc(sizeof(Oid) * layout->keys);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	for (int i = 0; i < target->count; i++)
		appendStringInfo(&sql, "%s, ", quote_identifier(NameStr(column_of(target, i)->attname)));
	appendStringInfo(&sql, "tableoid, ctid FROM %s",
					 relation_sql_name(RelationGetRelid(target->table)));
	for (int i = 0; i < layout->keys; i++)
	{
		types[i] = TupleDescAttr(layout->totals, i)->atttypid;
		appendStringInfoString(&sql, i > 0 ? " AND " : " WHERE ");
		generate_operator_clause(&sql, quote_identifier(column_name_at(layout->totals, i)),
								 types[i], lookup_type_cache(types[i], TYPECACHE_EQ_OPR)->eq_opr,
								 psprintf("$%d", i + 1), types[i]);
	}
	SPI_connect();
	target->lookup = SPI_prepare_cursor(sql.data, layout->keys, types, CURSOR_OPT_GENERIC_PLAN);
	MemoryContextSwitchTo(target->memory);
}

static void
refuse_skipped(void *table, int64 given, int64 written)
{
	ereport(
		ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
		errmsg("not every row of \"%s\" was written", RelationGetRelationName((Relation) table)),
		errdetail("A trigger or rule skipped some, so later totals would be wrong."),
		errhint("Let it pass every row that topic_merge writes."));
}

static void
add_own_columns(TopicTarget *target)
{
	TupleDesc columns = RelationGetDescr(target->table);
	Bitmapset *totals = NULL;

	for (int i = 0; i < target->count; i++)
		totals = bms_add_member(totals, target->positions[i]);
	target->positions = repalloc(target->positions, sizeof(int) * columns->natts);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && !column->attgenerated && !bms_is_member(i, totals))
			target->positions[target->count++] = i;
	}
}

TopicTarget *
target_begin(const TopicLayout *layout, Relation table, int64 most_keys, bool moves)
{
	TopicTarget *target = palloc(sizeof(TopicTarget));
	Oid index = target_key_index(layout, table);
	int count = layout->totals->natts;
	Editor *editor = editor_begin(
		table,
		(EditorOptions){.updates_repeat = true, .refuse_skipped = refuse_skipped, .state = table});

	if (!OidIsValid(index))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has no unique index on its key", RelationGetRelationName(table)),
				errhint("Call topic_define again to add one."));
	*target = (TopicTarget){
		.layout = layout,
		.table = table,
		.positions = layout_positions(layout->totals, table),
		.count = count,
		.memory = CurrentMemoryContext,
		.was_empty = target_is_empty(RelationGetRelid(table)),
		.editor = editor,
	};
	if (moves)
		add_own_columns(target);
	target->stored.row = row_make(target->count + 2);
	target->delete = editor_prepare(editor, CMD_DELETE, NULL, 0);
	target->update =
		editor_prepare(editor, CMD_UPDATE, target->positions + layout->keys, count - layout->keys);
	target->insert = editor_prepare(editor, CMD_INSERT, target->positions, target->count);
	if (table_is_plain(table))
		begin_scan(target, index, most_keys);
	else
		prepare_lookup(target);
	return target;
}

static bool
probe_for(TopicTarget *target, TopicRow key)
{
	key_index_seek(target->index, key.values, NULL);
	return index_getnext_slot(target->index->scan, ForwardScanDirection, target->place.at_hand);
}

/* An entry with a NULL belongs to no key, and counts as less so that it is passed over. */
static inline int
compare_entry(const TopicTarget *target, TopicRow key)
{
	int order = 0;

	for (int i = 0; order == 0 && i < target->layout->keys; i++)
	{
		bool isnull;
		Datum value = index_getattr(target->index->scan->xs_itup, i + 1,
									target->index->scan->xs_itupdesc, &isnull);

		order = isnull ? -1
					   : ApplySortComparator(value, false, key.values[i], false,
											 &target->layout->orders[i]);
	}
	return order;
}

/* Stays on the entry that it finds.  Entries of dead rows may come before it. */
static bool
walk_to(TopicTarget *target, TopicRow key)
{
	while (target->walk_has_entry)
	{
		int order = compare_entry(target, key);

		if (order > 0)
			break;
		if (order == 0 && index_fetch_heap(target->index->scan, target->place.at_hand))
			return true;
		target->walk_has_entry =
			index_getnext_tid(target->index->scan, ForwardScanDirection) != NULL;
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
find_in_place(TopicTarget *target, TopicRow key)
{
	TupleTableSlot *row = target->place.at_hand;
	MemoryContext previous = MemoryContextSwitchTo(target->memory);
	bool found = target->walks ? walk_to(target, key) : probe_for(target, key);

	MemoryContextSwitchTo(previous);
	if (!found)
		return false;

	target->place.tid = row->tts_tid;
	slot_getallattrs(row);
	get_columns(target->stored.row, (TopicRow){row->tts_values, row->tts_isnull}, target->positions,
				target->count);
	return true;
}

static bool
find_through_sql(TopicTarget *target, TopicRow key)
{
	MemoryContext memory = CurrentMemoryContext;
	TopicRow stored = target->stored.row;
	Datum *place = stored.values + target->count;

	if (SPI_execute_plan(target->lookup, key.values, NULL, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not read \"%s\"", RelationGetRelationName(target->table));
	MemoryContextSwitchTo(memory);
	if (SPI_processed > 0)
	{
		heap_deform_tuple(heap_copytuple(SPI_tuptable->vals[0]), SPI_tuptable->tupdesc,
						  stored.values, stored.nulls);
		target->place =
			(StoredRow){DatumGetObjectId(place[0]), *(ItemPointer) DatumGetPointer(place[1])};
	}
	SPI_freetuptable(SPI_tuptable);
	return SPI_processed > 0;
}

void
target_load(TopicTarget *target, Totals *totals)
{
	const TopicLayout *layout = target->layout;
	TopicRow stored = target->stored.row, row = totals->row, blank = layout->blank;
	int count = layout->totals->natts;

	target->stored.exists =
		!target->was_empty && (target->index ? find_in_place(target, totals->row)
											 : find_through_sql(target, totals->row));
	if (!target->stored.exists)
	{
		totals_clear(layout, totals);
		return;
	}
	totals->exists = true;
	row_copy(row, stored, layout->keys, count);

	/* A sum that is NULL, as in a column added since the last merge, counts as zero. */
	for (int i = TOTALS_MEASURE(layout, 0); i < count; i++)
	{
		if (unlikely(stored.nulls[i] > blank.nulls[i]))
		{
			row.values[i] = blank.values[i];
			row.nulls[i] = false;
		}
	}
}

static bool
differs(const TopicTarget *target, TopicRow row)
{
	TupleDesc columns = target->layout->totals;
	TopicRow stored = target->stored.row;

	for (int i = columns->natts - 1; i >= target->layout->keys; i--)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (row.nulls[i] != stored.nulls[i])
			return true;
		if (row.nulls[i] || row.values[i] == stored.values[i])
			continue;

		/* A sum keeps the decimal places of the days that have left it. */
		if (column->atttypid == NUMERICOID && i >= TOTALS_MEASURE(target->layout, 0)
				? DatumGetBool(DirectFunctionCall2(numeric_ne, row.values[i], stored.values[i]))
				: !datum_image_eq(row.values[i], stored.values[i], column->attbyval,
								  column->attlen))
			return true;
	}
	return false;
}

Datum
target_set_aside(const TopicTarget *target)
{
	TopicRow stored = target->stored.row;
	ArrayBuildState *texts = initArrayResult(TEXTOID, CurrentMemoryContext, false);

	Assert(target->stored.exists);
	for (int i = target->layout->totals->natts; i < target->count; i++)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(column_of(target, i)->atttypid, &output, &is_varlena);
		accumArrayResult(texts,
						 stored.nulls[i]
							 ? 0
							 : CStringGetTextDatum(OidOutputFunctionCall(output, stored.values[i])),
						 stored.nulls[i], TEXTOID, CurrentMemoryContext);
	}
	return makeArrayResult(texts, CurrentMemoryContext);
}

void
target_put_back(TopicTarget *target, Datum set_aside)
{
	TopicRow row = target->stored.row;
	ArrayIterator texts = array_create_iterator(DatumGetArrayTypeP(set_aside), 0, NULL);

	for (int i = target->layout->totals->natts; i < target->count; i++)
	{
		Oid input, parameter;
		Datum value;

		if (!array_iterate(texts, &value, &row.nulls[i]))
			elog(ERROR, "\"%s\" has gained columns during a move",
				 RelationGetRelationName(target->table));
		getTypeInputInfo(column_of(target, i)->atttypid, &input, &parameter);
		if (!row.nulls[i])
			row.values[i] = OidInputFunctionCall(input, TextDatumGetCString(value), parameter,
												 column_of(target, i)->atttypmod);
	}
}

static void
insert_row(TopicTarget *target, TopicRow totals)
{
	TopicRow row = target->stored.row;

	row_copy(row, totals, 0, target->layout->totals->natts);
	edit_apply(target->insert, NULL, row.values, row.nulls);
}

void
target_save(TopicTarget *target, const Totals *totals)
{
	TopicRow row = totals->row;
	int keys = target->layout->keys;

	if (!target->stored.exists)
	{
		if (totals->exists)
			insert_row(target, row);
	}
	else if (!totals->exists)
		edit_apply(target->delete, &target->place, NULL, NULL);
	else if (differs(target, row))
		edit_apply(target->update, &target->place, row.values + keys, row.nulls + keys);
}

int64
target_end(TopicTarget *target)
{
	if (target->index != NULL)
	{
		ExecDropSingleTupleTableSlot(target->place.at_hand);
		key_index_close(target->index);
	}
	else
	{
		SPI_finish();
		MemoryContextSwitchTo(target->memory);
	}
	return editor_end(target->editor);
}

void
target_vacuum(Relation table)
{
	VacuumParams params = {
		.options = VACOPT_VACUUM,
		.freeze_min_age = -1,
		.freeze_table_age = -1,
		.multixact_freeze_min_age = -1,
		.multixact_freeze_table_age = -1,
		.log_min_duration = -1,
		.index_cleanup = VACOPTVALUE_AUTO,
		.truncate = VACOPTVALUE_DISABLED,
		.nworkers = -1,
	};

	if (table->rd_rel->relkind == RELKIND_RELATION)
		table_relation_vacuum(table, &params, NULL);
}
