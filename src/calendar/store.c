/*
 * The calendar tables in warehouse_catalog.  Nothing else reads or writes them.
 *
 * Rows are reached directly rather than by SQL: reading then works in the middle of any query,
 * in a parallel worker too, and writing needs no privilege that a role could use for more.
 * Every write gives the stamp table a new random value in the same transaction, which is how
 * cache.c notices it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "calendar/copies.h"
#include "calendar/store.h"
#include "calendar/tables.h"
#include "compat.h"

/* Column positions, as in tables.sql. */
enum
{
	CALENDAR_NAME,
	CALENDAR_OWNER,
	CALENDAR_BASE,
	CALENDAR_WEEKEND,
	CALENDAR_KNOWN_THROUGH,
	CALENDAR_KNOWN_FROM
};

enum
{
	AMENDMENT_CALENDAR,
	AMENDMENT_DAY,
	AMENDMENT_KIND,
	AMENDMENT_NAME
};

enum
{
	FISCAL_NAME,
	FISCAL_OWNER,
	FISCAL_PATTERN,
	FISCAL_END_MONTH,
	FISCAL_END_WEEKDAY,
	FISCAL_END_RULE,
	FISCAL_NAMED_BY,
	FISCAL_EXTRA_WEEK_PERIOD
};

/* Unlike a CatalogScan, it reads under the snapshot that it is given. */
typedef struct CalendarScan
{
	Relation table;
	SysScanDesc scan;
	ScanKeyData keys[2];
	HeapTuple tuple;
	CatalogRow row;
} CalendarScan;

static FullTransactionId last_writer;
static CommandId last_write;

/* Finds all rows, or those of one name, or of one name and day. */
static void
scan_begin(CalendarScan *scan, const char *table, LOCKMODE lock, Snapshot snapshot,
		   const char *name, const DateADT *day)
{
	Oid copy = copies_find(table);
	Oid index;
	int keys = 0;

	if (name)
		ScanKeyInit(&scan->keys[keys++], 1, BTEqualStrategyNumber, F_TEXTEQ,
					CStringGetTextDatum(name));
	if (day)
		ScanKeyInit(&scan->keys[keys++], 2, BTEqualStrategyNumber, F_DATE_EQ,
					DateADTGetDatum(*day));
	scan->table = table_open(OidIsValid(copy) ? copy : catalog_relid(table), lock);
	if (RelationGetNumberOfAttributes(scan->table) > CATALOG_MAX_COLUMNS)
		elog(ERROR, "table \"%s\" has been altered", table);
	index = name && !OidIsValid(copy) ? primary_key_index(scan->table) : InvalidOid;
	scan->scan =
		systable_beginscan(scan->table, index, OidIsValid(index), snapshot, keys, scan->keys);
}

static bool
scan_next(CalendarScan *scan)
{
	CHECK_FOR_INTERRUPTS();
	scan->tuple = systable_getnext(scan->scan);
	if (scan->tuple)
		heap_deform_tuple(scan->tuple, RelationGetDescr(scan->table), scan->row.values,
						  scan->row.nulls);
	return scan->tuple != NULL;
}

static void
scan_end(CalendarScan *scan)
{
	systable_endscan(scan->scan);
	table_close(scan->table, NoLock);
}

static CalendarIdentity
get_identity(const CatalogRow *row)
{
	bool built_in = row->nulls[CALENDAR_OWNER];

	return identity_make(catalog_get_text(row, CALENDAR_NAME), built_in,
						 built_in ? InvalidOid : DatumGetObjectId(row->values[CALENDAR_OWNER]));
}

static void
set_identity(CatalogRow *row, const CalendarIdentity *id)
{
	catalog_set_text(row, CALENDAR_NAME, id->name);
	row->nulls[CALENDAR_OWNER] = id->built_in;
	row->values[CALENDAR_OWNER] = ObjectIdGetDatum(id->owner);
}

/* There is one row at most, unless logical replication has brought in another. */
uint64
store_read_stamp(Snapshot snapshot)
{
	uint64 stamp = 0;
	CalendarScan scan;

	scan_begin(&scan, STAMP_TABLE, AccessShareLock, snapshot, NULL, NULL);
	while (scan_next(&scan))
		stamp ^= DatumGetInt64(scan.row.values[0]);
	scan_end(&scan);
	return stamp;
}

