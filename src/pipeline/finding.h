/* A finding is a built day for which a check fails. */
#ifndef WAREHOUSE_PIPELINE_FINDING_H
#define WAREHOUSE_PIPELINE_FINDING_H

#include "pipeline/check.h"

typedef struct Finding
{
	DateADT day;
	int64 rows; /* that the check returned; 0 if it raised an error */
} Finding;

extern Finding *finding_of(const CheckFailure *failure);
extern List *days_with_findings(Oid target, const char *check_name);

/* The caller holds the table's ledger_lock(). */
extern void findings_replace(Oid target, const char *check_name, List *days, List *findings);
extern void findings_accept(Oid target, DateADT through);

#endif
