/* Reading the lines of JSON Lines. */
#ifndef WAREHOUSE_FILE_JSON_LINES_H
#define WAREHOUSE_FILE_JSON_LINES_H

#include "file/filler.h"

/* If the table has it, with the type jsonb, it gets the whole line. */
#define DOCUMENT_COLUMN "document"

typedef struct JsonMapping JsonMapping;

extern List *json_line_keys(const char *line);
extern JsonMapping *json_mapping(TupleDesc columns);
extern void json_line_fill(JsonMapping *mapping, const char *line, RowFiller *filler);

#endif
