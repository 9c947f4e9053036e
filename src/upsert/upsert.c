/*
 * Keeps an upsert equal to the replay of its days, without replaying them.
 *
 * The origins say which day gave each key.  A day's row is written unless a later day
 * gave the key, so days can be taken in alone and in any order.
 *
 * A correction first withdraws the keys of its day.  Those that it gives again are
 * settled by that.  For the others, earlier days are run, newest first, until each has
 * a row or has passed the first day that gave it, and is deleted.  A key that a gone day
 * may have given keeps its row.
 *
 * Days that were built before origins were kept, and queries that read their own table,
 * need more days run: see build_by_origins() and build_day_by_day().
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"
#include "upsert/pass.h"
#include "upsert/upsert.h"
#include "upsert/write.h"

/* The most days that a search through earlier ones gathers at once. */
#define MOST_DAYS_SEARCHED 64

static List *
days_from(DateADT first, DateADT last)
{
	List *days = NIL;

	for (DateADT day = first; day <= last; day++)
		days = lappend_int(days, day);
	return days;
}

static List *
days_united(List *a, List *b)
{
	List *days = list_union_int(a, b);

	list_sort(days, list_int_cmp);
	return days;
}

/* DATEVAL_NOBEGIN if there is none.  A correction outranks a loss. */
static DateADT
newest_gone_day(const UpsertOrder *order, DateADT through)
{
	for (int i = list_length(order->gone_days) - 1; i >= 0 && !order->force; i--)
	{
		DateADT day = list_nth_int(order->gone_days, i);

		if (day <= through && !list_member_int(order->corrected_days, day))
			return day;
	}
	return DATEVAL_NOBEGIN;
}

/* Returns whether any key met the condition. */
static bool
set_withdrawn(const Upsert *upsert, bool withdrawn, const char *condition)
{
	return query_execute(psprintf("UPDATE %s SET " ORIGIN_WITHDRAWN " = %s WHERE " ORIGIN_WITHDRAWN
								  " = %s AND %s",
								  upsert->origins->name, withdrawn ? "true" : "false",
								  withdrawn ? "false" : "true", condition),
						 NULL) > 0;
}

/* A condition on an origin. */
static char *
of_corrected_day(const UpsertOrder *order)
{
	List *days = NIL;
	ListCell *cell;

	foreach (cell, order->corrected_days)
		days = lappend(days, day_text(lfirst_int(cell)));
	return psprintf(ORIGIN_DAY " = ANY ('{%s}')", join_with_commas(days));
}

static void
note_day(void *days, TupleTableSlot *row)
{
	slot_getallattrs(row);
	*(List **) days = lappend_int(*(List **) days, DatumGetDateADT(row->tts_values[0]));
}

/*
 * A later day may have copied a row through a lookup, and no comparison sees that it is out
 * of date.  So the keys that an older day contests are asked of the day that gave them again.
 */
static void
refresh_contested_keys(Upsert *upsert)
{
	char *contested = psprintf("NOT %s", of_corrected_day(upsert->order));
	List *days = NIL;

	snapshot_push_fresh();
	query_stream(
		&(QueryStream){.sql = psprintf("SELECT DISTINCT " ORIGIN_DAY
									   " FROM %s WHERE " ORIGIN_WITHDRAWN " AND %s ORDER BY 1",
									   upsert->origins->name, contested),
					   .row = note_day,
					   .state = &days});
	PopActiveSnapshot();
	if (days == NIL)
		return;
	days = list_difference_int(days, upsert->order->gone_days);
	if (days != NIL)
		upsert_pass(upsert, PASS_REFRESH, days);
	set_withdrawn(upsert, false, contested);
}

/* The days that may have given a withdrawn key.  Returns false if no key is withdrawn. */
static bool
days_to_search(const Upsert *upsert, DayRange *span)
{
	DateADT days[] = {DATEVAL_NOEND, DATEVAL_NOEND};

	snapshot_push_fresh();
	query_days(psprintf("SELECT pg_catalog.min(" ORIGIN_FIRST_DAY "), pg_catalog.max(" ORIGIN_DAY
						") FROM %s WHERE " ORIGIN_WITHDRAWN,
						upsert->origins->name),
			   days);
	PopActiveSnapshot();
	*span = (DayRange){days[0], days[1] - 1};
	return !DATE_IS_NOEND(days[1]);
}

