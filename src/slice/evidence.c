/*
 * Finds out why a slice differs from its receipt.
 *
 * A ledger speaks of a table's "home" days, while a reader may slice it by any
 * column.  Each slice therefore knows the range of home days in which its rows
 * lie, and an edit or an expiry bears on it if it falls in that range.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "catalog/ledger.h"
#include "slice/evidence.h"
#include "slice/source.h"
#include "table/day_filter.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

#define LEDGER_PLACES lengthof(((EditsSeen *) NULL)->numbers)

typedef struct KnownEdit
{
	LedgerEdit edit;
	int place; /* in EditsSeen */
} KnownEdit;

/* The rows that an overwritten table has for each home day. */
typedef struct HomeCounts
{
	Oid table;
	bool is_known;
	List *slices;
} HomeCounts;

/* Whether a column has rows before a day.  One answer settles the question for many days. */
typedef struct EarlierRows
{
	DateADT none_before;
	DateADT some_before;
} EarlierRows;

struct Evidence
{
	const Receipts *receipts;
	const Slicing *slicing;
	List *now;
	DayRange days;
	bool may_be_made_up;
	HomeColumn other_home;
	List *tables;
	List *roots;
	EditsSeen last;

	/* Loaded when first needed. */
	bool has_edits;
	List *day_edits;  /* KnownEdits of one day, in order of day */
	List *wide_edits; /* the other KnownEdits */
	List *counts;	  /* HomeCounts */
	bool has_expired;
	List *expired; /* home days */
	bool has_oldest;
	DateADT oldest; /* the first day that was read, has not expired, and still has rows */
	EarlierRows by_day, by_home;
};

static int
compare_table_names(const ListCell *a, const ListCell *b)
{
	return strcmp(relation_sql_name(lfirst_oid(a)), relation_sql_name(lfirst_oid(b)));
}

Evidence *
evidence_begin(const Receipts *receipts, List *now, DayRange days, int flags)
{
	Evidence *evidence = palloc(sizeof(Evidence));
	ListCell *cell;

	*evidence = (Evidence){
		.receipts = receipts,
		.slicing = &receipts->slicing,
		.now = now,
		.days = days,
		.may_be_made_up = flags & COMPARE_FOLLOWS_ALL,
		.other_home = other_home_column(&receipts->slicing),
		.tables = source_ledgers(receipts->slicing.table),
		.by_day = {DATEVAL_NOBEGIN, DATEVAL_NOEND},
		.by_home = {DATEVAL_NOBEGIN, DATEVAL_NOEND},
	};
	foreach (cell, evidence->tables)
	{
		/* A view has a ledger too, for the days that were named in "rebuild" with force. */
		if (!get_rel_relispartition(lfirst_oid(cell)))
			evidence->roots = lappend_oid(evidence->roots, lfirst_oid(cell));
	}

	/* A restore changes OIDs, so places go by name. */
	list_sort(evidence->roots, compare_table_names);
	foreach (cell, evidence->roots)
	{
		int64 *last = &evidence->last.numbers[foreach_current_index(cell) % LEDGER_PLACES];
		int64 number = ledger_last_edit(lfirst_oid(cell));

		*last = Max(*last, number);
	}
	return evidence;
}

EditsSeen
evidence_last_edits(const Evidence *evidence)
{
	return evidence->last;
}

bool
evidence_is_by_home(const Evidence *evidence)
{
	return evidence->other_home.name == NULL && evidence->slicing->day_column != NULL;
}

/* An edit of another partition under the same root says nothing of this one. */
static bool
bears_on_input(const Evidence *evidence, Oid edited)
{
	Oid table = evidence->slicing->table;

	return list_member_oid(evidence->tables, edited) || get_rel_relkind(table) == RELKIND_VIEW ||
		   get_rel_relkind(edited) == '\0' || relation_is_part_of(edited, table);
}

static int
compare_edits(const ListCell *a, const ListCell *b)
{
	DateADT first = ((LedgerEdit *) lfirst(a))->days.first,
			second = ((LedgerEdit *) lfirst(b))->days.first;

	return (first > second) - (first < second);
}

/* Loads the edits that any receipt among the days has yet to see. */
static void
load_edits(Evidence *evidence)
{
	ListCell *root, *cell;

	evidence->has_edits = true;
	foreach (root, evidence->roots)
	{
		int place = (int) (foreach_current_index(root) % LEDGER_PLACES);
		int64 since = evidence->receipts->seen.numbers[place];

		foreach (cell, evidence->receipts->days)
		{
			Receipt *receipt = lfirst(cell);

			if (receipt->read.day >= evidence->days.first &&
				receipt->read.day <= evidence->days.last)
				since = Min(since, receipt->seen.numbers[place]);
		}
		foreach (cell, ledger_edits_since(lfirst_oid(root), since))
		{
			LedgerEdit *edit = lfirst(cell);
			KnownEdit *known = palloc(sizeof(KnownEdit));
			List **edits =
				edit->days.first == edit->days.last ? &evidence->day_edits : &evidence->wide_edits;

			*known = (KnownEdit){*edit, place};
			if (bears_on_input(evidence, edit->table))
				*edits = lappend(*edits, known);
		}
	}
	list_sort(evidence->day_edits, compare_edits);
}

