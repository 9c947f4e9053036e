/* The arguments and results of SQL functions that are not strict. */
#ifndef WAREHOUSE_ARGUMENTS_H
#define WAREHOUSE_ARGUMENTS_H

#include "access/tupdesc.h"
#include "fmgr.h"
#include "nodes/pg_list.h"
#include "utils/date.h"

extern Datum argument_require(FunctionCallInfo fcinfo, int number, const char *name);
extern char *argument_text(FunctionCallInfo fcinfo, int number);
extern char *argument_require_text(FunctionCallInfo fcinfo, int number, const char *name);
extern DateADT argument_day(FunctionCallInfo fcinfo, int number, const char *name,
							DateADT otherwise);
extern List *argument_names(FunctionCallInfo fcinfo, int number, const char *name);
#define argument_flag(number) (!PG_ARGISNULL(number) && PG_GETARG_BOOL(number))

extern Datum result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);
extern void result_put_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

/* A list of names holds C strings. */
extern List *names_from_array(Datum array, const char *what);
extern List *names_of_columns(TupleDesc columns);
extern List *names_union(List *a, List *b);
extern int names_compare(const ListCell *a, const ListCell *b);
extern Datum names_to_array(List *names);
extern bool same_text(const char *a, const char *b);
extern bool names_contain(List *names, const char *name);
extern bool names_same_set(List *a, List *b);
extern char *names_to_sql(List *names, const char *prefix);
extern char *join_with_commas(List *parts);

#endif
