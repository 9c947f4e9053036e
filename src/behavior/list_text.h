/* The list syntax of trails and daysets.  Nothing here allocates or raises an error. */
#ifndef WAREHOUSE_LIST_TEXT_H
#define WAREHOUSE_LIST_TEXT_H

#include "day/time_text.h"

/* Reads one element of a list.  Returns NULL, or a sentence that says what is wrong. */
typedef const char *(*ElementParser)(Cursor *text, void *arg);

extern bool parse_integer(Cursor *text, int64 *value);
extern size_t most_list_elements(Cursor text);
extern const char *parse_list(Cursor *text, ElementParser parser, void *arg);

#endif
