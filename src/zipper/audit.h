/* Looks for what is wrong with the versions that a zipper holds. */
#ifndef WAREHOUSE_ZIPPER_AUDIT_H
#define WAREHOUSE_ZIPPER_AUDIT_H

#include "zipper/zipper.h"

typedef void (*ProblemCallback)(void *state, const char *problem, const char *key,
								const char *detail);

/* Returns the day of the latest start or closing, or DATEVAL_NOBEGIN if there are no rows. */
extern DateADT audit_versions(Zipper *zipper, ProblemCallback report, void *state);

#endif
