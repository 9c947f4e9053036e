/*
 * Reads and writes a topic's rows by key.
 *
 * A plain table is read through its index and written in place, which with
 * keys in order costs a fraction of UPDATE.  Any other table, one with triggers
 * or partitions say, is read through a prepared query, and gets its changes in
 * three statements at the end.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/nbtree.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "topic/sorted_rows.h"
#include "topic/tables.h"
#include "topic/target.h"

/* Stepping through a page of the index costs about as much as finding this many keys. */
#define PROBES_PER_PAGE 16

typedef enum Change
{
	CHANGE_DELETE,
	CHANGE_UPDATE,
	CHANGE_INSERT,
	CHANGE_KINDS
} Change;

struct Target
{
	const Layout *layout;
	Relation table;
	int *positions;
	bool was_empty;
	bool in_place;
	Totals stored; /* as the last key was found */
	int64 written;

	/* In place. */
	Relation index;
	IndexScanDesc scan;
	ScanKey scan_keys;
	int *scan_columns;		 /* the key column that each scan key takes */
	SortSupport walk_orders; /* NULL unless one scan walks the whole index */
	bool walk_has_entry;
	TupleTableSlot *old_row;
	TupleTableSlot *new_row;
	EState *estate;
	ResultRelInfo *result;
	RowWriter *inserts;

	/* Through SQL. */
	SPIPlanPtr lookup;
	Tuplestorestate *changes[CHANGE_KINDS];
};

static TypeCacheEntry *
key_type(const Layout *layout, int i)
{
	return lookup_type_cache(TupleDescAttr(layout->totals, i)->atttypid,
							 TYPECACHE_EQ_OPR | TYPECACHE_BTREE_OPFAMILY);
}

/* The key column that a column of the index holds, compared as we compare it; or -1. */
static int
indexed_key_column(const Layout *layout, Relation table, Relation index, int column)
{
	for (int i = 0; i < layout->keys; i++)
	{
		Form_pg_attribute key = column_require(table, column_name_at(layout->totals, i));

		if (key->attnum == index->rd_index->indkey.values[column] &&
			key->attcollation == index->rd_indcollation[column] &&
			key_type(layout, i)->btree_opf == index->rd_opfamily[column])
			return i;
	}
	return -1;
}

Oid
target_key_index(const Layout *layout, Relation table)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		bool suits = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisunique &&
					 index->rd_index->indisvalid && index->rd_index->indnkeyatts == layout->keys &&
					 RelationGetIndexPredicate(index) == NIL;
		Bitmapset *seen = NULL;

		for (int i = 0; suits && i < layout->keys; i++)
		{
			int column = indexed_key_column(layout, table, index, i);

			suits = column >= 0 && !bms_is_member(column, seen);
			if (suits)
				seen = bms_add_member(seen, column);
		}
		index_close(index, AccessShareLock);
		if (suits)
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

/* Matches row "t" of the table with a row "c" of changes, or with parameters. */
static char *
key_condition(const Layout *layout, bool parameters)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < layout->keys; i++)
	{
		const char *name = quote_identifier(column_name_at(layout->totals, i));
		Oid type = TupleDescAttr(layout->totals, i)->atttypid;

		appendStringInfoString(&sql, i > 0 ? " AND " : "");
		generate_operator_clause(&sql, psprintf("t.%s", name), type, key_type(layout, i)->eq_opr,
								 parameters ? psprintf("$%d", i + 1) : psprintf("c.%s", name),
								 type);
	}
	return sql.data;
}

static void
begin_scan(Target *target, int64 most_keys)
{
	const Layout *layout = target->layout;
	Relation index = target->index;
	bool walk = most_keys >= RelationGetNumberOfBlocks(index) * (int64) PROBES_PER_PAGE;

	target->scan_keys = palloc(sizeof(ScanKeyData) * layout->keys);
	target->scan_columns = palloc(sizeof(int) * layout->keys);
	for (int i = 0; i < layout->keys; i++)
	{
		int column = indexed_key_column(layout, target->table, index, i);

		target->scan_columns[i] = column;
		ScanKeyEntryInitialize(&target->scan_keys[i], 0, i + 1, BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[i],
							   get_opcode(key_type(layout, column)->eq_opr), (Datum) 0);
		walk &= column == i && !(index->rd_indoption[i] & INDOPTION_DESC);
	}
	target->scan =
		begin_index_scan(target->table, index, GetActiveSnapshot(), walk ? 0 : layout->keys);
	if (!walk)
		return;

	target->walk_orders = palloc(sizeof(SortSupportData) * layout->keys);
	for (int i = 0; i < layout->keys; i++)
		sort_support_for(&target->walk_orders[i], TupleDescAttr(layout->totals, i));
	target->scan->xs_want_itup = true;
	index_rescan(target->scan, NULL, 0, NULL, 0);
	target->walk_has_entry = index_getnext_tid(target->scan, ForwardScanDirection) != NULL;
}

