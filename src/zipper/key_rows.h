/* The source rows of one key at a time, in order of time and in bounded memory. */
#ifndef WAREHOUSE_ZIPPER_KEY_ROWS_H
#define WAREHOUSE_ZIPPER_KEY_ROWS_H

#include "zipper/pass.h"
#include "zipper/source.h"

typedef struct SourceRow
{
	Row row;
	DateADT day;
	Moment moment; /* in a snapshot its day, at either grain */
	bool deletion;
	bool follows_deletion; /* within its moment */
} SourceRow;

typedef struct RowSpill RowSpill;

typedef struct KeyRows
{
	Row next_key; /* unless sorted->done */

	/* Of the key that was taken last. */
	SourceRow *head;	  /* the next row to read, or NULL */
	Moment first_changed; /* the earliest among the changed days' rows, or MOMENT_OPEN */

	Source *source;
	const PassRequest *request;
	KeySort *sorted;
	SourceRow *rows;
	int count;
	RowSpill *spill;
} KeyRows;

extern KeyRows key_rows_begin(Source *source, const PassRequest *request, KeySort *sorted);

/* Moves on to the next key and returns it.  It lasts as long as the current memory context. */
extern Row key_rows_take(KeyRows *rows);
extern void key_rows_release(KeyRows *rows);

/* A row that these return lasts until the next but one is read. */
extern SourceRow *key_rows_next(KeyRows *rows);
extern SourceRow *key_rows_winner(KeyRows *rows);
extern void key_rows_rewind(KeyRows *rows);

#endif
