/* Writes the statements that create, alter and probe a topic's tables. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/tables.h"

static void
note_row(void *found, TupleTableSlot *row)
{
	*(bool *) found = true;
}

bool
has_rows(const char *sql_name, const char *condition)
{
	bool found = false;

	query_stream(&(QueryStream){
		.sql = psprintf("SELECT FROM %s WHERE %s LIMIT 1", sql_name, condition),
		.row = note_row,
		.state = &found,
	});
	return found;
}

bool
table_is_empty(Oid table)
{
	return !has_rows(relation_sql_name(table), "true");
}
