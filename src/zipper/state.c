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
		zipper_filled_columns(&definition),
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

/* It is stale if a merge would make it exact, and kept if not. */
static void
add_inexact_day(MergeState *state, const ZipperComparison *comparison,
				const ZipperDefinition *definition)
{
	DateADT day = Min(definition->inexact_from, comparison->newest);

	if (can_replay_inexact_days(comparison, definition))
	{
		state->stale_days = list_append_unique_int(state->stale_days, day);
		list_sort(state->stale_days, list_int_cmp);
		return;
	}
	merge_state_keep(state, day,
					 psprintf("its history needs rows that have left %s", definition->source));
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

		if (changed->treatment == TREAT_NOTE && changed->change.verdict == SLICE_LOST)
			merge_state_keep(&state, day,
							 merged_loss_describe(definition->source, &changed->change));
		if (!day_is_merged(changed))
			state.has_news |= changed->change.is_news;
		else if (day <= comparison.newest)
			state.stale_days = lappend_int(state.stale_days, day);
		else
			state.new_days = lappend_int(state.new_days, day);
	}
	if (!DATE_IS_NOEND(definition->inexact_from) && comparison.newest != DATEVAL_NOBEGIN)
		add_inexact_day(&state, &comparison, definition);
	if (definition->had_rows && !dispatch_has_rows(zipper_open(call.table, &call.definition)))
		state.restart = "it has been emptied";
	state.has_news |= definition->day_column != NULL && receipts_have_news(comparison.receipts);
	zipper_call_end(&call);
	return state;
}

/* A loss that no merge has seen yet is accepted too. */
static void
accept_lost_days(ZipperCall *call, DateADT through)
{
	ZipperComparison comparison;
	ListCell *cell;

	compare_for_state(&comparison, call, FIRST_DAY, true);
	if (!receipts_exist(comparison.receipts))
		return;
	foreach (cell, comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day->treatment == TREAT_NOTE && day->change.verdict == SLICE_LOST)
			receipts_note(comparison.receipts, &day->change);
	}
	receipts_accept(comparison.receipts, through);
	receipts_save(comparison.receipts);
}

void
zipper_accept(Oid target, DateADT through)
{
	ZipperCall call;

	zipper_call_begin(&call,
					  target_open_for_write(target, 0, ShareRowExclusiveLock, "warehouse_accept"));
	if (call.definition.day_column != NULL)
		accept_lost_days(&call, through);
	if (call.definition.inexact_from <= through)
	{
		call.definition.inexact_from = DATEVAL_NOEND;
		zipper_definition_store(&call.definition);
	}
	zipper_call_end(&call);
}
