/*
 * Reads a zipper's heaps directly.  That skips the checks that a query would
 * make, so they are made when the heaps are opened.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/relation.h"
#include "zipper/leaves.h"

static int
tail_width(const Leaf *leaf)
{
	TupleDesc columns = RelationGetDescr(leaf->heap);
	Form_pg_attribute start = TupleDescAttr(columns, leaf->start - 1);
	Form_pg_attribute end = TupleDescAttr(columns, leaf->end - 1);

	if (leaf->end != columns->natts || leaf->start != leaf->end - 1 ||
		start->atttypid != end->atttypid || !end->attbyval)
		return 0;
	return end->attlen;
}

static void
leaf_init(Zipper *zipper, Leaf *leaf, Relation heap)
{
	if (heap->rd_tableam != GetHeapamTableAmRoutine())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("\"%s\" is not a heap table", RelationGetRelationName(heap)),
				errdetail("A zipper and its partitions cannot be foreign tables, or use another "
						  "access method."));
	leaf->heap = heap;
	leaf->blocks = RelationGetNumberOfBlocks(heap);
	leaf->slot = table_slot_create(heap, NULL);
	leaf->codec = tuple_codec_create(RelationGetDescr(heap));
	leaf->positions = palloc(sizeof(int) * zipper->column_count);
	for (int i = 0; i < zipper->column_count; i++)
		leaf->positions[i] = column_require(heap, zipper->columns[i].name)->attnum - 1;
	leaf->start = column_require(heap, zipper->definition->start_column)->attnum;
	leaf->end = column_require(heap, zipper->definition->end_column)->attnum;
	leaf->tail_width = tail_width(leaf);
}

Leaves *
leaves_open(Zipper *zipper, LOCKMODE lock)
{
	Oid target = RelationGetRelid(zipper->table);
	Leaves *leaves = palloc0(sizeof(Leaves));
	List *members;
	ListCell *cell;

	require_rights(target, ACL_SELECT);
	require_all_rows_visible(target);
	members = find_all_inheritors(target, lock, NULL);
	if (list_length(members) > MAX_LEAVES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("zipper \"%s\" has more than %d partitions", zipper->name, MAX_LEAVES));

	leaves->zipper = zipper;
	leaves->items = palloc(sizeof(Leaf) * list_length(members));
	foreach (cell, members)
	{
		Relation member = table_open(lfirst_oid(cell), NoLock);

		if (member->rd_rel->relkind == RELKIND_PARTITIONED_TABLE || RELATION_IS_OTHER_TEMP(member))
			table_close(member, NoLock);
		else
		{
			leaves->items[leaves->count].number = leaves->count;
			leaf_init(zipper, &leaves->items[leaves->count++], member);
		}
	}
	return leaves;
}

/* False only if there never was a row, dead or alive, when the leaves were opened. */
bool
leaves_have_storage(const Leaves *leaves)
{
	for (int i = 0; i < leaves->count; i++)
	{
		if (leaves->items[i].blocks > 0)
			return true;
	}
	return false;
}

bool
zipper_has_rows(Zipper *zipper)
{
	Leaves *leaves = leaves_open(zipper, AccessShareLock);
	LeafScan scan = leaf_scan_begin(leaves->items, leaves->count);
	bool found = leaf_scan_next(&scan);

	if (found)
		table_endscan(scan.scan);
	leaves_close(leaves);
	return found;
}

void
leaves_close(Leaves *leaves)
{
	for (int i = 0; i < leaves->count; i++)
	{
		ExecDropSingleTupleTableSlot(leaves->items[i].slot);
		table_close(leaves->items[i].heap, NoLock);
	}
}

LeafScan
leaf_scan_begin(Leaf *first, int count)
{
	return (LeafScan){first, first + count};
}

