/*
 * The heaps that hold a zipper's rows.  As in PostgreSQL's partition trees, a "leaf" is
 * a table with storage: the zipper itself, or each of its partitions or children.
 */
#ifndef WAREHOUSE_ZIPPER_LEAVES_H
#define WAREHOUSE_ZIPPER_LEAVES_H

#include "access/relscan.h"
#include "storage/lockdefs.h"

#include "zipper/zipper.h"

/* The sieve has fifteen bits for the number of a heap. */
#define MAX_LEAVES PG_INT16_MAX

typedef struct Leaf
{
	int number;
	Relation heap;
	BlockNumber blocks;
	TupleTableSlot *slot;
	TupleCodec *codec;
	int *positions; /* of the zipper's columns */
	AttrNumber start;
	AttrNumber end;
	int tail_width; /* of start and of end, if they are fixed-width and last; else 0 */
} Leaf;

typedef struct Leaves
{
	Zipper *zipper;
	Leaf *items;
	int count;
} Leaves;

/* Where a version is stored, and when it holds. */
typedef struct Version
{
	Leaf *leaf;
	ItemPointerData tid;
	Period period;
} Version;

/* Reads every row of some leaves with the active snapshot. */
typedef struct LeafScan
{
	Leaf *leaf;
	Leaf *end;
	TableScanDesc scan;
} LeafScan;

extern Leaves *leaves_open(Zipper *zipper, LOCKMODE lock);
extern bool leaves_have_storage(const Leaves *leaves);
extern void leaves_close(Leaves *leaves);
extern bool zipper_has_rows(Zipper *zipper);

extern LeafScan leaf_scan_begin(Leaf *first, int count);
extern bool leaf_scan_next(LeafScan *scan);
extern void leaf_fetch(Leaf *leaf, ItemPointer tid);

/* These describe the row in the leaf's slot. */
#define leaf_tuple(leaf) buffer_tuple((leaf)->slot)
extern bool leaf_try_version(Zipper *zipper, Leaf *leaf, Version *version);
extern Version leaf_version(Zipper *zipper, Leaf *leaf);
extern char *leaf_bounds_text(Leaf *leaf);
extern Row *leaf_copy_row(Leaf *leaf);

extern Row *version_row(const Version *version);

#endif
