/*
 * Works out what a query reads, in five steps:
 *
 *   names.c    finds the relations that it names, and its fingerprint;
 *   rows.c     walks it, and notes each use of a table;
 *   demands.c  finds what the rows of each use must satisfy to matter;
 *   picks.c    solves that for each column, and finds what else the day picks;
 *   judge.c    decides how each use is read.
 *
 * Uses of the same table, kind and column are then united in one reading.  A whole
 * reading takes in all others of its table.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "reading/days.h"
#include "reading/judge.h"
#include "reading/names.h"
#include "table/arguments.h"
#include "table/extension.h"
#include "table/query.h"
#include "table/relation.h"

static bool
uses_column(const TableUse *use, AttrNumber attnum)
{
	ListCell *cell;

	foreach (cell, use->variables)
	{
		const Variable *variable = lfirst(cell);

		if (variable->is_used && (variable->attnum == attnum || variable->attnum == 0))
			return true;
	}
	return false;
}

/* The names of the columns that any of the uses needs, in the table's order. */
static List *
columns_used(Oid table, List *uses)
{
	List *names = NIL;
	ListCell *name, *cell;

	foreach (name, relation_column_names(table))
	{
		bool is_used = false;

		foreach (cell, uses)
			is_used |= uses_column(lfirst(cell), get_attnum(table, lfirst(name)));
		if (is_used)
			names = lappend(names, lfirst(name));
	}
	return names;
}

/* The uses of one table that are read in the same way, but for their days. */
typedef struct UnitedUses
{
	Oid table;
	Way way;
	bool names_days;
	bool is_summed;
	List *uses;
} UnitedUses;

static List *
unite(List *all, TableUse *use, const Way *way)
{
	UnitedUses *united = NULL;
	ListCell *cell;

	foreach (cell, all)
	{
		UnitedUses *each = lfirst(cell);

		if (each->table == use->table &&
			(each->way.kind == READS_WHOLE ||
			 (each->way.kind == way->kind &&
			  (way->kind != READS_DAYS || strcmp(each->way.day_column, way->day_column) == 0))))
			united = each;
	}
	if (united == NULL)
	{
		united = palloc(sizeof(UnitedUses));
		*united = (UnitedUses){use->table, *way};
		united->way.rows.times = times_none();
		all = lappend(all, united);
	}

	/* All times are spelled out, lest the union lose the other's horizon. */
	united->way.rows.times =
		times_union(united->way.rows.times,
					way->rows.times ? way->rows.times : times_with_horizon_of(NULL, NULL));
	united->way.has_hidden_bound &= way->has_hidden_bound || way->kind != united->way.kind;
	united->way.sees_later |= way->sees_later;
	united->way.rows.undated |= way->rows.undated;
	united->way.day_type = Max(united->way.day_type, way->day_type);
	united->way.is_filtered |= way->is_filtered || times_name_day(way->rows.times);
	united->names_days |=
		way->kind == READS_DAYS && times_name_day(way->rows.times) && !way->has_hidden_bound;
	united->is_summed |= use->is_summed;
	united->uses = lappend(united->uses, use);
	return all;
}

static Reading *
reading_of(const UnitedUses *united, pg_tz *zone)
{
	const Way *way = &united->way;
	Reading *reading = palloc(sizeof(Reading));

	*reading = (Reading){
		.table = united->table,
		.kind = way->kind,
		.day_column = way->day_column != NULL ? pstrdup(way->day_column) : NULL,
		.columns = columns_used(united->table, united->uses),
		.has_lower_bound = times_have_lower_bound(way->rows.times) || way->has_hidden_bound,
		.is_whole_until_day = way->kind == READS_WHOLE && !way->has_hidden_bound,
		.names_days = united->names_days,
		.filters_days = way->is_filtered,
		.is_summed = united->is_summed,
		.days = reading_days(way->rows.times, way->day_type == DAY_TYPE_TIMESTAMPTZ ? zone : NULL,
							 way->sees_later)};
	reading->covers_undated = way->rows.undated || !reading->has_lower_bound;
	return reading;
}

static List *
unite_all(List *judged_uses)
{
	List *united = NIL;
	ListCell *cell, *way;

	foreach (cell, judged_uses)
	{
		const JudgedUse *judged = lfirst(cell);

		if (judged->ways != NIL && ((Way *) linitial(judged->ways))->kind == READS_WHOLE)
			united = unite(united, judged->use, linitial(judged->ways));
	}
	foreach (cell, judged_uses)
	{
		foreach (way, ((JudgedUse *) lfirst(cell))->ways)
			united = unite(united, ((JudgedUse *) lfirst(cell))->use, lfirst(way));
	}
	return united;
}

/* A calendar is a lookup, whose owner has no part in any answer. */
static Reading *
reading_of_calendars(Oid table)
{
	Reading *reading = palloc(sizeof(Reading));
	ListCell *cell;

	*reading = (Reading){table, READS_LOOKUP, .covers_undated = true};
	foreach (cell, relation_column_names(table))
	{
		if (strcmp(lfirst(cell), "owner") != 0)
			reading->columns = lappend(reading->columns, lfirst(cell));
	}
	return reading;
}

