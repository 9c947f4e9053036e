/*
 * Tells the dates that PostgreSQL would read by a guess, or in part.  Nothing here
 * allocates or raises an error, so the fuzzer runs it outside a server.
 */
#ifndef WAREHOUSE_FILE_DATE_TEXT_H
#define WAREHOUSE_FILE_DATE_TEXT_H

typedef enum DateClarity
{
	DATE_IS_CLEAR,
	DATE_NEEDS_ORDER, /* 03/04/2024, 3 Apr 24 */
	DATE_IS_NONE	  /* "today", or a count of days or seconds */
} DateClarity;

extern DateClarity date_clarity(const char *text);
extern bool time_names_zone(const char *text);

#endif
