/*
 * Deletions come first and insertions last, so that a unique value can pass from one key
 * to another.  Each kind goes straight to the heaps if it is known which holds each row
 * and nothing else has a say, and is otherwise one statement on the table.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "citus/shards.h"
#include "partition/create.h"
#include "table/arguments.h"
#include "table/day_tally.h"
#include "table/key_finder.h"
#include "table/relation.h"
#include "upsert/write.h"

typedef struct EditKind
{
	CmdType command;
	List *names;   /* of the columns that it sets */
	List *numbers; /* of each in an upsert's row */
} EditKind;

typedef struct HeapEdits
{
	Oid relid;
	Relation heap;
	Editor *editor;
	Edit *edit;
} HeapEdits;

bool
tree_is_plain(Oid table)
{
	Oid owner = owner_of(table);
	ListCell *cell;

	foreach (cell, find_all_inheritors(table, NoLock, NULL))
	{
		HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_class member = tuple ? (Form_pg_class) GETSTRUCT(tuple) : NULL;

		if (member == NULL || member->relhastriggers || member->relhasrules ||
			member->relrowsecurity || member->relowner != owner ||
			(member->relkind != RELKIND_PARTITIONED_TABLE && member->relam != HEAP_TABLE_AM_OID))
			return false;
	}
	return true;
}

/* An identity or a distribution column cannot be updated, and in the key is equal anyway. */
static EditKind
edit_kind(const UpsertColumns *columns, CmdType command)
{
	Relation table = table_open(columns->table, NoLock);
	const char *distributed_on = shard_column(columns->table);
	EditKind kind = {command};

	for (int i = 0; command != CMD_DELETE && i < list_length(columns->names); i++)
	{
		char *name = list_nth(columns->names, i);

		if (command == CMD_UPDATE && i < columns->keys &&
			(same_text(name, distributed_on) || column_require(table, name)->attidentity))
			continue;
		kind.names = lappend(kind.names, name);
		kind.numbers = lappend_int(kind.numbers, i);
	}
	table_close(table, NoLock);
	return kind;
}

static Edit *
edit_of_heap(HTAB *heaps, Oid relid, const EditKind *kind)
{
	bool is_open;
	HeapEdits *edits = hash_search(heaps, &relid, HASH_ENTER, &is_open);
	int count = list_length(kind->names);
	int *positions;

	if (is_open)
		return edits->edit;
	edits->heap = table_open(relid, RowExclusiveLock);
	positions = palloc(sizeof(int) * count);
	for (int i = 0; i < count; i++)
		positions[i] = column_require(edits->heap, list_nth(kind->names, i))->attnum - 1;
	edits->editor = editor_begin(edits->heap, (EditorOptions){.updates_repeat = true});
	return edits->edit = editor_prepare(edits->editor, kind->command, positions, count);
}

static int64
close_heaps(HTAB *heaps)
{
	HASH_SEQ_STATUS scan;
	HeapEdits *edits;
	int64 written = 0;

	hash_seq_init(&scan, heaps);
	while ((edits = hash_seq_search(&scan)) != NULL)
	{
		written += editor_end(edits->editor);
		table_close(edits->heap, NoLock);
	}
	return written;
}

static int64
write_heaps(const UpsertColumns *columns, Tuplestorestate *decisions, const EditKind *kind)
{
	HTAB *heaps = hash_create("warehouse upsert heaps", 16,
							  &(HASHCTL){.keysize = sizeof(Oid),
										 .entrysize = sizeof(HeapEdits),
										 .hcxt = CurrentMemoryContext},
							  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	TupleTableSlot *row = MakeSingleTupleTableSlot(columns->row, &TTSOpsMinimalTuple);
	Datum *values = palloc(sizeof(Datum) * list_length(kind->names));
	bool *nulls = palloc(sizeof(bool) * list_length(kind->names));

	while (tuplestore_gettupleslot(decisions, true, false, row))
	{
		StoredRow stored = {columns->table};

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(row);
		if (kind->command != CMD_INSERT)
			stored =
				(StoredRow){DatumGetObjectId(row->tts_values[UPSERT_HEAP(columns)]),
							*(ItemPointer) DatumGetPointer(row->tts_values[UPSERT_PLACE(columns)])};
		for (int i = 0; i < list_length(kind->numbers); i++)
		{
			values[i] = row->tts_values[list_nth_int(kind->numbers, i)];
			nulls[i] = row->tts_isnull[list_nth_int(kind->numbers, i)];
		}
		edit_apply(edit_of_heap(heaps, stored.leaf, kind),
				   kind->command != CMD_INSERT ? &stored : NULL, values, nulls);
	}
	ExecDropSingleTupleTableSlot(row);
	return close_heaps(heaps);
}

static int64
write_by_statement(const UpsertColumns *columns, const Decisions *decisions, const EditKind *kind)
{
	const NamedRows *rows = &decisions->edits[kind->command].rows;
	List *key = upsert_key(columns);

	return edit_set_apply(&(EditSet){
		.table = columns->table,
		.command = kind->command,
		.columns = kind->names,
		.values = column_aliases(columns, kind->names),
		.from = rows->name,
		.named = rows->rows != NULL ? rows : NULL,
		.condition = psprintf(EDIT_COLUMN " OPERATOR(pg_catalog.=) %d", kind->command),
		.match = psprintf(
			"%s AND %s", same_key(columns->table, key, "t", key, "e", column_aliases(columns, key)),
			only_partitions_of(columns, decisions->days[PARTITIONS_REMOVED])),
	});
}

static void
create_partitions(const UpsertColumns *columns, const Decisions *decisions)
{
	List *days = day_tally_ranges(decisions->days[PARTITIONS_ADDED]);
	PartitionLayout *layout;

	if (columns->partition.name == NULL || days == NIL)
		return;
	layout = layout_lock(columns->table, 0, "warehouse_run");
	partitions_create(layout, partitions_plan(layout, days));
}

static int64
write_edits(const UpsertColumns *columns, const Decisions *decisions, CmdType command,
			bool directly)
{
	EditKind kind;

	if (decisions->edits[command].count == 0)
		return 0;
	kind = edit_kind(columns, command);
	if (command == CMD_UPDATE && kind.names == NIL)
		return 0;
	return directly ? write_heaps(columns, decisions->edits[command].rows.rows, &kind)
					: write_by_statement(columns, decisions, &kind);
}

int64
decisions_write(const UpsertColumns *columns, const Decisions *decisions)
{
	Relation table = table_open(columns->table, NoLock);
	bool is_partitioned = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	int64 written;

	/* A unique key includes the partition key, so an update leaves its row in the partition. */
	bool directly =
		!is_sharded(columns->table) && tree_is_plain(columns->table) &&
		(!is_partitioned || OidIsValid(unique_key_index(table, columns->positions, columns->keys)));

	table_close(table, NoLock);
	if (!directly)
		create_partitions(columns, decisions);
	written = write_edits(columns, decisions, CMD_DELETE, directly);
	written += write_edits(columns, decisions, CMD_UPDATE, directly);

	/* No sooner, since it takes rows out of the default partition. */
	if (directly)
		create_partitions(columns, decisions);
	return written + write_edits(columns, decisions, CMD_INSERT, directly && !is_partitioned);
}
