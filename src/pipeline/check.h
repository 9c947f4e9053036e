/* Checks: queries that must return no rows. */
#ifndef WAREHOUSE_PIPELINE_CHECK_H
#define WAREHOUSE_PIPELINE_CHECK_H

#include "pipeline/node.h"

/* How much of each value the error of a failed check shows. */
#define VALUE_BYTES_SHOWN 60

typedef struct Check
{
	char *name;
	char *query;
	char *search_path;
	bool warns;			  /* and blocks nothing */
	TimestampTz tried_at; /* see trial.c; DT_NOBEGIN if it never was */
} Check;

typedef struct CheckFailure
{
	const Table *table;
	const Check *check;
	DateADT day;
	int64 rows;		  /* that it returned; 0 if it raised an error */
	ErrorData *error; /* may quote the table's rows */
} CheckFailure;

extern List *checks_of(Oid target);
extern List *checks_that_block(List *checks);

/* The caller holds the table's ledger_lock().  These return whether they wrote. */
extern bool check_store(Oid target, const Check *check);
extern bool check_record_trial(Oid target, const Check *check, TimestampTz started);

extern Definition check_settings(const Table *table, const Check *check);
extern bool check_uses_day(const Table *table, const Check *check);
extern CheckFailure *check_run(const Table *table, const Check *check, List *days);
extern CheckFailure *checks_run(const Table *table, List *days);
extern CheckFailure *checks_run_all(List *tables, List *days);
extern ErrorData *check_error_for(const CheckFailure *failure, Oid role);

#endif
