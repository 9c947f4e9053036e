/* Fingerprints of source rows and of versions, equal when a merge would leave the version alone. */
#ifndef WAREHOUSE_ZIPPER_ROW_PRINTER_H
#define WAREHOUSE_ZIPPER_ROW_PRINTER_H

#include "table/fingerprint.h"
#include "table/parallel_job.h"
#include "zipper/leaves.h"
#include "zipper/source.h"

#define PRINTS_PER_BATCH 256

typedef struct RowPrinter
{
	Leaves *leaves;
	Source *source;
	RowPrefix prefix;
	int other_count;
	int *source_others;
	int **leaf_others;
} RowPrinter;

/* A row's fingerprint, and where the row is. */
typedef struct Print
{
	Fingerprint fingerprint;
	ItemPointerData tid;
	uint16 heap : 15; /* its place among the leaves, or the source's heaps */
	uint16 is_deletion : 1;
} Print;

typedef struct PrintBatch
{
	int count;
	bool has_malformed_day; /* a source row was passed over for that */
	Print prints[PRINTS_PER_BATCH];
	uint64 row_hashes[PRINTS_PER_BATCH]; /* source_row_hash(), for source rows */
} PrintBatch;

extern RowPrinter *row_printer(Leaves *leaves, Source *source);
extern Fingerprint print_source_row(const RowPrinter *printer, TupleTableSlot *row);

/* These give PrintBatches, in any order.  "heaps" are those of day_reader_open_heaps(). */
extern void print_versions(RowPrinter *printer, Moment held_at, ResultCallback callback,
						   void *state);
extern void print_snapshot(RowPrinter *printer, List *heaps, DateADT day, ResultCallback callback,
						   void *state);

#endif
