/* Reading the rows of delimited text. */
#ifndef WAREHOUSE_FILE_CSV_H
#define WAREHOUSE_FILE_CSV_H

#include "file/dialect.h"
#include "file/lines.h"

typedef struct CsvReader CsvReader;

/* The first row is the header.  The caller has just opened "lines". */
extern CsvReader *csv_begin(LineReader *lines, FilePlace *place, Dialect dialect);

/* Returns the number of fields, or 0 at the end.  An empty field is NULL, unless it is quoted. */
extern int csv_next(CsvReader *reader, char ***fields);
extern void csv_end(CsvReader *reader);

#endif