/* Puts the next row in scan->leaf->slot.  The scan ends itself after the last. */
bool
leaf_scan_next(LeafScan *scan)
{
	CHECK_FOR_INTERRUPTS();
	for (; scan->leaf < scan->end; scan->leaf++)
	{
		if (scan->scan == NULL)
			scan->scan = table_beginscan(scan->leaf->heap, GetActiveSnapshot(), 0, NULL);
		if (table_scan_getnextslot(scan->scan, ForwardScanDirection, scan->leaf->slot))
		{
			prefetch_following_tuples(leaf_tuple(scan->leaf));
			return true;
		}
		table_endscan(scan->scan);
		scan->scan = NULL;
	}
	return false;
}

void
leaf_fetch(Leaf *leaf, ItemPointer tid)
{
	if (!table_tuple_fetch_row_version(leaf->heap, tid, GetActiveSnapshot(), leaf->slot))
		elog(ERROR, "a row of \"%s\" went missing during the call",
			 RelationGetRelationName(leaf->heap));
}

/*
 * Most rows of a scan are passed over for their period alone.  When the bounds
 * end the tuple, they are found without walking the columns before them.
 */
static inline bool
read_tail(const Leaf *leaf, NullableDatum *start, NullableDatum *end)
{
	HeapTuple tuple = leaf_tuple(leaf);
	const char *tail = (const char *) tuple->t_data + tuple->t_len;
	int width = leaf->tail_width;

	if (width == 0 || HeapTupleHeaderGetNatts(tuple->t_data) != leaf->end)
		return false;
	if (HeapTupleHasNulls(tuple) && (att_isnull(leaf->start - 1, tuple->t_data->t_bits) ||
									 att_isnull(leaf->end - 1, tuple->t_data->t_bits)))
		return false;
	*start = (NullableDatum){fetch_att(tail - width - width, true, width)};
	*end = (NullableDatum){fetch_att(tail - width, true, width)};
	return true;
}

bool
leaf_try_version(Zipper *zipper, Leaf *leaf, Version *version)
{
	NullableDatum start, end;

	if (!read_tail(leaf, &start, &end))
	{
		end.value = slot_getattr(leaf->slot, leaf->end, &end.isnull);
		start.value = slot_getattr(leaf->slot, leaf->start, &start.isnull);
	}
	version->leaf = leaf;
	version->tid = leaf->slot->tts_tid;
	version->period.row = NULL;
	return periods_read(&zipper->periods, start, end, &version->period);
}

Version
leaf_version(Zipper *zipper, Leaf *leaf)
{
	Version version;

	if (!leaf_try_version(zipper, leaf, &version))
	{
		Row row = row_in_slot(leaf->slot, leaf->positions);

		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("a version of key %s in \"%s\" has an unreadable period",
					   key_text(zipper, &row), zipper->name),
				errdetail("It has %s.", leaf_bounds_text(leaf)),
				errhint("Call zip_check to list such rows."));
	}
	return version;
}

Row *
leaf_copy_row(Leaf *leaf)
{
	Row *row = palloc(sizeof(Row));

	*row = row_copy_from_slot(leaf->slot, leaf->codec, leaf->positions);
	return row;
}

/* Fetches a copy, unless the version has its row at hand. */
Row *
version_row(const Version *version)
{
	ItemPointerData tid = version->tid;

	if (version->period.row != NULL)
		return version->period.row;
	leaf_fetch(version->leaf, &tid);
	return leaf_copy_row(version->leaf);
}

static char *
bound_text(Leaf *leaf, AttrNumber column)
{
	TupleDesc columns = RelationGetDescr(leaf->heap);
	char *value = SPI_getvalue(leaf_tuple(leaf), columns, column);

	return psprintf("%s %s", NameStr(TupleDescAttr(columns, column - 1)->attname),
					value ? value : "NULL");
}

char *
leaf_bounds_text(Leaf *leaf)
{
	return psprintf("%s and %s", bound_text(leaf, leaf->start), bound_text(leaf, leaf->end));
}
