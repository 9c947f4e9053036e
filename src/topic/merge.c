/*
 * topic_merge(): decides which days to read, applies the guards and keeps the
 * ledger.  The ledger has each merged day's count and fingerprint, so a day
 * that is read again and has not changed costs no more than the reading.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/definition.h"
#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/dispatch.h"
#include "topic/merge.h"
#include "topic/sums.h"
#include "topic/tables.h"

/* For how long a day that was empty is looked at again, in case its rows are late. */
#define LATE_DAYS 30

typedef struct Merge
{
	DateADT day;
	bool force;
	bool day_is_complete;

	Topic topic;
	const char *name;
	Layout *layout;
	TopicTables tables;

	MergePlan plan;
	DateADT changed_from; /* the first day whose answer may differ */
} Merge;

static void
require_topic(Oid target, Definition *definition, Topic *topic)
{
	definition_require(target, "topic", "topic_define", definition);
	if (!topic_find(target, topic))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the definition of topic \"%s\" is missing", get_rel_name(target)),
				errhint("Call topic_define again."));
}

TopicSource
topic_source(Oid target)
{
	Definition definition;
	Topic topic;

	require_topic(target, &definition, &topic);
	return (TopicSource){topic.source, topic.day_column, topic.as_of,
						 topic.unfilled != NIL || topic.new_source};
}

/* The merged days that had rows, as tallies. */
static List *
merged_days(const Merge *merge, DateADT first, DateADT last)
{
	List *tallies = NIL;
	ListCell *cell;

	foreach (cell, ledger_built_days(merge->topic.target, first, last))
	{
		LedgerDay *merged = lfirst(cell);
		DayTally *tally;

		if (merged->rows == 0)
			continue;
		tally = day_tally_enter(&tallies, merged->day, sizeof(DayTally));
		tally->rows = merged->rows;
		tally->fingerprint = merged->fingerprint;
	}
	return tallies;
}

/* Whether the source is meant to have just so many rows for the day, and has not lost any. */
static bool
is_deliberate(const Merge *merge, DateADT day, int64 rows)
{
	LedgerDay *written = ledger_find(RelationGetRelid(merge->tables.source), day);

	if (day == merge->day && merge->day_is_complete)
		return true;
	return written != NULL && written->built && !written->expired && written->rows == rows;
}

/*
 * Days from the one asked for on may have been corrected to fewer rows.  An
 * earlier day that has fewer has lost them.
 */
static void
guard_rebuild(const Merge *merge, const char *reason)
{
	DayColumn column = merge->tables.day_column;
	List *counts = day_tally_count(merge->topic.source, &column,
								   list_make1(day_range(FIRST_DAY, merge->topic.as_of)), NULL);
	ListCell *cell;

	foreach (cell, merged_days(merge, DATEVAL_NOBEGIN, DATEVAL_NOEND))
	{
		DayTally *merged = lfirst(cell);
		int64 rows = day_tally_rows(counts, merged->day);

		if ((rows == 0 || (rows < merged->rows && merged->day < merge->day)) &&
			!is_deliberate(merge, merged->day, rows))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot rebuild topic \"%s\": merged rows of %s have gone from %s",
						   merge->name, day_text(merged->day), merge->topic.source),
					errdetail("%s The day had %lld rows and has %lld now.", reason,
							  (long long) merged->rows, (long long) rows),
					errhint("Restore the missing days, or pass force => true to rebuild from "
							"what is left."));
	}
}

static void
plan_from_scratch(Merge *merge)
{
	merge->plan.old_as_of = DATEVAL_NOBEGIN;
	merge->plan.days = list_make1(day_range(DATEVAL_NOBEGIN, merge->plan.as_of));
}

static void
plan_rebuild(Merge *merge, const char *reason)
{
	if (!merge->force)
		guard_rebuild(merge, reason);
	ereport(NOTICE, errmsg("rebuilding topic \"%s\" from %s", merge->name, merge->topic.source),
			errdetail_internal("%s", reason));
	merge->changed_from = Min(merge->changed_from, merge->topic.as_of);
	plan_from_scratch(merge);
}

/* The days up to as_of that this merge compares with the source. */
static List *
days_to_check(const Merge *merge)
{
	DateADT as_of = merge->topic.as_of;
	DateADT first = Max(as_of - LATE_DAYS + 1, FIRST_DAY);
	List *merged;
	List *ranges = NIL;

	if (merge->topic.new_source)
		return list_make1(day_range(DATEVAL_NOBEGIN, as_of));
	if (merge->day <= as_of)
		return list_make1(day_range(merge->day, as_of));

	merged = merged_days(merge, first, as_of);
	if (merged == NIL)
	{
		/* After a long silence, any day since the last rows may have come. */
		merged = merged_days(merge, DATEVAL_NOBEGIN, as_of);
		return list_make1(
			day_range(merged ? ((DayTally *) llast(merged))->day + 1 : FIRST_DAY, as_of));
	}
	for (DateADT day = first; day <= as_of; day++)
	{
		DayTally *tally = day_tally_find(merged, day);

		if (tally == NULL ||
			(tally == llast(merged) && day >= topic_first_kept_day(&merge->topic, as_of)))
			ranges = day_ranges_append(ranges, day, day);
	}
	return ranges;
}

