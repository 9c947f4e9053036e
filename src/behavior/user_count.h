/* Counting all users of a UserRows, with parallel workers if they are worth starting. */
#ifndef WAREHOUSE_USER_COUNT_H
#define WAREHOUSE_USER_COUNT_H

#include "behavior/question.h"
#include "behavior/user_rows.h"

extern UserCounter *count_users(UserRows *rows, const Question *question);

#endif
