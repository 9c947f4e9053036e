/*
 * The table keeps one receipt, of all its own rows.  Each of our calls compares
 * it before writing and takes it again afterwards, so a difference is somebody
 * else's doing.  The receipt remembers that, until it is accepted or the table is empty.
 *
 * That reads the changed blocks again, which only the promise of freshness is
 * worth.  So a table is watched from the first time that a run merges it.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "slice/receipt_book.h"
#include "slice/tampering.h"
#include "table/snapshot.h"

static Receipts *
load_receipts(Oid table, List *columns)
{
	Slicing slicing = {table, .zone = pg_tzset("GMT"), .is_tied_to_types = true};
	ListCell *cell;

	/* A definition may name a column that the next merge will add. */
	foreach (cell, columns)
	{
		if (get_attnum(table, lfirst(cell)) != InvalidAttrNumber)
			slicing.columns = lappend(slicing.columns, lfirst(cell));
	}
	return receipts_load(table, &slicing);
}

/* Takes what is there as the receipt.  Returns how it differed, unless that was by retention. */
static const SliceChange *
take_receipt(Receipts *receipts, bool remember)
{
	List *changes;

	snapshot_push_fresh();
	changes = receipts_compare(receipts, slices_survey(&receipts->slicing, ALL_DAYS, remember),
							   ALL_DAYS, 0);
	PopActiveSnapshot();
	if (changes == NIL)
		return NULL;
	receipts_take(receipts, linitial(changes));
	return ((SliceChange *) linitial(changes))->verdict != SLICE_EXPIRED ? linitial(changes) : NULL;
}

Tampering
tampering_find(Oid table, List *columns, bool remember)
{
	Receipts *receipts;
	const SliceChange *change;
	bool was_tampered;

	/* A caller that holds no lock may see the rows of a merge after the one whose receipt it has.
	 */
	do
	{
		receipts = load_receipts(table, columns);
		if (!receipts_exist(receipts))
			return TABLE_UNWATCHED;
		was_tampered = receipts->days != NIL &&
					   (((Receipt *) linitial(receipts->days))->flags & RECEIPT_TAMPERED);
		change = take_receipt(receipts, remember);
	} while (change != NULL && !receipts_are_as_stored(receipts));

	if (receipts->days == NIL)
		return TABLE_INTACT;

	/* Whoever prunes old versions does not mean readers to forget their old days. */
	if (remember && change != NULL && change->rows_now < change->rows_read)
		ledger_record_remnant(table, ALL_DAYS, false);
	return change != NULL || was_tampered ? TABLE_TAMPERED : TABLE_INTACT;
}

void
tampering_record(Oid table, List *columns, Tampering found)
{
	Receipts *receipts;

	if (found == TABLE_UNWATCHED)
		return;
	receipts = load_receipts(table, columns);
	take_receipt(receipts, true);
	if (found == TABLE_TAMPERED && receipts->days != NIL)
		((Receipt *) linitial(receipts->days))->flags |= RECEIPT_TAMPERED;
	receipts_save(receipts);
}
