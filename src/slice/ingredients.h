/*
 * The "ingredients" of a view, a materialized view or a table model are the
 * tables that its rows of a day are made of.
 */
#ifndef WAREHOUSE_INGREDIENTS_H
#define WAREHOUSE_INGREDIENTS_H

#include "slice/evidence.h"

/* What has become of the slices that one day is made of. */
typedef struct Behind
{
	bool is_summed; /* a row of the day may stand for many of theirs */
	bool has_expired;
	bool has_lost;		 /* or rows have come to one that had expired */
	bool has_shrunk;	 /* since the last comparison */
	bool has_grown;		 /* likewise */
	bool has_moved_on;	 /* in an upsert */
	bool is_corrected;	 /* and that would explain whatever the day has lost */
	bool is_unexplained; /* they may have lost rows before their first receipts */
} Behind;

typedef struct Ingredients Ingredients;

/* For one comparison of the receipts' table.  Nothing is read before the first question. */
extern Ingredients *ingredients_begin(Receipts *receipts, Evidence *evidence, int flags);

/* For a slice that is not as it was read. */
extern Behind ingredients_behind(Ingredients *ingredients, const Receipt *receipt,
								 const Slice *now);

extern void ingredients_end(Ingredients *ingredients);

#endif
