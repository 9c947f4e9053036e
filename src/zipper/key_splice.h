/* Merges the source rows of one key into its stored history. */
#ifndef WAREHOUSE_ZIPPER_KEY_SPLICE_H
#define WAREHOUSE_ZIPPER_KEY_SPLICE_H

#include "zipper/finder.h"
#include "zipper/key_rows.h"
#include "zipper/version_editor.h"

/* What the keys of a pass share. */
typedef struct KeySplicer
{
	Zipper *zipper;
	const PassRequest *request;
	KeyRows *rows;
	Finder *finder;
	VersionEditor *editor;
	List *days;			 /* the DayCounts to count in */
	Moment earliest;	 /* nothing changes before it */
	Moment held_from;	 /* the start of the request's next snapshot */
	Moment first_start;	 /* MOMENT_OPEN if the zipper has none */
	Moment inexact_from; /* a result; see PassResult */
} KeySplicer;

/*
 * The key's rows, if it has any, have been taken.  Returns false, and does
 * nothing, if the key has a version at "unless_held_at".
 */
extern bool splice_key(KeySplicer *splicer, const Row *key, Moment unless_held_at);

#endif
