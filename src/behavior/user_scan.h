/* Going through a bucket of a UserRows user by user. */
#ifndef WAREHOUSE_USER_SCAN_H
#define WAREHOUSE_USER_SCAN_H

#include "behavior/counter.h"
#include "behavior/user_rows.h"

extern void scan_bucket(UserRows *rows, const UserBucket *bucket, UserCounter *counter);

#endif