static void
begin_in_place(Target *target, Oid index, int64 most_keys)
{
	const Layout *layout = target->layout;
	TupleDesc columns = RelationGetDescr(target->table);
	bool *given = palloc0(sizeof(bool) * columns->natts);

	target->index = index_open(index, AccessShareLock);
	begin_scan(target, most_keys);
	target->estate = CreateExecutorState();
	target->estate->es_snapshot = GetActiveSnapshot();
	target->result = makeNode(ResultRelInfo);
	InitResultRelInfo(target->result, target->table, 0, NULL, 0);
	ExecOpenIndices(target->result, false);
	target->old_row = table_slot_create(target->table, &target->estate->es_tupleTable);
	target->new_row = ExecInitExtraTupleSlot(target->estate, columns, &TTSOpsHeapTuple);

	for (int i = 0; i < layout->totals->natts; i++)
		given[target->positions[i]] = true;
	target->inserts = row_writer_begin(target->table, given, NULL, 0);
}

static void
begin_through_sql(Target *target)
{
	const Layout *layout = target->layout;
	Oid *types = palloc(sizeof(Oid) * layout->keys);

	for (int i = 0; i < CHANGE_KINDS; i++)
		target->changes[i] = tuplestore_begin_heap(false, false, work_mem);
	for (int i = 0; i < layout->keys; i++)
		types[i] = TupleDescAttr(layout->totals, i)->atttypid;
	SPI_connect();
	target->lookup = SPI_prepare_cursor(
		psprintf("SELECT %s FROM %s t WHERE %s",
				 layout_column_list(layout->totals, 0, layout->totals->natts),
				 relation_sql_name(RelationGetRelid(target->table)), key_condition(layout, true)),
		layout->keys, types, CURSOR_OPT_GENERIC_PLAN);
}

Target *
target_begin(const Layout *layout, Relation table, int64 most_keys)
{
	Target *target = palloc0(sizeof(Target));
	MemoryContext memory = CurrentMemoryContext;
	TupleConstr *constraints = RelationGetDescr(table)->constr;
	Oid index;

	target->layout = layout;
	target->table = table;
	target->positions = layout_positions(layout->totals, table);
	target->stored.row = row_make(layout->totals->natts);
	target->was_empty = table_is_empty(RelationGetRelid(table));
	target->in_place =
		row_writer_suits(table) && (constraints == NULL || !constraints->has_generated_stored);

	index = target_key_index(layout, table);
	if (!OidIsValid(index))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has no unique index on its key", RelationGetRelationName(table)),
				errhint("Call topic_define again to add one."));
	if (target->in_place)
		begin_in_place(target, index, most_keys);
	else
		begin_through_sql(target);
	MemoryContextSwitchTo(memory);
	return target;
}

static bool
probe_for(Target *target, Row key)
{
	for (int i = 0; i < target->layout->keys; i++)
		target->scan_keys[i].sk_argument = key.values[target->scan_columns[i]];
	index_rescan(target->scan, target->scan_keys, target->layout->keys, NULL, 0);
	return index_getnext_slot(target->scan, ForwardScanDirection, target->old_row);
}

/* An entry with a NULL belongs to no key, and counts as less so that it is passed over. */
static inline int
compare_entry(const Target *target, Row key)
{
	int order = 0;

	for (int i = 0; order == 0 && i < target->layout->keys; i++)
	{
		bool isnull;
		Datum value =
			index_getattr(target->scan->xs_itup, i + 1, target->scan->xs_itupdesc, &isnull);

		order = isnull ? -1
					   : ApplySortComparator(value, false, key.values[i], false,
											 &target->walk_orders[i]);
	}
	return order;
}

/* Stays on the entry that it finds.  Entries of dead rows may come before it. */
static bool
walk_to(Target *target, Row key)
{
	while (target->walk_has_entry)
	{
		int order = compare_entry(target, key);

		if (order > 0)
			break;
		if (order == 0 && index_fetch_heap(target->scan, target->old_row))
			return true;
		target->walk_has_entry = index_getnext_tid(target->scan, ForwardScanDirection) != NULL;
	}
	return false;
}

static bool
find_in_place(Target *target, Row key)
{
	const Layout *layout = target->layout;
	TupleTableSlot *row = target->old_row;
	MemoryContext previous = MemoryContextSwitchTo(target->estate->es_query_cxt);
	bool found = target->walk_orders != NULL ? walk_to(target, key) : probe_for(target, key);

	MemoryContextSwitchTo(previous);
	if (!found)
		return false;

	slot_getallattrs(row);
	for (int i = 0; i < layout->totals->natts; i++)
	{
		target->stored.row.values[i] = row->tts_values[target->positions[i]];
		target->stored.row.nulls[i] = row->tts_isnull[target->positions[i]];
	}
	return true;
}