/* A merged day that has no rows left has expired, unless it is known to have been emptied. */
static bool
was_emptied(const Merge *merge, const DayTally *merged)
{
	if (is_deliberate(merge, merged->day, 0) || (merged->day == merge->day && merge->force))
		return true;
	if (merged->day == merge->day)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the rows of %s that were merged into \"%s\" have gone from %s",
					   day_text(merged->day), merge->name, merge->topic.source),
				errhint("Restore them, or pass force => true to take the day out of the topic."));
	if (merged->day > merge->day)
		ereport(NOTICE, errmsg("%s has gone from %s; \"%s\" keeps what was merged for it",
							   day_text(merged->day), merge->topic.source, merge->name));
	return false;
}

/* A purge by time of day cuts through the source's oldest day, and that is no correction. */
static bool
is_expiring(const Merge *merge, const DayTally *then, const DayTally *now)
{
	const DayColumn *column = &merge->tables.day_column;

	if (now->rows >= then->rows || now->day == merge->day ||
		(column->type != DAY_TYPE_TIMESTAMP && column->type != DAY_TYPE_TIMESTAMPTZ) ||
		is_deliberate(merge, now->day, now->rows) ||
		has_rows(merge->topic.source, day_column_filter(column, FIRST_DAY, now->day - 1)))
		return false;
	ereport(NOTICE,
			errmsg("part of %s has gone from %s; \"%s\" keeps what was merged for it",
				   day_text(now->day), merge->topic.source, merge->name),
			errhint("If the day was corrected, merge it by name."));
	return true;
}

/* The days whose rows are not those that were merged, each with the number that were. */
static List *
find_changed_days(Merge *merge)
{
	List *ranges = days_to_check(merge);
	List *merged = merged_days(merge, ((DayRange *) linitial(ranges))->first, DATEVAL_NOEND);
	List *found = topic_dispatch_survey(merge->layout, &merge->tables, ranges);
	List *changed = NIL;
	ListCell *cell;

	foreach (cell, found)
	{
		DayTally *now = lfirst(cell);
		DayTally *then = day_tally_find(merged, now->day);

		if (then == NULL || (!fingerprints_equal(then->fingerprint, now->fingerprint) &&
							 !is_expiring(merge, then, now)))
			((DayTally *) day_tally_enter(&changed, now->day, sizeof(DayTally)))->rows =
				then ? then->rows : 0;
	}
	foreach (cell, merged)
	{
		DayTally *then = lfirst(cell);

		if (day_ranges_contain(ranges, then->day) && day_tally_find(found, then->day) == NULL &&
			was_emptied(merge, then))
			((DayTally *) day_tally_enter(&changed, then->day, sizeof(DayTally)))->rows =
				then->rows;
	}
	return changed;
}

/* Why the tables cannot be carried forward, whatever the source holds; or NULL. */
static const char *
damage(const Merge *merge)
{
	const Topic *topic = &merge->topic;

	if (topic->unfilled != NIL)
		return psprintf("Column \"%s\" is new.", (char *) linitial(topic->unfilled));
	if (sums_are_empty(merge->tables.sums) &&
		merged_days(merge, topic_first_kept_day(topic, topic->as_of), topic->as_of) != NIL)
		return "Its daily sums are missing.";
	if (table_is_empty(topic->target) && merged_days(merge, DATEVAL_NOBEGIN, topic->as_of) != NIL)
		return "The table has been emptied.";
	return NULL;
}

static void
plan_increment(Merge *merge)
{
	const Topic *topic = &merge->topic;
	MergePlan *plan = &merge->plan;
	ListCell *cell;

	foreach (cell, find_changed_days(merge))
	{
		DayTally *merged = lfirst(cell);

		merge->changed_from = Min(merge->changed_from, merged->day);
		if (topic->new_source)
		{
			plan_rebuild(merge, "It has been defined with another source or day column.");
			return;
		}

		/* Sums can take a late day of any age, but latest values would need the days around it. */
		if (merged->day < topic_first_kept_day(topic, topic->as_of) &&
			(merged->rows > 0 || topic->latest != NIL))
		{
			plan_rebuild(merge, psprintf("%s has changed, and is older than the longest window.",
										 day_text(merged->day)));
			return;
		}
		plan->days = day_ranges_append(plan->days, merged->day, merged->day);
	}
	if (plan->as_of > topic->as_of)
		plan->days = day_ranges_append(plan->days, topic->as_of + 1, plan->as_of);
}

