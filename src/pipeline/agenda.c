/* Keeps a node's agenda in memory, and its marks in warehouse_catalog.marks. */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/fmgroids.h"

#include "catalog/access.h"
#include "catalog/ledger.h"
#include "pipeline/agenda.h"
#include "table/arguments.h"

enum
{
	COLUMN_TARGET,
	COLUMN_DAY,
	COLUMN_STATE,
	COLUMN_CAUSE,
	COLUMN_CORRECTED,
	COLUMN_PARTIAL,
	COLUMN_PIN,
	COLUMN_FLAW
};

static const char *const standing_names[] = {
	[DAY_FRESH] = "fresh",	   [DAY_KEPT] = "kept",		  [DAY_STALE] = "stale",
	[DAY_WAITING] = "waiting", [DAY_BLOCKED] = "blocked", [DAY_HELD] = "held",
	[DAY_FAILED] = "failed",
};

static const char *const pin_names[] = {[PIN_ACCEPTED] = "accepted",
										[PIN_COPY] = "copy",
										[PIN_DEFINITION] = "definition",
										[PIN_LIVE] = "live"};

/* It lives in the current memory context. */
Agenda *
agenda_create(Oid target, pg_tz *zone)
{
	Agenda *agenda = palloc(sizeof(Agenda));

	*agenda = (Agenda){
		.target = target,
		.zone = zone,
		.memory = CurrentMemoryContext,
		.days = palloc(sizeof(AgendaDay)),
		.capacity = 1,
		.oldest = DATEVAL_NOEND,
		.newest = DATEVAL_NOBEGIN,
		.asked = NO_DAYS,
		.needed_from = DATEVAL_NOEND,
		.compared_at = DT_NOBEGIN,
		.first = DATEVAL_NOEND,
	};
	return agenda;
}

