/*
 * Without receipts, only ledgers can tell of a change.  The input's says which
 * days were built after the node last was.  And in warehouse_catalog.cursors,
 * 0.1.0 kept the number of the last change to each input that a node had seen;
 * a node's row there is used once, when it gets its first receipts.
 */
#include "postgres.h"

#include "utils/array.h"

#include "catalog/access.h"
#include "catalog/ledger.h"
#include "pipeline/first_receipts.h"
#include "slice/receipt.h"

enum
{
	COLUMN_TARGET,
	COLUMN_INPUTS,
	COLUMN_CHANGE_NUMBERS
};

static List *
append_changed_days(List *changes, DateADT first, DateADT last)
{
	for (DateADT day = first; day <= last; day++)
	{
		SliceChange *change = palloc(sizeof(SliceChange));

		*change = (SliceChange){.day = day,
								.verdict = SLICE_CHANGED,
								.corrected = true,
								.deliberate = true,
								.rows_read = ROWS_UNKNOWN};
		changes = lappend(changes, change);
	}
	return changes;
}

/* The table's constraint keeps out NULLs and unequal lengths. */
static List *
changes_after_cursor(Oid node, Oid input)
{
	List *changes = NIL;
	CatalogRow row;
	ArrayType *inputs, *numbers;
	ListCell *cell;

	if (!catalog_find("cursors", node, &row))
		return NIL;
	inputs = DatumGetArrayTypeP(row.values[COLUMN_INPUTS]);
	numbers = DatumGetArrayTypeP(row.values[COLUMN_CHANGE_NUMBERS]);
	for (int i = 0; i < ArrayGetNItems(ARR_NDIM(inputs), ARR_DIMS(inputs)); i++)
	{
		if (((Oid *) ARR_DATA_PTR(inputs))[i] != input)
			continue;
		foreach (cell, ledger_changes_since(input, ((int64 *) ARR_DATA_PTR(numbers))[i]))
		{
			const LedgerDay *change = lfirst(cell);

			/* One that runs to the end of time is read by the same days as its first. */
			if (!change->expired)
				changes = append_changed_days(changes, change->day,
											  DATE_IS_NOEND(change->changed_through)
												  ? change->day
												  : Max(change->changed_through, change->day));
		}
	}
	return changes;
}

/* Returns SliceChanges, in no order. */
List *
changes_before_receipts(const Table *node, const Input *input)
{
	TimestampTz last_build = DT_NOBEGIN;
	List *changes = NIL;
	ListCell *table, *cell;

	for (int i = 0; i < node->agenda->count; i++)
		last_build = Max(last_build, node->agenda->days[i].built_at);
	foreach (table, input->under)
	{
		Oid relid = ((Table *) lfirst(table))->relid;

		changes = list_concat(changes, changes_after_cursor(node->relid, relid));
		foreach (cell, ledger_built_days(relid, DATEVAL_NOBEGIN, DATEVAL_NOEND))
		{
			const LedgerDay *built = lfirst(cell);

			if (built->built_at > last_build && !built->expired)
				changes = append_changed_days(changes, built->day, built->day);
		}
	}
	return changes;
}

void
cursors_drop(Oid node)
{
	CatalogScan scan;

	catalog_scan_target(&scan, "cursors", node, true);
	if (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	catalog_scan_end(&scan);
}
