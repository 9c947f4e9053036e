/* Finding a feed's files. */
#ifndef WAREHOUSE_FILE_LISTING_H
#define WAREHOUSE_FILE_LISTING_H

#include "nodes/pg_list.h"

#include "file/feed.h"
#include "file/pattern.h"
#include "table/fingerprint.h"

/* What is remembered of a file. */
typedef struct FilePrint
{
	uint64 name;  /* a hash of DeliveredFile.name */
	uint64 stamp; /* a hash of what stat() says: while it is the same, so is the content */
	int64 size;
	Fingerprint content; /* after gunzip; set when the file has been read */
} FilePrint;

typedef struct DeliveredFile
{
	DateADT day;
	char *path;
	const char *name; /* the end of the path, from its first part with a wildcard or a day */
	TimestampTz written_at;
	FilePrint print;
} DeliveredFile;

/* A "delivery" is the files that a day has now. */
typedef struct Delivery
{
	DateADT day; /* UNDATED for the whole table */
	List *files; /* DeliveredFiles, in order of path */
} Delivery;

/* Every use of a file begins with one of these, which check the rights of the table's owner. */
extern List *deliveries_list(const FileFeed *feed);
extern Delivery *delivery_list(const FileFeed *feed, DateADT day);

#endif
