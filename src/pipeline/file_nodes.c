/*
 * Defines, compares and builds the nodes that files fill.
 *
 * Such a node has no inputs.  A day is stale when a file has arrived in it, and
 * irreplaceable once one of its files has been cleared away, since the table then
 * holds the only copy of those rows.  The days after the newest file are awaited;
 * an earlier one with no file is passed, and its rows, if it has any, left alone.
 *
 * Causes are shown to every role, so they never name a file.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "file/define.h"
#include "file/delivery.h"
#include "file/load.h"
#include "pipeline/compare.h"
#include "pipeline/file_nodes.h"
#include "pipeline/own_rows.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/relation.h"

#define CLEARED_AWAY "a file that it was loaded from has been cleared away"

PG_FUNCTION_INFO_V1(warehouse_file_define);
Datum
warehouse_file_define(PG_FUNCTION_ARGS)
{
	RangeVar *name = relation_parse_name(argument_require_text(fcinfo, 0, "target"));
	FileFeed feed = feed_from_arguments(fcinfo);
	bool is_new;

	PreventCommandIfReadOnly("file_define");
	require_coordinator();
	feed.target = RangeVarGetRelid(name, NoLock, true);
	is_new = !OidIsValid(feed.target);
	if (is_new)
		feed.target = feed_create_table(&feed, name);
	require_owner(feed.target);
	agenda_lock(feed.target);
	feed_define(&feed, is_new);
	PG_RETURN_OID(feed.target);
}

void
file_node_load(Table *node)
{
	node->shape.day_column = node->feed->day_column;
}

/* It may have been defined anew since the graph was loaded. */
static FileFeed *
current_feed(const Table *node)
{
	FileFeed *feed = feed_find(node->relid);

	if (feed == NULL || !same_text(feed->day_column, node->shape.day_column))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("it was forgotten during this run"));
	return feed;
}

/* Whether the files that remain are to replace those that have gone. */
static bool
follows_removal(const Table *node, const Delivery *delivery)
{
	return delivery->files != NIL &&
		   (!node->methods->has_days || source_past(node->relid) == PAST_FOLLOW);
}

static void
compare_day(Table *node, const FileFeed *feed, AgendaDay *entry, Delivery *delivery,
			Storing storing)
{
	DeliveryChange change = delivery_compare(feed, delivery, storing == STORE_ALL);
	bool is_replaced = change.cleared && follows_removal(node, delivery);
	const char *cause = NULL;

	if (change.arrived || is_replaced)
		cause = change.was_loaded ? "its files changed" : "a file came late";
	else if (change.redefined)
		cause = "its definition changed";
	if (change.cleared && !is_replaced)
		entry->irreplaceable = CLEARED_AWAY;
	if (cause != NULL && entry->mark.standing != DAY_KEPT)
		mark_stale(entry, cause, true);
	node->agenda->has_news |= change.touched;
}

static void
compare_days(Table *node, const FileFeed *feed, Storing storing)
{
	Agenda *agenda = node->agenda;
	List *deliveries = deliveries_list(feed);
	DateADT latest = Max(agenda->asked.last, node_yesterday(node) + 1);
	int next = 0;
	ListCell *cell;

	/* A file that is dated ahead does not show that the days before it are complete. */
	foreach (cell, deliveries)
	{
		DateADT day = ((Delivery *) lfirst(cell))->day;

		agenda->first_delivered = Min(agenda->first_delivered, day);
		if (day <= latest)
			agenda->first_awaited = Max(agenda->first_awaited, day + 1);
	}
	for (int i = 0; i < agenda->count; i++)
	{
		AgendaDay *entry = &agenda->days[i];
		Delivery *delivery = &(Delivery){entry->day};

		CHECK_FOR_INTERRUPTS();
		for (; next < list_length(deliveries) &&
			   ((Delivery *) list_nth(deliveries, next))->day <= entry->day;
			 next++)
		{
			if (((Delivery *) list_nth(deliveries, next))->day == entry->day)
				delivery = list_nth(deliveries, next);
		}
		if (entry->built && !entry->expired)
			compare_day(node, feed, entry, delivery, storing);
	}
}

