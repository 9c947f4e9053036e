/*
 * Reads warehouse_catalog.cursors, in which 0.1.0 kept the number of the last
 * change to each input that a node had seen.  A node's row is used once, when
 * it gets its first receipts.
 */
#include "postgres.h"

#include "utils/array.h"

#include "catalog/access.h"
#include "catalog/ledger.h"
#include "pipeline/cursors.h"
#include "slice/receipt.h"

enum
{
	COLUMN_TARGET,
	COLUMN_INPUTS,
	COLUMN_CHANGE_NUMBERS
};

/* A change that runs to the end of time is read by the same days as its first. */
static List *
append_changed_days(List *changes, const LedgerDay *recorded)
{
	DateADT last = DATE_IS_NOEND(recorded->changed_through)
					   ? recorded->day
					   : Max(recorded->changed_through, recorded->day);

	for (DateADT day = recorded->day; day <= last; day++)
	{
		SliceChange *change = palloc(sizeof(SliceChange));

		*change = (SliceChange){
			.day = day, .verdict = SLICE_CHANGED, .corrected = true, .deliberate = true};
		changes = lappend(changes, change);
	}
	return changes;
}

/* Returns SliceChanges.  The table's constraint keeps out NULLs and unequal lengths. */
List *
cursor_pending_changes(Oid node, Oid input)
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
			if (!((LedgerDay *) lfirst(cell))->expired)
				changes = append_changed_days(changes, lfirst(cell));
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