/* The index of the first entry that is not before the day. */
int
agenda_locate(const Agenda *agenda, DateADT day)
{
	int low = 0;
	int high = agenda->count;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (agenda->days[middle].day < day)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

AgendaDay *
agenda_find(const Agenda *agenda, DateADT day)
{
	int i = agenda_locate(agenda, day);

	return i < agenda->count && agenda->days[i].day == day ? &agenda->days[i] : NULL;
}

/* Adds the day if it is not there. */
AgendaDay *
agenda_day(Agenda *agenda, DateADT day)
{
	int i = agenda_locate(agenda, day);

	if (i < agenda->count && agenda->days[i].day == day)
		return &agenda->days[i];
	if (agenda->count == agenda->capacity)
	{
		agenda->capacity *= 2;
		agenda->days = repalloc(agenda->days, sizeof(AgendaDay) * agenda->capacity);
	}
	memmove(&agenda->days[i + 1], &agenda->days[i], sizeof(AgendaDay) * (agenda->count++ - i));
	agenda->days[i] = (AgendaDay){.day = day};
	return &agenda->days[i];
}

/* A copy that lasts as long as the agenda. */
const char *
agenda_text(const Agenda *agenda, const char *text)
{
	return text != NULL ? MemoryContextStrdup(agenda->memory, text) : NULL;
}

/* The cause must last as long as the agenda. */
void
mark_stale(AgendaDay *entry, const char *cause, bool corrected)
{
	if (entry->mark.standing < DAY_STALE)
	{
		entry->mark.standing = DAY_STALE;
		entry->mark.cause = cause;
	}
	entry->mark.corrected |= corrected;
}

/* Keeps other runs off the node until the transaction ends.  Take it before the table's lock. */
void
agenda_lock(Oid target)
{
	LockDatabaseObject(catalog_relid("marks"), target, 0, ExclusiveLock);
}

/* Lets others at other days.  Two days share a lock only if they are 179 years apart. */
void
agenda_lock_day(Oid target, DateADT day)
{
	Oid marks = catalog_relid("marks");

	LockDatabaseObject(marks, target, 0, RowExclusiveLock);
	LockDatabaseObject(marks, target, 1 + (day - FIRST_DAY) % PG_UINT16_MAX, ExclusiveLock);
}

static bool
built_before_its_end(const LedgerDay *day, pg_tz *zone)
{
	/* Looking the zone up is slow, and none is a whole day behind. */
	return day->built && day->built_at < (day->day + 2) * USECS_PER_DAY &&
		   day->built_at < day_first_instant(day->day + 1, zone);
}

/* A day that somebody has built since the last call is no longer due. */
void
agenda_load_ledger(Agenda *agenda, DayRange days)
{
	ListCell *cell;

	foreach (cell, ledger_days(agenda->target, days.first, days.last))
	{
		const LedgerDay *recorded = lfirst(cell);
		bool built = recorded->built || recorded->passed;
		AgendaDay *entry;

		if (!built && !recorded->expired)
			continue;
		entry = agenda_day(agenda, recorded->day);
		if (built != entry->built || recorded->built_at != entry->built_at)
			entry->due = NULL;
		entry->built = built;
		entry->unfinished = built_before_its_end(recorded, agenda->zone);
		entry->expired = recorded->expired;
		entry->rows = recorded->rows;
		entry->built_at = recorded->built_at;
		agenda->oldest = Min(agenda->oldest, entry->day);
		if (built)
			agenda->newest = Max(agenda->newest, entry->day);
	}
}

/* The table's constraints admit no other names; NULL is the first. */
static int
number_of(const char *name, const char *const *names, int count)
{
	while (--count > 0 && !same_text(name, names[count]))
		;
	return count;
}

static Mark
mark_from_row(const CatalogRow *row)
{
	return (Mark){
		.standing = number_of(catalog_get_text(row, COLUMN_STATE), standing_names,
							  lengthof(standing_names)),
		.cause = catalog_get_text(row, COLUMN_CAUSE),
		.corrected = DatumGetBool(row->values[COLUMN_CORRECTED]),
		.partial = DatumGetBool(row->values[COLUMN_PARTIAL]),
		.pin = number_of(catalog_get_text(row, COLUMN_PIN), pin_names, lengthof(pin_names)),
		.flaw = catalog_get_text(row, COLUMN_FLAW),
	};
}

static bool
marks_equal(const Mark *a, const Mark *b)
{
	return a->standing == b->standing && same_text(a->cause, b->cause) &&
		   a->corrected == b->corrected && a->partial == b->partial && a->pin == b->pin &&
		   same_text(a->flaw, b->flaw);
}

/* Replaces the marks with the stored ones. */
void
agenda_load_marks(Agenda *agenda)
{
	CatalogScan scan;

	for (int i = 0; i < agenda->count; i++)
		agenda->days[i].mark = (Mark){0};
	catalog_scan_target(&scan, "marks", agenda->target, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		AgendaDay *entry = agenda_day(agenda, DatumGetDateADT(scan.row.values[COLUMN_DAY]));
		Mark mark = mark_from_row(&scan.row);

		/* A long turn loads them again for each step, and must not pile up their texts. */
		if (marks_equal(&mark, &entry->stored_mark))
			mark = entry->stored_mark;
		else
		{
			mark.cause = agenda_text(agenda, mark.cause);
			mark.flaw = agenda_text(agenda, mark.flaw);
		}
		entry->mark = mark;
	}
	catalog_scan_end(&scan);
	for (int i = 0; i < agenda->count; i++)
		agenda->days[i].stored_mark = agenda->days[i].mark;
}

/* The oldest day that the stored marks have a run build, or DATEVAL_NOEND. */
DateADT
agenda_oldest_owed(Oid target)
{
	Agenda *agenda = agenda_create(target, NULL);

	agenda_load_marks(agenda);
	for (int i = 0; i < agenda->count; i++)
	{
		if (agenda->days[i].mark.standing >= DAY_STALE)
			return agenda->days[i].day;
	}
	return DATEVAL_NOEND;
}

bool
agenda_is_dirty(const Agenda *agenda)
{
	for (int i = 0; i < agenda->count; i++)
	{
		if (!marks_equal(&agenda->days[i].mark, &agenda->days[i].stored_mark))
			return true;
	}
	return false;
}

static void
save_mark(Oid target, AgendaDay *entry)
{
	const Mark *mark = &entry->mark;
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(target),
		.values[COLUMN_DAY] = DateADTGetDatum(entry->day),
		.values[COLUMN_CORRECTED] = BoolGetDatum(mark->corrected),
		.values[COLUMN_PARTIAL] = BoolGetDatum(mark->partial),
	};
	CatalogScan scan;
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				row.values[COLUMN_TARGET]);
	ScanKeyInit(&keys[1], COLUMN_DAY + 1, BTEqualStrategyNumber, F_DATE_EQ, row.values[COLUMN_DAY]);
	catalog_set_text(&row, COLUMN_STATE, standing_names[mark->standing]);
	catalog_set_text(&row, COLUMN_CAUSE, mark->cause);
	catalog_set_text(&row, COLUMN_PIN, pin_names[mark->pin]);
	catalog_set_text(&row, COLUMN_FLAW, mark->flaw);
	catalog_scan_begin(&scan, "marks", NULL, keys, lengthof(keys), true);
	if (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	if (!marks_equal(mark, &(Mark){0}))
		catalog_scan_insert(&scan, &row);
	catalog_scan_end(&scan);
	entry->stored_mark = *mark;
}

/* The caller took agenda_lock() before agenda_load_marks(). */
void
agenda_save(Agenda *agenda)
{
	for (int i = 0; i < agenda->count; i++)
	{
		if (!marks_equal(&agenda->days[i].mark, &agenda->days[i].stored_mark))
			save_mark(agenda->target, &agenda->days[i]);
	}
}
