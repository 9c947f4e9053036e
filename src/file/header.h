/* What the first lines of a file say of it, and the columns that the table needs for it. */
#ifndef WAREHOUSE_FILE_HEADER_H
#define WAREHOUSE_FILE_HEADER_H

#include "file/dialect.h"
#include "file/lines.h"
#include "file/listing.h"

typedef enum FileFormat
{
	FORMAT_BLANK, /* it has no header, and no rows */
	FORMAT_DELIMITED,
	FORMAT_JSON_LINES
} FileFormat;

typedef struct FileHeader
{
	FileFormat format;
	Dialect dialect;
} FileHeader;

extern FileHeader header_adopt(const FileFeed *feed, const DeliveredFile *file);
extern int *header_columns(TupleDesc columns, char **headings, int count);

#endif
