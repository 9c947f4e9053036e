/* Keeps a node's agenda, and its stored part: warehouse_catalog.marks and cursors. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "catalog/access.h"
#include "pipeline/agenda.h"

enum
{
	MARKS_TARGET,
	MARKS_DAY,
	MARKS_STATE
};

enum
{
	CURSORS_TARGET,
	CURSORS_INPUTS,
	CURSORS_CHANGE_NUMBERS
};

static const char *const mark_names[] = {
	[MARK_STALE] = "stale", [MARK_WAITING] = "waiting", [MARK_BLOCKED] = "blocked",
	[MARK_HELD] = "held",	[MARK_FAILED] = "failed",
};

Agenda *
agenda_create(const Table *table)
{
	Agenda *agenda = palloc0(sizeof(Agenda));

	agenda->capacity = 4;
	agenda->days = palloc(sizeof(AgendaDay) * agenda->capacity);
	agenda->cursors = palloc0(sizeof(int64) * list_length(table->inputs));
	agenda->pretend_cursors = palloc0(sizeof(int) * list_length(table->inputs));
	agenda->pretend_newest = DATEVAL_NOBEGIN;
	return agenda;
}

/* The index of the first entry that is not before the day. */
static int
locate(const Agenda *agenda, DateADT day)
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
	int i = locate(agenda, day);

	return i < agenda->count && agenda->days[i].day == day ? &agenda->days[i] : NULL;
}

/* Adds the day if it is not there. */
AgendaDay *
agenda_day(Agenda *agenda, DateADT day)
{
	int i = locate(agenda, day);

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

/* From the oldest marked day to the newest; with none, from infinity to -infinity. */
DayRange
agenda_marked(const Agenda *agenda)
{
	DayRange marked = {DATEVAL_NOEND, DATEVAL_NOBEGIN};

	for (int i = 0; i < agenda->count; i++)
	{
		if (agenda->days[i].mark != MARK_NONE)
			marked = (DayRange){Min(marked.first, agenda->days[i].day), agenda->days[i].day};
	}
	return marked;
}

/* Keeps other runs off the node until the transaction ends.  Take it before the table's lock. */
void
agenda_lock(Oid target)
{
	LockDatabaseObject(catalog_relid("marks"), target, 0, ExclusiveLock);
}

static Mark
parse_mark(const char *name)
{
	Mark mark = MARK_FAILED;

	while (mark > MARK_STALE && strcmp(name, mark_names[mark]) != 0)
		mark--;
	return mark;
}

static void
load_marks(Table *node)
{
	Agenda *agenda = node->agenda;
	CatalogScan scan;

	for (int i = 0; i < agenda->count; i++)
		agenda->days[i].mark = agenda->days[i].stored_mark = MARK_NONE;
	catalog_scan_target(&scan, "marks", node->relid, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		AgendaDay *entry = agenda_day(agenda, DatumGetDateADT(scan.row.values[MARKS_DAY]));

		entry->mark = entry->stored_mark = parse_mark(catalog_get_text(&scan.row, MARKS_STATE));
	}
	catalog_scan_end(&scan);
}

/* Returns how many there are.  The table's constraint keeps out NULLs and unequal lengths. */
static int
read_cursors(Oid target, Oid **inputs, int64 **numbers)
{
	CatalogRow row;
	ArrayType *array;

	if (!catalog_find("cursors", target, &row))
		return 0;
	array = DatumGetArrayTypeP(row.values[CURSORS_INPUTS]);
	*inputs = (Oid *) ARR_DATA_PTR(array);
	*numbers = (int64 *) ARR_DATA_PTR(DatumGetArrayTypeP(row.values[CURSORS_CHANGE_NUMBERS]));
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

static void
load_cursors(Table *node)
{
	Oid *inputs = NULL;
	int64 *numbers = NULL;
	int count = read_cursors(node->relid, &inputs, &numbers);
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		int64 *cursor = &node->agenda->cursors[foreach_current_index(cell)];

		*cursor = NO_CURSOR;
		for (int i = 0; i < count; i++)
		{
			if (inputs[i] == ((Table *) lfirst(cell))->relid)
				*cursor = numbers[i];
		}
	}
	node->agenda->cursors_moved = false;
}

/* Replaces the marks and cursors with the stored ones. */
void
agenda_load(Table *node)
{
	load_marks(node);
	load_cursors(node);
}

/* The OIDs of what the node read when it last ran. */
List *
agenda_stored_inputs(Oid target)
{
	Oid *inputs = NULL;
	int64 *numbers;
	int count = read_cursors(target, &inputs, &numbers);
	List *relids = NIL;

	for (int i = 0; i < count; i++)
		relids = lappend_oid(relids, inputs[i]);
	return relids;
}

bool
agenda_is_dirty(const Table *node)
{
	const Agenda *agenda = node->agenda;

	for (int i = 0; i < agenda->count; i++)
	{
		if (agenda->days[i].mark != agenda->days[i].stored_mark)
			return true;
	}
	return agenda->cursors_moved;
}

static void
save_mark(Oid target, AgendaDay *entry)
{
	CatalogRow row = {.values = {ObjectIdGetDatum(target), DateADTGetDatum(entry->day)}};
	CatalogScan scan;
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], MARKS_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				row.values[MARKS_TARGET]);
	ScanKeyInit(&keys[1], MARKS_DAY + 1, BTEqualStrategyNumber, F_DATE_EQ, row.values[MARKS_DAY]);
	catalog_set_text(&row, MARKS_STATE, mark_names[entry->mark]);
	catalog_scan_begin(&scan, "marks", NULL, keys, lengthof(keys), true);
	if (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	if (entry->mark != MARK_NONE)
		catalog_scan_insert(&scan, &row);
	catalog_scan_end(&scan);
	entry->stored_mark = entry->mark;
}

static void
save_cursors(Table *node)
{
	int count = list_length(node->inputs);
	Datum *inputs = palloc(sizeof(Datum) * count);
	Datum *numbers = palloc(sizeof(Datum) * count);
	Oid table_id = get_atttype(catalog_relid("cursors"), CURSORS_TARGET + 1);
	CatalogRow row = {.values[CURSORS_TARGET] = ObjectIdGetDatum(node->relid)};

	for (int i = 0; i < count; i++)
	{
		inputs[i] = ObjectIdGetDatum(((Table *) list_nth(node->inputs, i))->relid);
		numbers[i] = Int64GetDatum(node->agenda->cursors[i]);
	}
	row.values[CURSORS_INPUTS] =
		PointerGetDatum(construct_array(inputs, count, table_id, sizeof(Oid), true, TYPALIGN_INT));
	row.values[CURSORS_CHANGE_NUMBERS] = PointerGetDatum(
		construct_array(numbers, count, INT8OID, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
	catalog_store("cursors", &row);
	node->agenda->cursors_moved = false;
}

/* The caller took agenda_lock() before agenda_load(). */
void
agenda_save(Table *node)
{
	Agenda *agenda = node->agenda;

	for (int i = 0; i < agenda->count; i++)
	{
		if (agenda->days[i].mark != agenda->days[i].stored_mark)
			save_mark(node->relid, &agenda->days[i]);
	}
	if (agenda->cursors_moved)
		save_cursors(node);
}
