/* What trail and dayset have in common as SQL types. */
#ifndef WAREHOUSE_STORED_H
#define WAREHOUSE_STORED_H

#include "lib/stringinfo.h"

#include "behavior/list_text.h"

extern void refuse_text(const char *type, const char *problem, Cursor rest);
extern void refuse_bytes(const char *type, const char *problem, int sqlstate);
extern bytea *new_value(const char *type, size_t size);
extern bytea *receive_value(const char *type, StringInfo message);

#endif
