/* Splits the columns that matter into the leading ones that all tables store alike, and the rest.
 */
#include "postgres.h"

#include "utils/rel.h"

#include "zipper/row_printer.h"

static bool
stored_alike(const Leaves *leaves, const Source *source, int position)
{
	int column = 0;

	while (column < source->zipper->overwritten_end && source->positions[column] != position)
		column++;
	if (column == source->zipper->overwritten_end)
		return false;
	for (int i = 0; i < leaves->count; i++)
	{
		const Leaf *leaf = &leaves->items[i];

		/* A plain column pads even its short values. */
		if (leaf->positions[column] != position ||
			(TupleDescAttr(RelationGetDescr(leaf->heap), position)->attstorage ==
			 TYPSTORAGE_PLAIN) !=
				(TupleDescAttr(source->columns, position)->attstorage == TYPSTORAGE_PLAIN))
			return false;
	}
	return true;
}

static int *
positions_past(const Source *source, int prefix, const int *positions)
{
	int *others = palloc(sizeof(int) * source->zipper->overwritten_end);
	int count = 0;

	for (int i = 0; i < source->zipper->overwritten_end; i++)
	{
		if (source->positions[i] >= prefix)
			others[count++] = positions[i];
	}
	return others;
}

RowPrinter *
row_printer(const Leaves *leaves, const Source *source)
{
	RowPrinter *printer = palloc(sizeof(RowPrinter));
	int prefix = 0;

	while (stored_alike(leaves, source, prefix))
		prefix++;
	printer->prefix = row_prefix(source->columns, prefix);
	printer->other_count = source->zipper->overwritten_end - prefix;
	printer->source_others = positions_past(source, prefix, source->positions);
	printer->leaf_others = palloc(sizeof(int *) * leaves->count);
	for (int i = 0; i < leaves->count; i++)
		printer->leaf_others[i] = positions_past(source, prefix, leaves->items[i].positions);
	return printer;
}
