/* Loads the totals of a topic's keys, and writes those that have changed. */
#include "postgres.h"

#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "commands/vacuum.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/key_finder.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/target.h"

struct TopicTarget
{
	const TopicLayout *layout;
	bool moves;
	bool was_empty;

	KeyFinder stored;
	bool is_stored;		 /* the last key has a row */
	KeyFinder committed; /* for a move: the totals, and then the user's own columns */

	Editor *editor;
	Edit *delete;
	Edit *update;
	Edit *insert;
};

static inline TopicRow
found_by(const KeyFinder *finder)
{
	return (TopicRow){finder->values, finder->nulls};
}

bool
target_is_empty(Oid table)
{
	return !query_days(psprintf("SELECT FROM %s LIMIT 1", relation_sql_name(table)), NULL);
}

/* No command of this transaction comes before the first. */
void
snapshot_push_committed(void)
{
	PushCopiedSnapshot(GetActiveSnapshot());
	GetActiveSnapshot()->curcid = FirstCommandId;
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
begin_committed_rows(TopicTarget *target)
{
	KeyFinder *finder = &target->committed;
	TupleDesc columns = RelationGetDescr(target->stored.table);
	int *positions = palloc(sizeof(int) * columns->natts);
	Bitmapset *totals = NULL;

	*finder =
		(KeyFinder){target->stored.table, .positions = positions, .keys = target->stored.keys};
	for (; finder->count < target->stored.count; finder->count++)
	{
		positions[finder->count] = target->stored.positions[finder->count];
		totals = bms_add_member(totals, positions[finder->count]);
	}
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && !column->attgenerated && !bms_is_member(i, totals))
			positions[finder->count++] = i;
	}
	snapshot_push_committed();
	finder->snapshot = RegisterSnapshot(GetActiveSnapshot());
	PopActiveSnapshot();
	key_finder_begin(finder, 0);
}

TopicTarget *
target_begin(const TopicLayout *layout, Relation table, int64 most_keys, bool moves)
{
	TopicTarget *target = palloc(sizeof(TopicTarget));
	const int *positions = layout_positions(layout->totals, table);
	int count = layout->totals->natts;
	const KeyFinder *inserted = moves ? &target->committed : &target->stored;

	/* The versions that a move leaves are not dead yet, so looking for dead ones would not pay. */
	Editor *editor = editor_begin(table, (EditorOptions){.updates_repeat = !moves,
														 .refuse_skipped = refuse_skipped,
														 .state = table});

	if (!OidIsValid(unique_key_index(table, positions, layout->keys)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has no unique index on its key", RelationGetRelationName(table)),
				errhint("Call topic_define again to add one."));
	*target = (TopicTarget){
		.layout = layout,
		.moves = moves,
		.was_empty = !moves && target_is_empty(RelationGetRelid(table)),
		.stored = {table, GetActiveSnapshot(), positions, layout->keys, count},
		.editor = editor,
	};
	key_finder_begin(&target->stored, most_keys);
	if (moves)
		begin_committed_rows(target);
	target->delete = editor_prepare(editor, CMD_DELETE, NULL, 0);
	target->update =
		editor_prepare(editor, CMD_UPDATE, positions + layout->keys, count - layout->keys);
	target->insert = editor_prepare(editor, CMD_INSERT, inserted->positions, inserted->count);
	return target;
}

void
target_load(TopicTarget *target, Totals *totals)
{
	const TopicLayout *layout = target->layout;
	TopicRow stored = found_by(&target->stored), row = totals->row, blank = layout->blank;
	int count = layout->totals->natts;

	target->is_stored = !target->was_empty && key_finder_find(&target->stored, row.values);
	if (!target->is_stored)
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
	TopicRow stored = found_by(&target->stored);

	for (int i = columns->natts - 1; i >= target->layout->keys; i--)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (row.nulls[i] != stored.nulls[i])
			return true;
		if (row.nulls[i] || row.values[i] == stored.values[i])
			continue;

		/* A sum keeps the decimal places of the days that have left it, unless a move is undone. */
		if (column->atttypid == NUMERICOID && i >= TOTALS_MEASURE(target->layout, 0) &&
					!target->moves
				? DatumGetBool(DirectFunctionCall2(numeric_ne, row.values[i], stored.values[i]))
				: !datum_image_eq(row.values[i], stored.values[i], column->attbyval,
								  column->attlen))
			return true;
	}
	return false;
}

/* A move brings back only the keys that it took out, and with the user's own columns. */
static void
insert_row(TopicTarget *target, TopicRow row)
{
	if (target->moves)
	{
		if (!key_finder_find(&target->committed, row.values))
			return;
		row_copy(found_by(&target->committed), row, target->layout->keys,
				 target->layout->totals->natts);
		row = found_by(&target->committed);
	}
	edit_apply(target->insert, NULL, row.values, row.nulls);
}

void
target_save(TopicTarget *target, const Totals *totals)
{
	TopicRow row = totals->row;
	int keys = target->layout->keys;

	if (!target->is_stored)
	{
		if (totals->exists)
			insert_row(target, row);
	}
	else if (!totals->exists)
		edit_apply(target->delete, &target->stored.place, NULL, NULL);
	else if (differs(target, row))
		edit_apply(target->update, &target->stored.place, row.values + keys, row.nulls + keys);
}

int64
target_end(TopicTarget *target)
{
	if (target->moves)
	{
		key_finder_end(&target->committed);
		UnregisterSnapshot(target->committed.snapshot);
	}
	key_finder_end(&target->stored);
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
