/*
 * Deletes a person's rows from a table.
 *
 * The ledger gets the number of rows that each day has lost.  Readers take a loss of
 * up to so many for a correction, so an erasure never excuses a purge beside it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "catalog/ledger.h"
#include "pipeline/erasure.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

bool
tables_overlap(Oid a, Oid b)
{
	return a == b || relation_is_part_of(a, b) || relation_is_part_of(b, a);
}

/* A column of another type might refuse the value, so it is compared as text. */
char *
erasure_match(const Erasure *erasure, Oid table, const char *row, const char *column)
{
	AttrNumber number = get_attnum(table, column);
	const char *name = quote_qualified_identifier(row, column);
	const char *value = quote_literal_cstr(erasure->value);
	Oid type = number > 0 ? get_atttype(table, number) : InvalidOid;
	StringInfoData sql;

	if (!OidIsValid(type))
		return NULL;
	if (getBaseType(type) != erasure->type)
		return psprintf("%s::pg_catalog.text OPERATOR(pg_catalog.=) %s", name, value);
	initStringInfo(&sql);
	generate_operator_clause(
		&sql, name, type, lookup_type_cache(erasure->type, TYPECACHE_EQ_OPR)->eq_opr,
		psprintf("%s::%s", value,
				 format_type_extended(erasure->type, -1,
									  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY)),
		erasure->type);
	return sql.data;
}

static bool
is_day_column(Oid table, const char *name)
{
	AttrNumber number = name ? get_attnum(table, name) : InvalidAttrNumber;

	return number > 0 && day_type_of(get_atttype(table, number)) != DAY_TYPE_NONE;
}

static List *
add_column(List *columns, HomeColumn column)
{
	ListCell *cell;

	foreach (cell, columns)
	{
		const HomeColumn *known = lfirst(cell);

		if (same_text(known->name, column.name) && known->zone == column.zone)
			return columns;
	}
	return lappend(columns, memcpy(palloc(sizeof(column)), &column, sizeof(column)));
}

/*
 * The HomeColumns by which readers look for edits: the table's own, or else each
 * reader's day column.  One has no name if a view computes some reader's days.
 */
static List *
columns_for_ledger(const Erasure *erasure)
{
	HomeColumn home = home_column(erasure->target, NULL);
	List *columns = NIL;
	ListCell *node, *cell, *under;

	foreach (node, erasure->nodes)
	{
		foreach (cell, ((Table *) lfirst(node))->inputs)
		{
			const Input *input = lfirst(cell);
			HomeColumn column = {home.name ? home.name : input->slicing.day_column,
								 home.zone ? home.zone : ((Table *) lfirst(node))->definition.zone};
			bool reads_target = false;

			foreach (under, column.name ? input->under : NIL)
				reads_target |= tables_overlap(((Table *) lfirst(under))->relid, erasure->target);
			if (reads_target)
				columns = add_column(columns, is_day_column(erasure->target, column.name)
												  ? column
												  : (HomeColumn){0});
		}
	}
	return columns != NIL ? columns : add_column(NIL, (HomeColumn){0});
}

static void
record_days(const Erasure *erasure, const HomeColumn *home, const char *condition)
{
	Relation table = relation_open(erasure->target, NoLock);
	int64 undated = 0;
	DayColumn column;
	ListCell *cell;

	day_column_init(&column, table, home->name, home->zone);
	relation_close(table, NoLock);
	foreach (cell, day_tally_count(psprintf("(SELECT t.%s FROM %s t WHERE %s) erased",
											quote_identifier(home->name),
											relation_sql_name(erasure->target), condition),
								   &column, list_make1(&ALL_DAYS), &undated))
	{
		const DayTally *tally = lfirst(cell);

		ledger_record_erasure(erasure->target, (DayRange){tally->day, tally->day}, tally->rows);
	}
	if (undated > 0)
		ledger_record_erasure(erasure->target, (DayRange){NO_DAY_SLICE, NO_DAY_SLICE}, undated);
}

void
require_erased(const Erasure *erasure)
{
	if (any_rows(psprintf("%s t", relation_sql_name(erasure->target)),
				 erasure_match(erasure, erasure->target, "t", erasure->column)))
		ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
				errmsg("a trigger or rule on \"%s\" kept rows from being erased",
					   get_rel_name(erasure->target)),
				errhint("Disable it for this call."));
}

void
erase_rows(const Erasure *erasure, const char *condition)
{
	char *table = psprintf("%s t", relation_sql_name(erasure->target));
	bool any_day = false;
	int64 deleted;
	ListCell *cell;

	snapshot_push_fresh();
	foreach (cell, columns_for_ledger(erasure))
	{
		const HomeColumn *home = lfirst(cell);

		if (home->name != NULL)
			record_days(erasure, home, condition);
		any_day |= home->name == NULL;
	}
	PopActiveSnapshot();
	deleted = (int64) query_execute(psprintf("DELETE FROM %s WHERE %s", table, condition), NULL);
	if (any_day && deleted > 0)
		ledger_record_erasure(erasure->target, ALL_DAYS, deleted);
	require_erased(erasure);
}

void
erase_from_statistics(const Erasure *erasure, Oid table)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(table, AccessShareLock, NULL))
	{
		Oid member = lfirst_oid(cell);

		if (any_rows("pg_catalog.pg_stats",
					 psprintf("schemaname = %s AND tablename = %s AND attname = %s AND %s = ANY ("
							  "most_common_vals::pg_catalog.text::pg_catalog.text[] ||"
							  " histogram_bounds::pg_catalog.text::pg_catalog.text[])",
							  quote_literal_cstr(get_namespace_name(get_rel_namespace(member))),
							  quote_literal_cstr(get_rel_name(member)),
							  quote_literal_cstr(erasure->column),
							  quote_literal_cstr(erasure->value))))
			query_execute(psprintf("ANALYZE %s", relation_sql_name(member)), NULL);
	}
}
