/* The times that values stand for: constants, and expressions in $1 that only the executor can work
 * out. */
#ifndef WAREHOUSE_READING_COMPUTED_H
#define WAREHOUSE_READING_COMPUTED_H

#include "nodes/primnodes.h"

#include "catalog/definition.h"
#include "day/day_column.h"
#include "reading/steps.h"

/* How a value stands for a time.  Values in one notation are ordered as their times are. */
typedef enum Notation
{
	NOTATION_NONE,
	NOTATION_UNTRIED, /* a computed number or text, until times_try_notation() tells */
	NOTATION_TIME,	  /* a date, timestamp or timestamptz */
	NOTATION_WEEK,	  /* '2024-39', by ISO weeks */
	NOTATION_YEAR,	  /* 2024 */
	NOTATION_MONTH,	  /* 202409 or '2024-09' */
	NOTATION_DAY	  /* 20240923 or '2024-09-23', which a time may follow */
} Notation;

static inline bool
day_type_is_time(DayType type)
{
	return type == DAY_TYPE_DATE || type == DAY_TYPE_TIMESTAMP || type == DAY_TYPE_TIMESTAMPTZ;
}

/* To the period that digits in a notation stand for. */
static inline TimeStep
truncation_to(Notation notation)
{
	return notation == NOTATION_DAY	   ? TRUNCATE_TO_DAY
		   : notation == NOTATION_WEEK ? TRUNCATE_TO_WEEK
									   : TRUNCATE_TO_MONTHS(notation == NOTATION_YEAR ? 12 : 1);
}

extern Notation time_of_value(DayType type, Datum datum, pg_tz *zone, TimeRange *value);

/* An expression in $1.  It remembers its values in the memory context that it was made in. */
typedef struct Computation Computation;

extern Computation *computation_create(Expr *of_day, const Definition *definition,
									   Notation notation);
extern Computation *computation_copy(const Computation *computation);
extern Notation computation_try_notation(Computation *computation);
extern TimeRange computed_value(Computation *computation, DateADT day);

#endif
