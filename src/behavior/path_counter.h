/* How many users began with each sequence of events. */
#ifndef WAREHOUSE_PATH_COUNTER_H
#define WAREHOUSE_PATH_COUNTER_H

#include "catalog/pg_collation_d.h"
#include "catalog/pg_type_d.h"

#include "behavior/counter.h"
#include "behavior/token.h"

#define MAX_DEPTH 32

/* The mark of a row that may begin a path. */
#define PATH_STARTS 1

/* Events are named by text, and compared byte for byte. */
#define EVENT_NAME_TYPE ((TokenType){TEXTOID, C_COLLATION_OID})

typedef struct PathRule
{
	uint64 gap; /* in the unit of the events' times */
	int depth;
} PathRule;

/* Its events have details, each with the event's name as its label. */
extern UserCounter *path_counter_create(const PathRule *rule);
extern Datum path_counter_result(UserCounter *counter, Oid cell_type);

#endif
