/* The times that a formula leaves possible for a column. */
#ifndef WAREHOUSE_READING_SOLVER_H
#define WAREHOUSE_READING_SOLVER_H

#include "reading/formula.h"

extern Possible possible_values(Variable *variable, const Formula *formula);
extern const TimeSet *possible_times(const Term *term, const Formula *formula);

#endif
