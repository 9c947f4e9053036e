/* What each day was loaded from, and how its files differ now. */
#ifndef WAREHOUSE_FILE_DELIVERY_H
#define WAREHOUSE_FILE_DELIVERY_H

#include "file/listing.h"

typedef struct DeliveryChange
{
	bool was_loaded; /* from any file */
	bool arrived;	 /* a file has content that was not loaded */
	bool cleared;	 /* one that was loaded is gone, and no other has its name or content */
	bool touched;	 /* one had to be read to see that it is as it was loaded */
	bool redefined;	 /* they were read with another encoding or date order */
} DeliveryChange;

/* Writers hold the node's lock.  With "remember", a touched file need not be read next time. */
extern DeliveryChange delivery_compare(const FileFeed *feed, Delivery *delivery, bool remember);
extern void delivery_record(const FileFeed *feed, const Delivery *delivery);
extern void delivery_accept(const FileFeed *feed, Delivery *delivery);

#endif