/* Returns the UnitedUses, and adds to the names what only the walk finds. */
static List *
read_query(QueryWalk *walk, Query *query, QueryNames *names, ShapeOf shape_of, void *state)
{
	static Known day = {.type = DATEOID, .uses_day = true};
	List *judged_uses, *out_of_sight = NIL;
	ListCell *cell;

	walk_query(walk, query);
	if (walk->is_partial)
		use_opaquely(walk, names->relations, list_make1(&day));
	find_picks(walk);
	judged_uses = judge_uses(walk->uses, shape_of, state);
	foreach (cell, judged_uses)
	{
		JudgedUse *judged = lfirst(cell);

		names->relations = list_append_unique_oid(names->relations, judged->use->table);
		if (!is_out_of_sight(judged))
			continue;
		judged->ways = NIL;
		out_of_sight = list_append_unique_oid(out_of_sight, judged->use->table);
	}
	foreach (cell, out_of_sight)
		names->unseen = lappend(
			names->unseen, psprintf("A function reads %s, on which the model's owner lacks SELECT.",
									relation_sql_name(lfirst_oid(cell))));
	return unite_all(judged_uses);
}

typedef Query *(*Analyzer)(const char *sql, bool *uses_day);

static QueryReads *
reads_of(const char *sql, Analyzer analyze, const Definition *definition, ShapeOf shape_of,
		 void *state)
{
	QueryReads *reads = palloc0(sizeof(QueryReads));
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse reading", ALLOCSET_DEFAULT_SIZES);
	MemoryContext result_memory = MemoryContextSwitchTo(scratch);
	Query *query = analyze(sql, &reads->uses_day);
	QueryNames names = query_names(sql, query, definition->zone);
	QueryWalk walk = {definition};
	List *united = read_query(&walk, query, &names, shape_of, state);
	ListCell *cell;

	MemoryContextSwitchTo(result_memory);
	foreach (cell, united)
		reads->readings = lappend(reads->readings, reading_of(lfirst(cell), definition->zone));
	foreach (cell, list_difference_oid(names.calendar_tables, names.relations))
		reads->readings = lappend(reads->readings, reading_of_calendars(lfirst_oid(cell)));
	foreach (cell, names.unseen)
		reads->unseen = lappend(reads->unseen, pstrdup(lfirst(cell)));
	reads->relations = list_union_oid(names.relations, names.calendar_tables);
	reads->definition = names.definition;
	reads->sums_up = names.sums_up;

	/* With no table but calendars, there is nothing for $1 to be the label of. */
	reads->day_is_label =
		united != NIL && (!reads->uses_day || (!walk.day_picks && !walk.is_partial));
	reads->columns = ExecCleanTypeFromTL(query->targetList);
	MemoryContextDelete(scratch);
	return reads;
}

QueryReads *
query_reads(const char *sql, const Definition *definition, ShapeOf shape_of, void *state)
{
	return reads_of(sql, query_analyze, definition, shape_of, state);
}

static Node *
day_to_today(Node *node, void *unused)
{
	SQLValueFunction *today;

	if (node != NULL && IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, day_to_today, NULL, 0);
	if (node == NULL || !IsA(node, Param) || ((Param *) node)->paramkind != PARAM_EXTERN)
		return expression_tree_mutator(node, day_to_today, NULL);
	today = makeNode(SQLValueFunction);
	today->op = SVFOP_CURRENT_DATE;
	today->type = DATEOID;
	today->typmod = today->location = -1;
	return (Node *) today;
}

/* The subquery's own $1 is the day on which it is run, and not the day that is asked about. */
static Query *
analyze_one_day_of_subquery(const char *sql, bool *uses_day)
{
	Query *query = query_analyze(sql, uses_day);
	RangeTblEntry *rows = linitial(query->rtable);

	rows->subquery = (Query *) day_to_today((Node *) rows->subquery, NULL);
	return query;
}

static DayType
type_of_output(const Query *query, const char *column)
{
	ListCell *cell;

	foreach (cell, query->targetList)
	{
		const TargetEntry *entry = lfirst(cell);

		if (!entry->resjunk && same_text(entry->resname, column))
			return day_type_of(exprType((Node *) entry->expr));
	}
	return DAY_TYPE_NONE;
}

QueryReads *
query_ingredients(const char *sql, const char *column, const Definition *definition,
				  ShapeOf shape_of, void *state)
{
	Query *query = query_analyze(sql, NULL);
	DayType type = type_of_output(query, column);
	const char *name = quote_identifier(column);
	char *day = type == DAY_TYPE_NONE	 ? "NULL"
				: day_type_is_time(type) ? psprintf("%s::pg_catalog.date", name)
										 : psprintf("%s.to_day(%s)", extension_schema(), name);

	return reads_of(psprintf("SELECT * FROM %s q WHERE %s OPERATOR(pg_catalog.=) $1",
							 query_in_parentheses(sql, query), day),
					analyze_one_day_of_subquery, definition, shape_of, state);
}
