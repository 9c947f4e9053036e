/* Merges the source rows of one key into its stored history. */
#ifndef WAREHOUSE_ZIPPER_KEY_SPLICE_H
#define WAREHOUSE_ZIPPER_KEY_SPLICE_H

#include "zipper/finder.h"
#include "zipper/splice.h"
#include "zipper/version_editor.h"

typedef struct SourceRow
{
	Row row;
	DateADT day;
	Moment moment;
	bool deletion;
} SourceRow;

typedef struct KeySplicer
{
	Zipper *zipper;
	Source *source;
	Finder *finder;
	VersionEditor *editor;
	List *snapshot_days; /* SpliceDays on which a key with no row is absent */
	Moment holds_until;
	List *retracted; /* see SpliceRequest */
	Moment retracted_from;
	List *days; /* the SpliceDays to count in */
	Moment changed_from;
} KeySplicer;

/*
 * Returns false, and does nothing, if "unless_held" is set and the key has a
 * version on the first snapshot day.
 */
extern bool splice_key(KeySplicer *splicer, const Row *key, SourceRow *rows, int count,
					   bool unless_held);

#endif