/* Settles every withdrawn key.  Returns why some keep their rows, or NULL. */
static const char *
retract(Upsert *upsert)
{
	const UpsertOrder *order = upsert->order;
	DateADT oldest = Min(order->built.first, linitial_int(order->days));
	DateADT last = DATEVAL_NOEND;
	const char *kept = NULL;
	DayRange span;

	for (int width = 1;; width = Min(2 * width, MOST_DAYS_SEARCHED))
	{
		DateADT first, gone;

		if (!days_to_search(upsert, &span))
			return kept;
		last = Min(last, span.last);
		gone = newest_gone_day(order, last);
		first = Max(Max(span.first, oldest), Max(last - width + 1, gone));
		if (first > last)
			break;
		upsert_pass(upsert, PASS_RESTORE, days_from(first, last));
		if (first == gone &&
			set_withdrawn(upsert, false,
						  psprintf(ORIGIN_FIRST_DAY " <= '%1$s' AND " ORIGIN_DAY " > '%1$s'",
								   day_text(gone))))
			kept = psprintf(
				"rows that a correction withdrew stay, since %s may have given them too, and is gone",
				day_text(gone));
		last = first - 1;
	}
	if (!order->force && set_withdrawn(upsert, false, ORIGIN_FIRST_DAY " = '-infinity'") &&
		kept == NULL)
		kept = "rows that a correction withdrew stay, since they were in the table before";
	upsert_delete_withdrawn(upsert);
	return kept;
}

/* Whether it has a row whose key has no origin that meets the condition. */
static bool
has_rows_without_origin(const Upsert *upsert, const char *condition)
{
	return any_rows(psprintf("%s t", upsert->table),
					psprintf("NOT EXISTS (SELECT FROM %s o WHERE %s AND %s)", upsert->origins->name,
							 origin_match(upsert), condition));
}

/*
 * After a correction of a day whose keys are unknown, any row that no other day gives may
 * be one that it withdrew.  So the origins of the earlier days are learnt as well.  If that
 * accounts for every row, they are complete from now on.
 */
static bool
account_for_all_rows(Upsert *upsert, DateADT before)
{
	const UpsertOrder *order = upsert->order;
	Origins *origins = upsert->origins;

	for (DateADT last = before - 1; last >= order->built.first; last -= MOST_DAYS_SEARCHED)
		upsert_pass(upsert, PASS_LEARN,
					days_from(Max(order->built.first, last - MOST_DAYS_SEARCHED + 1), last));
	if (upsert->doubtful > 0 || has_rows_without_origin(upsert, "true"))
		return false;
	if (DATE_IS_NOBEGIN(upsert->presumed_day))
	{
		query_execute(psprintf("UPDATE %s SET " ORIGIN_FIRST_DAY " = '%s' WHERE " ORIGIN_FIRST_DAY
							   " = '-infinity'",
							   origins->name, day_text(Min(order->built.first, before))),
					  NULL);
		origins->unknown_through = DATEVAL_NOBEGIN;
		origins_store(origins);
	}
	return true;
}

static void
build_by_origins(Upsert *upsert, UpsertOutcome *outcome)
{
	const UpsertOrder *order = upsert->order;
	DateADT first = linitial_int(order->days);
	DateADT unknown_through = upsert->origins->unknown_through;
	bool withdrew =
		order->corrected_days != NIL && set_withdrawn(upsert, true, of_corrected_day(order));

	/* Nothing says which keys the unknown days after this one gave, so they are run too. */
	outcome->days = days_united(order->days, days_from(first, unknown_through));
	upsert->presumed_day = newest_gone_day(order, unknown_through);
	upsert_pass(upsert, PASS_TAKE, outcome->days);
	if (order->reads_lookup && first <= order->built.last)
		refresh_contested_keys(upsert);
	if (withdrew)
		outcome->kept = retract(upsert);

	if (upsert->doubtful > 0)
		outcome->kept = psprintf(
			"rows of an older day were left out, since %s may have replaced them, and is gone",
			day_text(upsert->presumed_day));
	else if (order->corrected_days != NIL &&
			 linitial_int(order->corrected_days) <= unknown_through &&
			 !account_for_all_rows(upsert, first))
		outcome->kept = psprintf(
			"nothing recorded which rows %s gave before its correction, so some may have stayed",
			day_text(linitial_int(order->corrected_days)));
}

