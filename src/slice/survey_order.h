/* What a survey is asked for, as each way of surveying gets it. */
#ifndef WAREHOUSE_SURVEY_ORDER_H
#define WAREHOUSE_SURVEY_ORDER_H

#include "citus/wire.h"
#include "slice/source.h"
#include "slice/view_branch.h"

typedef struct SurveyOrder
{
	Slicing slicing;
	HomeColumn home; /* no name if it is the day column, or there is none */
	DayRange days;
	bool remember;
	bool by_index; /* a query is expected to read far less than the blocks that were written */

	/* If the table is read for a view.  The order's column names are then the view's. */
	ViewBranch *branch;
} SurveyOrder;

/* The names of the columns that fingerprints cover, in the order in which they are hashed. */
extern List *slicing_hashed_columns(const Slicing *slicing);

/* Those, and the day columns. */
extern List *survey_columns(const SurveyOrder *order);

/* The columns that are read from the table: those, or what a branch makes them from. */
extern List *survey_inputs(const SurveyOrder *order);

/* The same for two orders that cut the same table in the same way. */
extern uint64 survey_signature(const SurveyOrder *order);

/* All but the table and the branch. */
extern void wire_survey(Wire *wire, SurveyOrder *order);

#endif
