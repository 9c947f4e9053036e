/* The connection's role and settings, and changing them for a while. */
#ifndef WAREHOUSE_SESSION_H
#define WAREHOUSE_SESSION_H

#include "table/extension.h"

typedef struct Caller
{
	Oid user;
	int security;
	int settings;
} Caller;

extern Caller become_role(Oid role);
extern void become_caller(Caller caller);

extern void setting_override(const char *name, const char *value);
extern char *current_search_path(void);
extern char *current_date_order(void);

#endif