static void
compare_whole(Table *node, const FileFeed *feed, Storing storing)
{
	Agenda *agenda = node->agenda;
	Delivery *delivery = delivery_list(feed, UNDATED);

	if (agenda->newest != DATEVAL_NOBEGIN)
		compare_day(node, feed, agenda_day(agenda, agenda->newest), delivery, storing);
	if (agenda->newest != DATEVAL_NOBEGIN || delivery->files != NIL)
		agenda->first_awaited = DATEVAL_NOEND;
}

void
file_node_compare(Table *node, Storing storing)
{
	Agenda *agenda = node->agenda;
	FileFeed *feed = current_feed(node);
	bool is_altered = feed_note_columns(feed, storing == STORE_ALL);

	agenda->has_news |= is_altered;
	if (!comparison_only_counts(node, storing))
		own_rows_compare(node, is_altered, storing);

	/* Its files tell whether more came later. */
	for (int i = 0; i < agenda->count; i++)
		agenda->days[i].unfinished = false;
	agenda->first_awaited = agenda->newest + 1;
	(node->methods->has_days ? compare_days : compare_whole)(node, feed, storing);
}

static bool
wait_for_writer(Step *step)
{
	step->action = ACTION_WAIT;
	step->standing = DAY_WAITING;
	step->reason = "a file is still being written";
	return false;
}

/* The rows stay.  If the day was to be made anew, its old files no longer vouch for them. */
static void
pass_day(Build *build, const FileFeed *feed, Delivery *delivery, DeliveryChange change)
{
	const Table *node = build->step->node;
	const AgendaDay *entry = agenda_find(node->agenda, build->step->day);

	build->flaw = entry->mark.flaw;
	if (change.cleared && entry->mark.standing != DAY_FRESH && entry->mark.corrected)
	{
		build->flaw = "it cannot be loaded again, as its files have been cleared away";
		delivery_record(feed, delivery);
	}
	if (node->methods->has_days)
		ledger_record_passed(node->relid, entry->day);
	else
		ledger_record_built(node->relid, entry->day, ROWS_UNKNOWN, NULL);
}

/* A whole table takes a step for each new day, and most find its files as they were. */
static bool
needs_loading(const Step *step, const Delivery *delivery, DeliveryChange change)
{
	const Agenda *agenda = step->node->agenda;
	const Mark *mark = &agenda_find(agenda, step->day)->mark;

	if (step->force || delivery->files == NIL)
		return step->force;
	return step->node->methods->has_days || agenda->rebuild || mark->standing != DAY_FRESH ||
		   mark->flaw != NULL || change.arrived || change.cleared;
}

bool
file_node_build(Build *build)
{
	Step *step = build->step;
	const Table *node = step->node;
	bool has_days = node->methods->has_days;
	FileFeed *feed = current_feed(node);
	Delivery *delivery = delivery_list(feed, has_days ? step->day : UNDATED);
	DeliveryChange change;

	if (!delivery_is_settled(feed, delivery))
		return wait_for_writer(step);
	change = delivery_compare(feed, delivery, false);
	if (change.cleared && has_days && !step->force && !follows_removal(node, delivery))
	{
		/* It was cleared away since the comparison. */
		if (agenda_find(node->agenda, step->day)->built)
		{
			step->action = ACTION_LEAVE;
			step->standing = DAY_KEPT;
			step->reason = CLEARED_AWAY;
			return false;
		}
		build->flaw = "it was loaded from the files that remained";
	}

	if (!needs_loading(step, delivery, change))
		pass_day(build, feed, delivery, change);
	else if (!delivery_load(feed, delivery, step->force, &build->rows))
		return wait_for_writer(step);
	else
	{
		delivery_record(feed, delivery);
		if (!has_days)
		{
			ledger_record_built(node->relid, step->day, build->rows, NULL);
			ledger_record_followed(node->relid);
		}
		build->changed =
			own_rows_record(node, has_days ? (DayRange){step->day, step->day} : ALL_DAYS);
	}
	build->days = step->days;
	return true;
}

void
file_node_accept(Table *node, DateADT through)
{
	FileFeed *feed = current_feed(node);
	ListCell *cell;

	foreach (cell, node->methods->has_days ? node->agenda->troubles : NIL)
	{
		const Trouble *trouble = lfirst(cell);

		if (trouble->standing == DAY_KEPT && trouble->day <= through)
			delivery_accept(feed, delivery_list(feed, trouble->day));
	}
}
