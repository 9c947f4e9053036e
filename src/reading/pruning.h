/* Views without the columns that a query has no use for. */
#ifndef WAREHOUSE_READING_PRUNING_H
#define WAREHOUSE_READING_PRUNING_H

#include "nodes/parsenodes.h"

typedef struct Pruning Pruning;

/* "whole" has the OIDs of relations that keep every column. */
extern Pruning *pruning_of(const Query *query, List *whole);

/* The result is fit only to be searched and printed. */
extern Query *pruned_view(Pruning *pruning, Oid view);

#endif
