/* Trying a query out when it is defined. */
#ifndef WAREHOUSE_PIPELINE_VALIDATE_H
#define WAREHOUSE_PIPELINE_VALIDATE_H

#include "nodes/parsenodes.h"

#include "catalog/definition.h"

extern Query *analyze_as_owner(const Definition *settings, const char *sql);
extern void validate_as_owner(const Definition *settings, const char *sql);

#endif