/* Counts all the days that may be asked about at once, since each survey may scan the table. */
static HomeCounts *
home_counts(Evidence *evidence, Oid table)
{
	HomeCounts *counts;
	HomeColumn home;
	ListCell *cell;

	foreach (cell, evidence->counts)
	{
		if (((HomeCounts *) lfirst(cell))->table == table)
			return lfirst(cell);
	}
	counts = palloc0(sizeof(HomeCounts));
	counts->table = table;
	evidence->counts = lappend(evidence->counts, counts);
	if (get_rel_relkind(table) == '\0' ||
		pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
		check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		return counts;
	home = home_column(table, NULL);
	counts->is_known = home.name != NULL;
	if (counts->is_known)
		counts->slices = slices_survey(
			&(Slicing){table, home.name, home.zone ? home.zone : evidence->slicing->zone},
			(DayRange){((LedgerEdit *) linitial(evidence->day_edits))->days.first,
					   ((LedgerEdit *) llast(evidence->day_edits))->days.first},
			false);
	return counts;
}

/* Whether an overwritten day has lost rows since.  Those are lost, not corrected. */
static bool
was_purged_after(Evidence *evidence, const LedgerEdit *edit)
{
	bool is_sliced = evidence_is_by_home(evidence) && !evidence->may_be_made_up;
	int64 rows_seen = day_tally_rows(evidence->now, edit->days.first);
	HomeCounts *counts;

	if (edit->rows <= 0)
		return false;
	if (is_sliced && edit->table == evidence->slicing->table &&
		check_enable_rls(edit->table, InvalidOid, true) != RLS_ENABLED)
		return rows_seen < edit->rows;
	counts = home_counts(evidence, edit->table);
	if (counts->is_known)
		return day_tally_rows(counts->slices, edit->days.first) < edit->rows;

	/* The role sees only a part of the table.  If none of the day is left, take no chances. */
	return is_sliced && rows_seen == 0;
}

/* The place of the first edit of one day that is not before the given day. */
static int
first_day_edit(List *edits, DateADT day)
{
	int low = 0, high = list_length(edits);

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (((LedgerEdit *) list_nth(edits, middle))->days.first < day)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

UnseenEdits
evidence_edits(Evidence *evidence, const Slice *slice, const EditsSeen *seen)
{
	UnseenEdits found = {0};
	int64 newest_correction = 0, newest_purged = 0, newest_overwrite = 0, newest_remnant = 0;
	List *edits;
	ListCell *cell;

	if (memcmp(seen, &evidence->last, sizeof(EditsSeen)) == 0)
		return found;
	if (!evidence->has_edits)
		load_edits(evidence);
	edits = list_copy(evidence->wide_edits);
	for_each_from (cell, evidence->day_edits,
				   first_day_edit(evidence->day_edits, slice->home.first))
	{
		if (((LedgerEdit *) lfirst(cell))->days.first > slice->home.last)
			break;
		edits = lappend(edits, lfirst(cell));
	}
	foreach (cell, edits)
	{
		KnownEdit *known = lfirst(cell);
		LedgerEdit *edit = &known->edit;

		if (edit->number <= seen->numbers[known->place] || edit->days.first > slice->home.last ||
			edit->days.last < slice->home.first)
			continue;
		found.moved_on |= edit->kind == LEDGER_MOVED_ON || edit->kind == LEDGER_REPLACED;
		found.followed |= edit->kind == LEDGER_FOLLOWED;
		found.erased += edit->kind == LEDGER_ERASURE ? edit->rows : 0;
		if ((edit->kind == LEDGER_REMNANT || edit->kind == LEDGER_SMALLER_SUMS) && slice->rows > 0)
		{
			found.summed |= edit->kind == LEDGER_SMALLER_SUMS;
			newest_remnant = Max(newest_remnant, edit->number);
		}
		if (edit->kind != LEDGER_CORRECTION)
			continue;
		if (edit->rows == ROWS_UNKNOWN)
			newest_correction = Max(newest_correction, edit->number);
		else if (slice->rows > 0 && was_purged_after(evidence, edit))
			newest_purged = Max(newest_purged, edit->number);
		else
			newest_overwrite = Max(newest_overwrite, edit->number);
	}
	list_free(edits);
	found.overwritten = newest_overwrite > newest_remnant && newest_purged == 0;
	found.corrected = found.overwritten || newest_correction > Max(newest_purged, newest_remnant);
	found.remnant = newest_remnant > 0 && !found.corrected;
	return found;
}

bool
evidence_of_moving_on(const Evidence *evidence, const Slice *slice)
{
	ListCell *cell;

	foreach (cell, evidence->roots)
	{
		if (ledger_has_moved_on(lfirst_oid(cell), slice->home))
			return true;
	}
	return false;
}

static List *
expired_home_days(Evidence *evidence)
{
	ListCell *cell;

	if (evidence->has_expired)
		return evidence->expired;
	evidence->has_expired = true;
	foreach (cell, evidence->tables)
		evidence->expired = list_concat(
			evidence->expired,
			ledger_expired_days(lfirst_oid(cell),
								evidence_is_by_home(evidence) ? evidence->days : ALL_DAYS));
	if (list_length(evidence->tables) > 1)
		list_sort(evidence->expired, list_int_cmp);
	return evidence->expired;
}

List *
evidence_expired_days(Evidence *evidence)
{
	return evidence_is_by_home(evidence) ? expired_home_days(evidence) : NIL;
}

static int
compare_cells(const void *a, const void *b)
{
	return list_int_cmp(a, b);
}

/* Whether partition_maintain removed the first home day that the slice had. */
bool
evidence_of_retention(Evidence *evidence, const Slice *read)
{
	List *expired = expired_home_days(evidence);
	ListCell day = {.int_value = evidence_is_by_home(evidence) ? read->day : read->home.first};

	return expired != NIL && bsearch(&day, list_head(expired), list_length(expired),
									 sizeof(ListCell), compare_cells) != NULL;
}

static void
note_row(void *found, TupleTableSlot *row)
{
	*(bool *) found = true;
}

static bool
has_rows_before(Evidence *evidence, EarlierRows *known, HomeColumn by, DateADT day)
{
	Relation table;
	DayColumn column;
	bool found = false;

	if (day <= known->none_before || day >= known->some_before)
		return day > known->none_before;
	table = relation_open(evidence->slicing->table, AccessShareLock);
	day_column_init(&column, table, by.name, by.zone);
	relation_close(table, NoLock);
	query_stream(&(QueryStream){
		.sql =
			psprintf("SELECT FROM %s WHERE %s LIMIT 1", relation_sql_name(evidence->slicing->table),
					 day_column_prefilter(&column, list_make1(day_range(FIRST_DAY, day - 1)))),
		.row = note_row,
		.state = &found,
	});
	*(found ? &known->some_before : &known->none_before) = day;
	return found;
}

/* Rows that arrive in an expired day, or before all that was read, do not move the old end. */
static DateADT
oldest_day_left(Evidence *evidence)
{
	const Slicing *slicing = evidence->slicing;
	ListCell *cell;

	if (evidence->has_oldest)
		return evidence->oldest;
	evidence->has_oldest = true;
	evidence->oldest = DATEVAL_NOEND;
	foreach (cell, evidence->receipts->days)
	{
		Receipt *receipt = lfirst(cell);
		DateADT day = receipt->read.day;
		bool is_expiring = receipt->verdict == SLICE_EXPIRED && receipt->left.rows > 0 &&
						   !(receipt->flags & RECEIPT_GOT_ROWS);

		if (day == NO_DAY_SLICE || receipt->read.rows == 0 ||
			((receipt->flags & RECEIPT_EXPIRED) && !is_expiring))
			continue;
		if (day < evidence->days.first
				? has_rows_before(evidence, &evidence->by_day,
								  (HomeColumn){slicing->day_column, slicing->zone},
								  evidence->days.first)
				: day_tally_rows(evidence->now, day) > 0)
		{
			evidence->oldest = day;
			break;
		}
	}
	return evidence->oldest;
}

/* Whether the rows went from the old end of the table, as any kind of retention takes them. */
bool
evidence_of_old_end(Evidence *evidence, const Slice *read, const Slice *now)
{
	if (read->day != NO_DAY_SLICE && read->day <= oldest_day_left(evidence) &&
		(now->rows == 0 || now->earliest > read->earliest))
		return true;
	return evidence->other_home.name != NULL && read->home.first >= FIRST_DAY &&
		   read->home.first < LAST_DAY && (now->rows == 0 || now->home.first > read->home.first) &&
		   !has_rows_before(evidence, &evidence->by_home, evidence->other_home,
							read->home.first + 1);
}

/* Whether no day that is left is older than the slice. */
bool
evidence_is_oldest(Evidence *evidence, const Slice *read)
{
	return read->day != NO_DAY_SLICE && read->day <= oldest_day_left(evidence);
}
