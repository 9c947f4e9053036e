/*
 * Alters a table without hiding its rows.
 *
 * A change of type copies the rows to new storage as if this transaction had
 * inserted them, so an older snapshot, such as that of a pg_dump which is about
 * to lock the table, would find it empty.  The copies are therefore frozen.  If
 * the transaction fails, the new storage goes with it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xloginsert.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "table/alter.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

char *
column_type_change(Form_pg_attribute column)
{
	const char *name = quote_identifier(NameStr(column->attname));

	return psprintf("ALTER %s TYPE%s", name, column_declaration(column) + strlen(name));
}

static void
freeze_page(Relation heap, Buffer buffer)
{
	Page page = BufferGetPage(buffer);

	if (PageIsNew(page))
		return;
	START_CRIT_SECTION();
	for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
	{
		ItemId item = PageGetItemId(page, offset);

		if (ItemIdIsNormal(item))
			((HeapTupleHeader) PageGetItem(page, item))->t_infomask |= HEAP_XMIN_FROZEN;
	}
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(heap))
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
}

static void
freeze_rows(Relation heap)
{
	BufferAccessStrategy ring = GetAccessStrategy(BAS_BULKWRITE);
	BlockNumber blocks = RelationGetNumberOfBlocks(heap);

	for (BlockNumber block = 0; block < blocks; block++)
	{
		Buffer buffer = ReadBufferExtended(heap, MAIN_FORKNUM, block, RBM_NORMAL, ring);

		CHECK_FOR_INTERRUPTS();
		LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
		freeze_page(heap, buffer);
		UnlockReleaseBuffer(buffer);
	}
	FreeAccessStrategy(ring);
}

static Oid
file_of(Oid relid)
{
	Relation table = relation_open(relid, NoLock);
	Oid file = table->rd_rel->relfilenode;

	relation_close(table, NoLock);
	return file;
}

void
table_alter(Oid table, List *changes)
{
	List *members;
	List *files = NIL;
	ListCell *member, *file;

	if (changes == NIL)
		return;
	members = find_all_inheritors(table, AccessShareLock, NULL);
	foreach (member, members)
		files = lappend_oid(files, file_of(lfirst_oid(member)));
	query_execute(
		psprintf("ALTER TABLE %s %s", relation_sql_name(table), join_with_commas(changes)), NULL);
	forboth (member, members, file, files)
	{
		Relation heap = relation_open(lfirst_oid(member), NoLock);

		if (heap->rd_rel->relfilenode != lfirst_oid(file) &&
			heap->rd_tableam == GetHeapamTableAmRoutine())
			freeze_rows(heap);
		relation_close(heap, NoLock);
	}
}
