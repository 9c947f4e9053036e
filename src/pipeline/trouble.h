/* The days of a node that its readers cannot count on. */
#ifndef WAREHOUSE_PIPELINE_TROUBLE_H
#define WAREHOUSE_PIPELINE_TROUBLE_H

#include "pipeline/node.h"

/* The worst of the input days that a day reads. */
typedef struct Obstacle
{
	const Table *builder; /* NULL if all are fresh */
	DateADT day;
	Standing standing;
} Obstacle;

extern void troubles_collect(Table *node, bool with_gaps);
extern DayRange days_that_matter(const Table *node, const Input *input, const Table *builder,
								 DateADT day);
extern Obstacle obstacle_to(const Table *node, DateADT day, bool is_to_be_built);
extern char *obstacle_describe(Obstacle obstacle);
extern Standing standing_behind(Obstacle obstacle);
extern bool day_is_unbuildable(const Table *node, DateADT day);

#endif
