/* Fingerprints of source rows and of versions, equal when a merge would leave the version alone. */
#ifndef WAREHOUSE_ZIPPER_ROW_PRINTER_H
#define WAREHOUSE_ZIPPER_ROW_PRINTER_H

#include "table/fingerprint.h"
#include "zipper/leaves.h"
#include "zipper/source.h"

typedef struct RowPrinter
{
	RowPrefix *prefix;
	int other_count;
	int *source_others;
	int **leaf_others;
} RowPrinter;

extern RowPrinter *row_printer(const Leaves *leaves, const Source *source);

static inline Fingerprint
print_source_row(const RowPrinter *printer, TupleTableSlot *row, HeapTuple tuple)
{
	return fingerprint_prefixed_row(row, tuple, printer->prefix, printer->source_others,
									printer->other_count);
}

/* Of the row in the leaf's slot. */
static inline Fingerprint
print_version(const RowPrinter *printer, const Leaf *leaf)
{
	return fingerprint_prefixed_row(leaf->slot, leaf_tuple(leaf), printer->prefix,
									printer->leaf_others[leaf->number], printer->other_count);
}

#endif
