/* Running stored SQL as the role that wrote it. */
#ifndef WAREHOUSE_AS_OWNER_H
#define WAREHOUSE_AS_OWNER_H

#include "catalog/definition.h"

typedef struct Caller
{
	Oid user;
	int security;
	int settings;
} Caller;

/* Returns whether to keep what it did, and the locks that it took. */
typedef bool (*OwnerWork)(void *state);

extern Oid owner_of(Oid relid);
extern Caller become_role(Oid role);
extern void become_caller(Caller caller);
extern ErrorData *run_as_owner(const Definition *definition, OwnerWork work, void *state);

#endif
