/* Sets up a call on a zipper: its definition, its settings and one snapshot. */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/call.h"

/* The table is locked already, so the snapshot sees whoever we waited for. */
void
zipper_call_begin(ZipperCall *call, Relation table)
{
	call->table = table;
	zipper_definition_load(RelationGetRelid(table), &call->definition);
	zipper_call_enter(call);
}

/* For a call whose table and definition are filled in. */
void
zipper_call_enter(ZipperCall *call)
{
	call->settings = definition_enter(&call->definition.common);

	/* Our queries only scan, and compiling one per partition would take longer. */
	setting_override("jit", "off");
	lock_for_reading(RelationGetRelid(call->table));
	snapshot_push_fresh();
}

void
zipper_call_end(ZipperCall *call)
{
	PopActiveSnapshot();
	definition_leave(call->settings);
	relation_close(call->table, NoLock);
}

/* day_tally_count(), for a zipper that has a day column. */
List *
zipper_count_source(const ZipperDefinition *definition, List *ranges, int64 *unreadable)
{
	Relation source = source_open(definition->source, definition->common.target);
	DayColumn column;

	require_all_rows_visible(RelationGetRelid(source));
	day_column_init(&column, source, definition->day_column, definition->common.zone);
	relation_close(source, NoLock);
	return day_tally_count(definition->source, &column, ranges, unreadable);
}
