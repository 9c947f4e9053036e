/* Whether a zipper or topic has been written by anything but our own calls. */
#ifndef WAREHOUSE_TAMPERING_H
#define WAREHOUSE_TAMPERING_H

#include "slice/merge_call.h"

typedef enum Tampering
{
	TABLE_UNWATCHED, /* no run has merged it */
	TABLE_INTACT,
	TABLE_TAMPERED
} Tampering;

/* "columns" are the names of those that merges fill.  Without "remember" this writes nothing. */
extern Tampering tampering_find(Oid table, List *columns, bool remember);

/*
 * Call it after writing the table, with what was found before.  The table must
 * have been locked against other writers all the while.
 */
extern void tampering_record(Oid table, List *columns, Tampering found);

static inline Tampering
tampering_before(Oid table, List *columns, const MergeOrder *order)
{
	Tampering found = tampering_find(table, columns, true);

	return found == TABLE_UNWATCHED && order->starts_watch ? TABLE_INTACT : found;
}

#endif
