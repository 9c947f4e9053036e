/* What a zipper has merged and would merge, for the run and for status. */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"

#include "citus/shards.h"
#include "table/relation.h"
#include "zipper/compare.h"
#include "zipper/dispatch.h"
#include "zipper/drift.h"
#include "zipper/state.h"

ZipperSource
zipper_source(Oid target)
{
	ZipperDefinition definition;
	ParsedDay open_end;
	bool ends_on_a_day;

	zipper_definition_load(target, &definition);
	ends_on_a_day = definition.open_end != NULL &&
					day_parse(definition.open_end, (int) strlen(definition.open_end), &open_end);
	return (ZipperSource){
		definition.source,
		definition.day_column,
		{
			.table = target,
			.day_column = definition.start_column,
			.end_column = definition.end_column,
			.end_is_included = definition.end_included,
			.open_day = ends_on_a_day ? open_end.day : DATEVAL_NOEND,
		},
	};
}

static void
compare_for_state(ZipperComparison *comparison, ZipperCall *call, DateADT through, bool remember)
{
	Relation source = source_open(call->definition.source, RelationGetRelid(call->table));

	shards_connect(RelationGetRelid(call->table));
	drift_refuse_losses(&call->definition, call->table, source);
	zipper_compare(comparison, call, source, &(MergeOrder){through, NO_DAYS}, remember);
	relation_close(source, NoLock);
}

static void
add_kept_day(MergeState *state, DateADT day, const char *cause)
{
	if (state->kept_days == NIL || day < linitial_int(state->kept_days))
		state->kept_cause = cause;
	state->kept_days = list_append_unique_int(state->kept_days, day);
	list_sort(state->kept_days, list_int_cmp);
}

MergeState
zipper_state(Oid target, DateADT through, bool remember)
{
	MergeState state = {0};
	ZipperComparison comparison;
	ZipperCall call;
	const ZipperDefinition *definition = &call.definition;
	ListCell *cell;

	require_rights(target, ACL_SELECT);
	zipper_call_begin(&call, relation_require(target, AccessShareLock));
	compare_for_state(&comparison, &call, through, remember);
	foreach (cell, comparison.days)
	{
		const ChangedDay *changed = lfirst(cell);
		DateADT day = definition->day_column != NULL ? changed->change.day : through;

		if (changed->treatment == TREAT_REFUSE)
			add_kept_day(&state, day,
						 psprintf("%s was corrected, but %s", definition->source,
								  changed->change.has_moved_on
									  ? "other rows of that day have moved on"
									  : "later days that it needs have lost rows"));
		else if (!day_is_merged(changed))
			state.has_news |= changed->change.is_news;
		else if (day <= comparison.newest)
			state.stale_days = lappend_int(state.stale_days, day);
		else
			state.new_days = lappend_int(state.new_days, day);
	}
	if (definition->inexact_from != DATEVAL_NOBEGIN)
		add_kept_day(
			&state, definition->inexact_from,
			psprintf("it was merged after other days of %s had lost rows", definition->source));
	if (definition->had_rows && !dispatch_has_rows(zipper_open(call.table, &call.definition)))
		state.restart = "it has been emptied";
	state.has_news |= definition->day_column != NULL && receipts_have_news(comparison.receipts);
	zipper_call_end(&call);
	return state;
}

/* A correction that is refused then counts as read. */
void
zipper_accept(Oid target, DateADT through)
{
	ZipperComparison comparison;
	ZipperCall call;
	ListCell *cell;

	zipper_call_begin(&call,
					  target_open_for_write(target, 0, ShareRowExclusiveLock, "warehouse_accept"));
	compare_for_state(&comparison, &call, FIRST_DAY, true);
	foreach (cell, comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day->treatment == TREAT_REFUSE && day->change.day <= through)
			receipts_take(comparison.receipts, &day->change);
	}
	zipper_save_receipts(target, comparison.receipts);
	if (call.definition.inexact_from <= through)
	{
		call.definition.inexact_from = DATEVAL_NOBEGIN;
		zipper_definition_store(&call.definition);
	}
	zipper_call_end(&call);
}
