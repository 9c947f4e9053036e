/* Checks: queries that must return no rows. */
#ifndef WAREHOUSE_PIPELINE_CHECK_H
#define WAREHOUSE_PIPELINE_CHECK_H

#include "pipeline/node.h"

typedef struct Check
{
	char *name;
	char *query;
	char *search_path;
} Check;

typedef struct CheckFailure
{
	const Table *table;
	const Check *check;
	DateADT day;
	bool returned_rows; /* rather than raising an error */
	ErrorData *error;	/* may quote the table's rows */
} CheckFailure;

extern List *checks_of(Oid target);
extern Definition check_settings(const Table *table, const Check *check);
extern CheckFailure *checks_run(const Table *table, List *days);
extern CheckFailure *checks_run_all(List *tables, List *days);
extern ErrorData *check_error_for(const CheckFailure *failure, Oid role);

#endif