static bool
find_through_sql(Target *target, Row key)
{
	MemoryContext memory = CurrentMemoryContext;

	if (SPI_execute_plan(target->lookup, key.values, NULL, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not read \"%s\"", RelationGetRelationName(target->table));
	MemoryContextSwitchTo(memory);
	if (SPI_processed > 0)
		heap_deform_tuple(heap_copytuple(SPI_tuptable->vals[0]), SPI_tuptable->tupdesc,
						  target->stored.row.values, target->stored.row.nulls);
	SPI_freetuptable(SPI_tuptable);
	return SPI_processed > 0;
}

void
target_load(Target *target, Totals *totals)
{
	const Layout *layout = target->layout;
	Row stored = target->stored.row;

	target->stored.exists =
		!target->was_empty && (target->in_place ? find_in_place(target, totals->row)
												: find_through_sql(target, totals->row));
	totals_clear(layout, totals);
	if (!target->stored.exists)
		return;

	/* A sum that is NULL, in a column added since the last merge, stays zero. */
	totals->exists = true;
	for (int i = layout->keys; i < layout->totals->natts; i++)
	{
		if (!stored.nulls[i])
		{
			totals->row.values[i] = stored.values[i];
			totals->row.nulls[i] = false;
		}
	}
}

static bool
differs(const Target *target, Row row)
{
	TupleDesc columns = target->layout->totals;
	Row stored = target->stored.row;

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

static void
place_values(const Target *target, Row row, int first, TupleTableSlot *slot)
{
	for (int i = first; i < target->layout->totals->natts; i++)
	{
		slot->tts_values[target->positions[i]] = row.values[i];
		slot->tts_isnull[target->positions[i]] = row.nulls[i];
	}
}

static void
write_in_place(Target *target, Change change, Row row)
{
	TupleTableSlot *old_row = target->old_row;

	if (change == CHANGE_INSERT)
	{
		place_values(target, row, 0, row_writer_slot(target->inserts));
		row_writer_put(target->inserts);
	}
	else if (change == CHANGE_DELETE)
		ExecSimpleRelationDelete(target->result, target->estate, NULL, old_row);
	else
	{
		/* Columns that the user has added keep their values. */
		place_values(target, row, target->layout->keys, old_row);
		ExecStoreHeapTuple(
			heap_form_tuple(old_row->tts_tupleDescriptor, old_row->tts_values, old_row->tts_isnull),
			target->new_row, true);
		ExecSimpleRelationUpdate(target->result, target->estate, NULL, old_row, target->new_row);
		ExecClearTuple(target->new_row);
		ResetPerTupleExprContext(target->estate);
	}
}

void
target_save(Target *target, const Totals *totals)
{
	Change change = CHANGE_UPDATE;

	if (totals->exists != target->stored.exists)
		change = totals->exists ? CHANGE_INSERT : CHANGE_DELETE;
	else if (!totals->exists || !differs(target, totals->row))
		return;

	target->written++;
	if (target->in_place)
		write_in_place(target, change, totals->row);
	else
		tuplestore_putvalues(target->changes[change], target->layout->totals, totals->row.values,
							 totals->row.nulls);
}

static char *
change_statement(const Target *target, Change change)
{
	const Layout *layout = target->layout;
	TupleDesc columns = layout->totals;
	char *table = relation_sql_name(RelationGetRelid(target->table));
	StringInfoData sql;

	if (change == CHANGE_INSERT)
		return psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM changes", table,
						layout_column_list(columns, 0, columns->natts));
	if (change == CHANGE_DELETE)
		return psprintf("DELETE FROM %s t USING changes c WHERE %s", table,
						key_condition(layout, false));
	initStringInfo(&sql);
	for (int i = layout->keys; i < columns->natts; i++)
	{
		const char *name = quote_identifier(column_name_at(columns, i));

		appendStringInfo(&sql, "%s%s = c.%s", sql.len > 0 ? ", " : "", name, name);
	}
	return psprintf("UPDATE %s t SET %s FROM changes c WHERE %s", table, sql.data,
					key_condition(layout, false));
}

static void
end_through_sql(Target *target)
{
	MemoryContext memory = CurrentMemoryContext;

	SPI_finish();
	MemoryContextSwitchTo(memory);
	for (Change change = 0; change < CHANGE_KINDS; change++)
	{
		NamedRows changes = {"changes", target->layout->totals, target->changes[change]};
		uint64 count = tuplestore_tuple_count(changes.rows);

		if (count > 0 && query_execute(change_statement(target, change), &changes) != count)
			ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
					errmsg("not every row of \"%s\" was written",
						   RelationGetRelationName(target->table)),
					errdetail("A trigger or rule skipped some, so later totals would be wrong."),
					errhint("Let it pass every row that topic_merge writes."));
		tuplestore_end(changes.rows);
	}
}

int64
target_end(Target *target)
{
	if (target->in_place)
	{
		row_writer_end(target->inserts);
		index_endscan(target->scan);
		index_close(target->index, NoLock);
		ExecCloseIndices(target->result);
		ExecResetTupleTable(target->estate->es_tupleTable, false);
		FreeExecutorState(target->estate);
	}
	else
		end_through_sql(target);
	return target->written;
}
