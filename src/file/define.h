/* The work of file_define(). */
#ifndef WAREHOUSE_FILE_DEFINE_H
#define WAREHOUSE_FILE_DEFINE_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "file/feed.h"

extern FileFeed feed_from_arguments(FunctionCallInfo fcinfo);
extern Oid feed_create_table(const FileFeed *feed, RangeVar *name);
extern void feed_define(FileFeed *feed, bool is_new_table);

#endif
