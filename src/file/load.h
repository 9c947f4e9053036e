/* Replacing a day of a table, or all of it, with the rows of its files. */
#ifndef WAREHOUSE_FILE_LOAD_H
#define WAREHOUSE_FILE_LOAD_H

#include "file/listing.h"

extern bool delivery_is_settled(const FileFeed *feed, const Delivery *delivery);
extern bool delivery_load(FileFeed *feed, Delivery *delivery, bool allow_empty, int64 *rows);

#endif
