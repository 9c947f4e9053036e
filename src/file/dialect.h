/*
 * Where the fields of delimited text end, and which line is its header.  Nothing
 * here allocates or raises an error, so the fuzzer runs it outside a server.
 */
#ifndef WAREHOUSE_FILE_DIALECT_H
#define WAREHOUSE_FILE_DIALECT_H

#include "day/time_text.h"

/* The header must be among these. */
#define SAMPLE_LINES 100

typedef enum FieldKind
{
	FIELD_BARE,		/* it does not begin with a quote, so any that it has are text */
	FIELD_QUOTED,	/* but for spaces around it */
	FIELD_OPEN,		/* the text ends within its quotes */
	FIELD_MALFORMED /* more follows its closing quote */
} FieldKind;

typedef struct Field
{
	FieldKind kind;
	Cursor text; /* if it is not bare, what is within its quotes */
} Field;

typedef struct Dialect
{
	char delimiter;
	int header_line; /* from 1; 0 if no line will do */
	bool is_padded;	 /* a space follows each delimiter */
	bool quotes_all; /* so "" is how it writes NULL */
} Dialect;

typedef bool (*HeadingTest)(void *state, const char *text, int length);

extern Field field_scan(Cursor *text, char delimiter, bool within_quotes);
extern Dialect dialect_detect(Cursor sample, HeadingTest is_column, void *state);

#endif
