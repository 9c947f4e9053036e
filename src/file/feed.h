/* A "feed" is the files that fill one table, as file_define() was told of them. */
#ifndef WAREHOUSE_FILE_FEED_H
#define WAREHOUSE_FILE_FEED_H

#include "access/tupdesc.h"

typedef struct FileFeed
{
	Oid target;
	char *path;
	char *day_column; /* NULL if the files are the whole table */
	int encoding;
	char *date_order; /* as in DateStyle, or NULL */
	char *columns;	  /* see feed_note_columns() */
} FileFeed;

extern FileFeed *feed_find(Oid target);
extern void feed_store(const FileFeed *feed);
extern TupleDesc feed_columns(const FileFeed *feed);
extern bool feed_note_columns(FileFeed *feed, bool store);

#endif
