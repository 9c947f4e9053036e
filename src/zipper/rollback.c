/* zip_rollback(): cuts a zipper's history at the end of a day. */
#include "postgres.h"

#include "utils/rel.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "slice/tampering.h"
#include "table/arguments.h"
#include "table/day_tally.h"
#include "table/relation.h"
#include "zipper/dispatch.h"
#include "zipper/receipts.h"
#include "zipper/spans.h"

/* Why the days could not be merged again, or NULL if they could. */
static char *
obstacle_to_replay(const ZipperDefinition *definition, DateADT day, List *undone)
{
	List *tallies;
	ListCell *cell;

	if (definition->day_column == NULL)
		return psprintf("%s has no day column, so it holds only the newest day.",
						definition->source);
	if (day < definition->adopted_through)
		return psprintf("The history through %s was adopted, not merged.",
						day_text(definition->adopted_through));

	tallies = zipper_count_source(
		definition, list_make1(day_range(day + 1, ((LedgerDay *) llast(undone))->day)), NULL);
	foreach (cell, undone)
	{
		LedgerDay *merged = lfirst(cell);
		int64 rows = day_tally_rows(tallies, merged->day);

		if (rows < merged->rows)
			return psprintf("%s holds %lld rows for %s, and %lld were read.", definition->source,
							(long long) rows, day_text(merged->day), (long long) merged->rows);
	}
	return NULL;
}

static void
refuse_loss(const ZipperCall *call, DateADT day, List *undone)
{
	const ZipperDefinition *definition = &call->definition;
	DateADT newest = ((LedgerDay *) llast(undone))->day;
	bool undoes_adopted_days = day < Min(definition->adopted_through, newest - 1);
	char *obstacle;

	if (list_length(undone) == 1 && !undoes_adopted_days)
		return;
	obstacle = obstacle_to_replay(definition, day, undone);
	if (obstacle != NULL)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("rolling \"%s\" back to %s would lose history that cannot be merged again",
					   RelationGetRelationName(call->table), day_text(day)),
				errdetail_internal("%s", obstacle),
				errhint("To lose it, roll back with force => true."));
}

/* Rows that were ahead of their day may have given what was cut. */
static DateADT
first_day_to_read_again(Zipper *zipper, DateADT last_day)
{
	const ZipperDefinition *definition = zipper->definition;
	Moment cut = periods_first_moment(&zipper->periods, last_day + 1);
	DateADT first = last_day + 1 - definition->days_ahead;
	ListCell *cell;

	foreach (cell, spans_load(definition))
	{
		const DaySpan *span = lfirst(cell);

		if (span->latest >= cut)
			first = Min(first, span->day);
	}
	return first;
}

/*
 * An undone day can leave its mark on versions that start before the cut.  Those of a change
 * log's late rows lie in its span, which stays until the day is merged again.  The
 * others take a replay, which the next merge makes of an inexact history.
 */
static void
record_rollback(Zipper *zipper, DateADT day, List *undone, Moment earliest_end)
{
	ZipperDefinition *definition = zipper->definition;
	Oid target = definition->common.target;
	bool leaves_versions = !DATE_IS_NOEND(definition->first_start) ||
						   definition->overwrite != NIL ||
						   (definition->snapshots && definition->instant);

	ledger_unbuild(target, day + 1, DATEVAL_NOEND);
	if (day < definition->inexact_from)
		definition->inexact_from = DATEVAL_NOEND;
	if (undone != NIL && leaves_versions && definition->had_rows && definition->day_column != NULL)
		definition->inexact_from = Min(
			definition->inexact_from,
			earliest_end == MOMENT_OPEN ? day + 1 : periods_day_of(&zipper->periods, earliest_end));
	if (day < definition->adopted_through)
	{
		definition->adopted_through = day;
		ledger_record_built(target, day, ROWS_UNKNOWN, NULL);
	}
	zipper_definition_store(definition);
	zipper_read_again(definition, first_day_to_read_again(zipper, day), day);
}

PG_FUNCTION_INFO_V1(zip_rollback);
Datum
zip_rollback(PG_FUNCTION_ARGS)
{
	Oid target = DatumGetObjectId(argument_require(fcinfo, 0, "target"));
	DateADT day = DatumGetDateADT(argument_require(fcinfo, 1, "day"));
	ZipperCall call;
	Zipper *zipper;
	List *undone;
	CutResult cut;
	Tampering tampering;
	char *before;

	day_require_valid(day, "day");
	zipper_call_begin(&call, target_open_for_write(target, ROLLBACK_RIGHTS, ShareRowExclusiveLock,
												   "zip_rollback"));
	tampering = tampering_find(target, zipper_filled_columns(&call.definition), false);
	before = shards_begin_writes(target);
	undone = ledger_built_days(target, day + 1, DATEVAL_NOEND);
	if (undone != NIL && !argument_flag(2))
		refuse_loss(&call, day, undone);
	zipper = zipper_open(call.table, &call.definition);
	cut = dispatch_cut(zipper, day);
	shards_end_writes(target, before);
	if (cut.removed > 0)
		zipper_note_rows(zipper);
	record_rollback(zipper, day, undone, cut.earliest_end);
	tampering_record(target, zipper_filled_columns(&call.definition), tampering);
	zipper_call_end(&call);

	return result_row(fcinfo, (Datum[]){Int64GetDatum(cut.removed), Int64GetDatum(cut.reopened)},
					  (bool[2]){0});
}
