/* A "heading" is a field of a header, or a key of a JSON object.  This finds its column. */
#ifndef WAREHOUSE_FILE_HEADINGS_H
#define WAREHOUSE_FILE_HEADINGS_H

#include "access/tupdesc.h"

#define NO_COLUMN (-1)

typedef struct ColumnFinder ColumnFinder;

extern ColumnFinder *column_finder(TupleDesc columns);
extern int column_of_heading(const ColumnFinder *finder, const char *heading, int length);
extern char *name_for_heading(const char *heading, int length);

#endif