List *
store_read_calendars(Snapshot snapshot)
{
	List *definitions = NIL;
	CalendarScan scan;

	scan_begin(&scan, CALENDAR_TABLE, AccessShareLock, snapshot, NULL, NULL);
	while (scan_next(&scan))
	{
		CalendarDefinition *definition = palloc0(sizeof(CalendarDefinition));
		const CatalogRow *row = &scan.row;

		definition->id = get_identity(row);
		definition->base = catalog_get_text(row, CALENDAR_BASE);
		definition->has_weekend = !row->nulls[CALENDAR_WEEKEND];
		if (definition->has_weekend)
			definition->weekend =
				weekend_from_array(DatumGetArrayTypeP(row->values[CALENDAR_WEEKEND]));
		definition->has_known_through = !row->nulls[CALENDAR_KNOWN_THROUGH];
		definition->known_through = DatumGetDateADT(row->values[CALENDAR_KNOWN_THROUGH]);
		definition->has_known_from = !row->nulls[CALENDAR_KNOWN_FROM];
		definition->known_from = DatumGetDateADT(row->values[CALENDAR_KNOWN_FROM]);
		if (definition->id.built_in)
			calendar_attach_builtin(definition, builtin_find(definition->id.name));
		definitions = lappend(definitions, definition);
	}
	scan_end(&scan);
	return definitions;
}

List *
store_read_fiscals(Snapshot snapshot)
{
	List *definitions = NIL;
	CalendarScan scan;

	scan_begin(&scan, FISCAL_TABLE, AccessShareLock, snapshot, NULL, NULL);
	while (scan_next(&scan))
	{
		FiscalDefinition *definition = palloc(sizeof(FiscalDefinition));
		const CatalogRow *row = &scan.row;

		definition->id = get_identity(row);
		definition->rule = (FiscalRule){
			.pattern = parse_choice("pattern", catalog_get_text(row, FISCAL_PATTERN),
									fiscal_pattern_names, FISCAL_PATTERNS),
			.end_month = DatumGetInt32(row->values[FISCAL_END_MONTH]),
			.end_weekday = DatumGetInt32(row->values[FISCAL_END_WEEKDAY]),
			.end_rule = parse_choice("end_rule", catalog_get_text(row, FISCAL_END_RULE),
									 fiscal_end_rule_names, FISCAL_END_RULES),
			.named_by = parse_choice("named_by", catalog_get_text(row, FISCAL_NAMED_BY),
									 fiscal_naming_names, FISCAL_NAMINGS),
			.extra_week_period = DatumGetInt32(row->values[FISCAL_EXTRA_WEEK_PERIOD])};
		definitions = lappend(definitions, definition);
	}
	scan_end(&scan);
	return with_builtin_fiscals(definitions);
}

List *
store_read_amendments(const char *calendar, Snapshot snapshot)
{
	List *amendments = NIL;
	CalendarScan scan;

	scan_begin(&scan, AMENDMENT_TABLE, AccessShareLock, snapshot, calendar, NULL);
	while (scan_next(&scan))
	{
		CalendarAmendment *amendment = palloc(sizeof(CalendarAmendment));

		amendment->day = DatumGetDateADT(scan.row.values[AMENDMENT_DAY]);
		amendment->kind = parse_choice("kind", catalog_get_text(&scan.row, AMENDMENT_KIND),
									   day_kind_names, DAY_KINDS);
		amendment->name = catalog_get_text(&scan.row, AMENDMENT_NAME);
		amendments = lappend(amendments, amendment);
	}
	scan_end(&scan);
	return amendments;
}

/* Replaces the row that the scan stands on, if any. */
static void
write_row(CalendarScan *scan, CatalogRow *row)
{
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(scan->table), row->values, row->nulls);

	if (scan->tuple)
		CatalogTupleUpdate(scan->table, &scan->tuple->t_self, tuple);
	else
		CatalogTupleInsert(scan->table, tuple);
}

/* Once in a subtransaction is enough, and a long list of changes leaves no trail of dead rows. */
void
store_renew_stamp(void)
{
	CalendarScan scan;

	copies_note_change();
	last_writer = GetTopFullTransactionId();
	last_write = GetCurrentCommandId(true);
	scan_begin(&scan, STAMP_TABLE, RowExclusiveLock, SnapshotSelf, NULL, NULL);
	if (!scan_next(&scan) ||
		HeapTupleHeaderGetXmin(scan.tuple->t_data) != GetCurrentTransactionId())
		write_row(&scan, &(CatalogRow){{Int64GetDatum(pg_prng_int64(&pg_global_prng_state))}});
	scan_end(&scan);
}