static void
plan_merge(Merge *merge, pg_tz *zone)
{
	DateADT as_of = merge->topic.as_of;
	const char *reason;

	if (merge->day > Max(day_today(zone) + 1, as_of) && !merge->force)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot merge %s into \"%s\": it is after tomorrow", day_text(merge->day),
					   merge->name),
				errdetail("The windows would move there, and they never move back."),
				errhint("Pass force => true if the day is right."));

	merge->plan = (MergePlan){.old_as_of = as_of, .as_of = Max(as_of, merge->day)};
	merge->changed_from = as_of + 1;
	if (DATE_IS_NOBEGIN(as_of))
	{
		if (!merge->force && !table_is_empty(merge->topic.target))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("\"%s\" has rows that no merge wrote", merge->name),
					errdetail("The first merge replaces them with totals from the source."),
					errhint("Pass force => true to replace them."));
		plan_from_scratch(merge);
	}
	else if ((reason = damage(merge)) != NULL)
		plan_rebuild(merge, reason);
	else
		plan_increment(merge);
}

static void
record_days(const Merge *merge, List *tallies)
{
	Oid target = merge->topic.target;
	LedgerDay *asked = ledger_find(target, merge->day);
	ListCell *cell;

	/* The day asked for gets a new time, since it may have been built before it had ended. */
	if (day_tally_find(tallies, merge->day) == NULL)
	{
		bool stays = asked != NULL && asked->built && asked->rows != 0;

		ledger_record_built(target, merge->day, stays ? asked->rows : 0,
							stays ? &asked->fingerprint : NULL);
	}
	if (merge->plan.days == NIL)
		return;
	foreach (cell,
			 merged_days(merge, ((DayRange *) linitial(merge->plan.days))->first, DATEVAL_NOEND))
	{
		DateADT day = ((DayTally *) lfirst(cell))->day;

		if (day_ranges_contain(merge->plan.days, day) && day_tally_find(tallies, day) == NULL)
			ledger_record_built(target, day, 0, NULL);
	}
	foreach (cell, tallies)
	{
		DayTally *tally = lfirst(cell);

		ledger_record_built(target, tally->day, tally->rows, &tally->fingerprint);
	}
}

static void
open_tables(Merge *merge, Relation target, pg_tz *zone)
{
	Topic *topic = &merge->topic;
	TopicTables *tables = &merge->tables;

	tables->target = target;
	tables->source = source_open(topic->source, topic->target);
	shards_require_source(topic->target, RelationGetRelid(tables->source), topic->key);
	if (is_sharded(topic->target))
		require_owner(topic->target);
	shards_lock(topic->target);
	lock_for_reading(topic->target);
	lock_for_reading(RelationGetRelid(tables->source));
	day_column_init(&tables->day_column, tables->source, topic->day_column, zone);
	merge->layout = layout_make(topic, tables->source, target);
	layout_positions(merge->layout->totals, target);
	topic->sums = sums_prepare(merge->layout, target, topic->sums);
	tables->sums = table_open(topic->sums, RowExclusiveLock);
}

/* A NULL day is yesterday. */
static int64
run_merge(Oid relid, const DateADT *day, bool force, bool day_is_complete)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "warehouse topic merge",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Relation target =
		target_open_for_write(relid, ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE,
							  ShareRowExclusiveLock, "topic_merge");
	Merge merge = {.force = force, .day_is_complete = day_is_complete, .name = get_rel_name(relid)};
	Topic *topic = &merge.topic;
	Definition definition;
	List *tallies = NIL;
	int64 written = 0;
	int level;

	require_topic(relid, &definition, topic);
	require_all_rows_visible(relid);
	merge.day = day ? *day : day_today(definition.zone) - 1;
	day_require_valid(merge.day, "day");
	level = definition_enter(&definition);
	open_tables(&merge, target, definition.zone);

	snapshot_push_fresh();
	plan_merge(&merge, definition.zone);
	if (merge.plan.days != NIL)
		written = topic_dispatch_apply(merge.layout, &merge.tables, &merge.plan, &tallies);
	PopActiveSnapshot();

	record_days(&merge, tallies);
	if (written > 0 && !DATE_IS_NOBEGIN(topic->as_of))
		ledger_record_change(relid, merge.changed_from, DATEVAL_NOEND);
	topic->as_of = merge.plan.as_of;
	topic->unfilled = NIL;
	topic->new_source = false;
	topic_store(topic);

	definition_leave(level);
	table_close(merge.tables.sums, NoLock);
	table_close(merge.tables.source, NoLock);
	table_close(target, NoLock);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
	return written;
}

int64
topic_merge_day(Oid target, DateADT day, bool force)
{
	return run_merge(target, &day, force, false);
}

int64
topic_merge_complete_day(Oid target, DateADT day, bool force)
{
	return run_merge(target, &day, force, true);
}

PG_FUNCTION_INFO_V1(warehouse_topic_merge);
Datum
warehouse_topic_merge(PG_FUNCTION_ARGS)
{
	Oid target = DatumGetObjectId(argument_require(fcinfo, 0, "target"));
	DateADT day = PG_ARGISNULL(1) ? 0 : PG_GETARG_DATEADT(1);

	PG_RETURN_INT64(run_merge(target, PG_ARGISNULL(1) ? NULL : &day, argument_flag(2), false));
}
