/*
 * Paths with wildcards and a day.  Nothing here allocates or raises an error, so
 * the fuzzer runs it outside a server.
 */
#ifndef WAREHOUSE_FILE_PATTERN_H
#define WAREHOUSE_FILE_PATTERN_H

#include "day/time_text.h"

/* The day of a path that has none, or none yet. */
#define UNDATED DATEVAL_NOBEGIN

extern const char *pattern_fault(const char *pattern);
extern bool pattern_has_day(const char *pattern);
extern bool pattern_is_literal(const char *pattern);
extern void pattern_fill(const char *pattern, DateADT day, char out[MAXPGPATH]);
extern bool pattern_match(const char *pattern, const char *name, DateADT *day);

#endif
