/* Making rows of a table from the texts in a file. */
#ifndef WAREHOUSE_FILE_FILLER_H
#define WAREHOUSE_FILE_FILLER_H

#include "executor/tuptable.h"

#include "file/feed.h"
#include "file/lines.h"
#include "file/listing.h"

/* Columns that say where a row came from, if the file does not have them itself. */
#define FILE_NAME_COLUMN "file_name"
#define FILE_LINE_COLUMN "file_line"

typedef struct RowFiller RowFiller;

/* Keeps the table open, and sets DateStyle, until filler_end(). */
extern RowFiller *filler_begin(const FileFeed *feed, DateADT day, FilePlace *place);
extern void filler_end(RowFiller *filler);

/*
 * Begins a row, and returns the memory context to fill it in.  Columns are counted
 * from 0, and those that are not set take their defaults.
 */
extern MemoryContext filler_clear(RowFiller *filler);
extern void filler_set_text(RowFiller *filler, int column, char *text);
extern void filler_set_value(RowFiller *filler, int column, Datum value);
extern TupleTableSlot *filler_finish(RowFiller *filler, const DeliveredFile *file);

#endif