static bool
is_referenced(Oid table)
{
	List *members = NIL;
	ListCell *cell;

	foreach (cell, find_all_inheritors(table, NoLock, NULL))
		members = lappend(members, psprintf("%u", lfirst_oid(cell)));
	return any_rows("pg_catalog.pg_constraint",
					psprintf("confrelid = ANY ('{%s}')", join_with_commas(members)));
}

static bool
has_columns_of_its_own(const Upsert *upsert)
{
	Relation table = relation_open(upsert->order->target, NoLock);
	TupleDesc columns = RelationGetDescr(table);
	int count = 0;

	for (int i = 0; i < columns->natts; i++)
		count +=
			!TupleDescAttr(columns, i)->attisdropped && !TupleDescAttr(columns, i)->attgenerated;
	relation_close(table, NoLock);
	return count > list_length(upsert->query->columns.names);
}

/* What emptying the table and running every day again would lose, or NULL. */
static const char *
obstacle_to_replay(const Upsert *upsert)
{
	const UpsertOrder *order = upsert->order;
	DateADT gone = newest_gone_day(order, DATEVAL_NOEND);

	if (upsert->origins == NULL)
		return "its query gives only the present";
	if (is_referenced(order->target))
		return "a foreign key refers to its rows";
	if (order->force)
		return NULL;
	if (!DATE_IS_NOBEGIN(gone))
		return psprintf("%s is gone", day_text(gone));
	if (has_columns_of_its_own(upsert))
		return "it has columns that the query does not fill";
	if (has_rows_without_origin(upsert, ORIGIN_FIRST_DAY " > '-infinity'"))
		return "it has rows that no day is known to have given";
	return NULL;
}

static void
start_over(Upsert *upsert)
{
	const UpsertOrder *order = upsert->order;

	query_execute(psprintf("DELETE FROM %s", upsert->table), NULL);
	query_execute(psprintf("DELETE FROM %s", upsert->origins->name), NULL);
	upsert->written_days = ALL_DAYS;
	upsert->origins->unknown_through = DATEVAL_NOBEGIN;
	origins_store(upsert->origins);
	if (order->corrected_days != NIL)
		ledger_record_correction(order->target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	else
		ledger_record_moved_on(order->target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
}

/* Each day reads what those before it left, so a built day can be run again only from the start. */
static void
build_day_by_day(Upsert *upsert, UpsertOutcome *outcome)
{
	const UpsertOrder *order = upsert->order;
	ListCell *cell;

	outcome->days = order->days;
	if (order->built.first <= order->built.last && linitial_int(order->days) <= order->built.last)
	{
		List *built =
			days_from(Min(order->built.first, linitial_int(order->days)), order->built.last);
		const char *obstacle = obstacle_to_replay(upsert);

		if (obstacle == NULL)
			start_over(upsert);
		else
			outcome->kept = psprintf(
				"it reads itself, and cannot be replayed from its first day: %s", obstacle);
		outcome->days =
			obstacle ? list_difference_int(order->days, built) : days_united(order->days, built);
	}
	foreach (cell, outcome->days)
		upsert_pass(upsert, PASS_TAKE, list_make1_int(lfirst_int(cell)));
}

void
upsert_validate(const UpsertOrder *order)
{
	shards_require_key(order->target, order->key);
	query_analyze(incoming_query(upsert_query(order), NULL), NULL);
}

UpsertOutcome
upsert_build(const UpsertOrder *order)
{
	Upsert upsert = {order, .presumed_day = DATEVAL_NOBEGIN, .written_days = NO_DAYS};
	UpsertOutcome outcome = {.days = order->days};

	Assert(order->days != NIL);
	relation_close(target_open_for_write(order->target, ACL_SELECT | ACL_INSERT | ACL_UPDATE,
										 ShareRowExclusiveLock, "warehouse_run"),
				   NoLock);
	require_all_rows_visible(order->target);
	shards_require_key(order->target, order->key);
	shards_lock(order->target);
	lock_for_reading(order->target);
	upsert.table = relation_sql_name(order->target);
	upsert.query = upsert_query(order);
	upsert.origins = origins_open(order);

	if (order->reads_itself)
		build_day_by_day(&upsert, &outcome);
	else if (upsert.origins != NULL)
		build_by_origins(&upsert, &outcome);
	else
		upsert_pass(&upsert, PASS_TAKE, order->days);
	outcome.rows = upsert.written;

	/* A trigger may write rows of any day. */
	outcome.written =
		order->day_column == NULL || !tree_is_plain(order->target) ? ALL_DAYS : upsert.written_days;
	return outcome;
}
