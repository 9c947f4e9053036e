/* What the planner needs to know of a query, to use a behavior index for it. */
#ifndef WAREHOUSE_COUNTABLE_H
#define WAREHOUSE_COUNTABLE_H

#include "nodes/pathnodes.h"

#include "behavior/aggregate.h"

/* A query of one table that has only aggregates over all users, no GROUP BY, and one kind of user.
 */
typedef struct Countable
{
	RelOptInfo *table; /* the parent, if it has partitions; NULL if the query is not countable */
	List *calls;
	List *conditions;
	List *columns; /* Vars, the user first */
} Countable;

extern bool asks_about_users(PlannerInfo *root);
extern Countable as_countable(PlannerInfo *root);

/* NULL unless the node is a call of an aggregate over all users. */
extern const UserAggregate *user_aggregate_called(const Node *call);
extern List *call_arguments(const Aggref *call);

#endif