CommandId
store_written_before(void)
{
	bool has_written = FullTransactionIdIsValid(last_writer) &&
					   FullTransactionIdEquals(last_writer, GetTopFullTransactionIdIfAny());

	return has_written ? last_write + 1 : 0;
}

static bool
scan_is_on(const CalendarScan *scan, const CatalogRow *row)
{
	TupleDesc columns = RelationGetDescr(scan->table);

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (scan->row.nulls[i] != row->nulls[i] ||
			(!row->nulls[i] && !datum_image_eq(scan->row.values[i], row->values[i],
											   column->attbyval, column->attlen)))
			return false;
	}
	return true;
}

/* Every definition and amendment is written by put() or remove_rows(). */
static void
put(const char *table, const char *name, const DateADT *day, CatalogRow *row)
{
	CalendarScan scan;

	scan_begin(&scan, table, RowExclusiveLock, SnapshotSelf, name, day);
	if (!scan_next(&scan) || !scan_is_on(&scan, row))
	{
		store_renew_stamp();
		write_row(&scan, row);
	}
	scan_end(&scan);
	CommandCounterIncrement();
}

static bool
remove_rows(const char *table, const char *name, const DateADT *day)
{
	bool found = false;
	CalendarScan scan;

	scan_begin(&scan, table, RowExclusiveLock, SnapshotSelf, name, day);
	for (; scan_next(&scan); found = true)
		CatalogTupleDelete(scan.table, &scan.tuple->t_self);
	scan_end(&scan);
	if (found)
		store_renew_stamp();
	CommandCounterIncrement();
	return found;
}

void
store_put_calendar(const CalendarDefinition *definition)
{
	CatalogRow row = {0};

	set_identity(&row, &definition->id);
	catalog_set_text(&row, CALENDAR_BASE, definition->builtin ? NULL : definition->base);
	row.nulls[CALENDAR_WEEKEND] = !definition->has_weekend;
	row.values[CALENDAR_WEEKEND] = PointerGetDatum(weekend_to_array(definition->weekend));
	row.nulls[CALENDAR_KNOWN_THROUGH] = !definition->has_known_through;
	row.values[CALENDAR_KNOWN_THROUGH] = DateADTGetDatum(definition->known_through);
	row.nulls[CALENDAR_KNOWN_FROM] = !definition->has_known_from;
	row.values[CALENDAR_KNOWN_FROM] = DateADTGetDatum(definition->known_from);
	put(CALENDAR_TABLE, definition->id.name, NULL, &row);
}

void
store_put_fiscal(const FiscalDefinition *definition)
{
	const FiscalRule *rule = &definition->rule;
	CatalogRow row = {0};

	set_identity(&row, &definition->id);
	catalog_set_text(&row, FISCAL_PATTERN, fiscal_pattern_names[rule->pattern]);
	row.values[FISCAL_END_MONTH] = Int32GetDatum(rule->end_month);
	row.values[FISCAL_END_WEEKDAY] = Int32GetDatum(rule->end_weekday);
	catalog_set_text(&row, FISCAL_END_RULE, fiscal_end_rule_names[rule->end_rule]);
	catalog_set_text(&row, FISCAL_NAMED_BY, fiscal_naming_names[rule->named_by]);
	row.nulls[FISCAL_EXTRA_WEEK_PERIOD] = rule->extra_week_period == 0;
	row.values[FISCAL_EXTRA_WEEK_PERIOD] = Int32GetDatum(rule->extra_week_period);
	put(FISCAL_TABLE, definition->id.name, NULL, &row);
}

void
store_put_amendment(const char *calendar, const CalendarAmendment *amendment)
{
	CatalogRow row = {0};

	catalog_set_text(&row, AMENDMENT_CALENDAR, calendar);
	row.values[AMENDMENT_DAY] = DateADTGetDatum(amendment->day);
	catalog_set_text(&row, AMENDMENT_KIND, day_kind_names[amendment->kind]);
	catalog_set_text(&row, AMENDMENT_NAME, amendment->name);
	put(AMENDMENT_TABLE, calendar, &amendment->day, &row);
}

void
store_remove_calendar(const char *name)
{
	remove_rows(AMENDMENT_TABLE, name, NULL);
	remove_rows(CALENDAR_TABLE, name, NULL);
}

void
store_remove_fiscal(const char *name)
{
	remove_rows(FISCAL_TABLE, name, NULL);
}

bool
store_remove_amendment(const char *calendar, DateADT day)
{
	return remove_rows(AMENDMENT_TABLE, calendar, &day);
}
