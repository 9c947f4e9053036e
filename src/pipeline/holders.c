/*
 * Finds where an erased value may survive the next run, or come back from.
 *
 * A table is taken to call the value's column by the same name.  Where it has such
 * a column and the caller may read it, the rows decide.  Otherwise it is listed
 * whenever it may have read the value: one table too many does no harm.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "catalog/rows.h"
#include "compat.h"
#include "partition/settings.h"
#include "pipeline/holders.h"
#include "pipeline/input.h"
#include "pipeline/keep.h"
#include "pipeline/review.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

/* Whether any of the Tables has rows of one of the OIDs. */
static bool
any_among(List *tables, List *relids)
{
	ListCell *table, *relid;

	foreach (table, tables)
	{
		foreach (relid, relids)
		{
			if (tables_overlap(((Table *) lfirst(table))->relid, lfirst_oid(relid)))
				return true;
		}
	}
	return false;
}

List *
nodes_below(const Erasure *erasure)
{
	List *relids = list_make1_oid(erasure->target);
	List *nodes = NIL;
	ListCell *cell;

	foreach (cell, erasure->nodes)
	{
		if (any_among(((Table *) lfirst(cell))->reads, relids))
			relids = lappend_oid(relids, ((Table *) lfirst(cell))->relid);
	}
	foreach (cell, erasure->nodes)
	{
		Table *node = lfirst(cell);

		if (list_member_oid(relids, node->relid) || any_among(node->check_reads, relids))
			nodes = lappend(nodes, node);
	}
	return nodes;
}

static bool
has_column(const Erasure *erasure, Oid table)
{
	return OidIsValid(table) && get_attnum(table, erasure->column) > 0;
}

static bool
can_search(const Erasure *erasure, Oid table)
{
	return has_column(erasure, table) && get_rel_relkind(table) != RELKIND_FOREIGN_TABLE &&
		   (get_rel_relkind(table) != RELKIND_MATVIEW) &&
		   object_aclcheck_schema(get_rel_namespace(table), GetUserId(), ACL_USAGE) ==
			   ACLCHECK_OK &&
		   pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

static bool
may_have_rows(const Erasure *erasure, Oid table)
{
	return !can_search(erasure, table) ||
		   any_rows(psprintf("%s t", relation_sql_name(table)),
					erasure_match(erasure, table, "t", erasure->column));
}

static bool
may_hold(const Erasure *erasure, Oid table)
{
	Oid private_table = catalog_private_table(table);

	return may_have_rows(erasure, table) ||
		   (has_column(erasure, private_table) && may_have_rows(erasure, private_table));
}

/* Retention leaves no record of the partitions that it moved, so all tables there are searched. */
static List *
add_archived(List *holders, const Erasure *erasure, Oid table)
{
	PartitionSettings settings;
	Oid schema;
	Relation classes;
	TableScanDesc scan;
	HeapTuple tuple;

	settings_find(table, &settings);
	schema = settings.archive ? get_namespace_oid(settings.archive, true) : InvalidOid;
	if (!OidIsValid(schema))
		return holders;
	classes = relation_open(RelationRelationId, AccessShareLock);
	scan = table_beginscan_catalog(classes, 0, NULL);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_class archived = (Form_pg_class) GETSTRUCT(tuple);

		if (archived->relnamespace == schema && !archived->relispartition &&
			(archived->relkind == RELKIND_RELATION ||
			 archived->relkind == RELKIND_PARTITIONED_TABLE) &&
			!list_member_oid(holders, archived->oid) && has_column(erasure, archived->oid) &&
			may_have_rows(erasure, archived->oid))
			holders = lappend_oid(holders, archived->oid);
	}
	table_endscan(scan);
	relation_close(classes, AccessShareLock);
	return holders;
}

static List *
add_ancestors(List *ancestors, const Table *node)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, node->reads)
	{
		Table *table = lfirst(cell);

		if (table->relkind != RELKIND_VIEW && !list_member_ptr(ancestors, table))
			ancestors = add_ancestors(lappend(ancestors, table), table);
	}
	return ancestors;
}

/* A later build would bring the value back from these.  If none has its column, any input may. */
static List *
holders_above(const Erasure *erasure, const Table *node)
{
	List *ancestors = list_delete_ptr(add_ancestors(NIL, node), (Table *) node);
	List *holders = NIL;
	bool is_named = false;
	ListCell *cell;

	foreach (cell, ancestors)
		is_named |= has_column(erasure, ((Table *) lfirst(cell))->relid);
	foreach (cell, ancestors)
	{
		const Table *table = lfirst(cell);

		if (is_named ? has_column(erasure, table->relid) && may_hold(erasure, table->relid)
					 : list_member_ptr(node->reads, table))
			holders = lcons_oid(table->relid, holders);
		holders = add_archived(holders, erasure, table->relid);
	}
	return holders;
}

/* The value cannot pass through a reader that leaves its column alone. */
static bool
passes_value(const Erasure *erasure, const Table *node, const Input *input)
{
	if (!has_column(erasure, input->table->relid))
		return true;
	if (node->model == NULL)
		return has_column(erasure, node->relid);
	return input->reading == NULL || names_contain(input->reading->columns, erasure->column);
}

/* Whether the next run is sure to build again each day that read the value from this input. */
static bool
follows_input(const Table *node, const Input *input)
{
	bool sheds_rows = false;
	ListCell *cell;

	foreach (cell, input->builders)
		sheds_rows |= ((Table *) lfirst(cell))->agenda->sheds_rows;
	if (!node->methods->has_days)
	{
		node->agenda->sheds_rows |= sheds_rows;
		return input->kind != READS_FOREIGN;
	}
	return input->gone == NIL && !sheds_rows &&
		   slicing_settings(&input->slicing, owner_of(node->relid)).watch_days == WATCH_ALL_DAYS &&
		   (input->kind == READS_DAYS
				? input_names_days(input)
				: input->kind != READS_LOOKUP && input->kind != READS_FOREIGN);
}

static bool
has_days_that_stay(const Table *node)
{
	for (int i = 0; i < node->agenda->count; i++)
	{
		const AgendaDay *entry = &node->agenda->days[i];

		if (entry->built && !entry->expired && reason_to_keep(node, entry) != NULL)
			return true;
	}
	return false;
}

/* For a daily model that reads the erased table itself, the rows and the marks say exactly. */
static bool
has_value_on_unmarked_day(const Erasure *erasure, const Table *node)
{
	Relation table = relation_open(node->relid, AccessShareLock);
	int64 undated = 0;
	DayColumn column;
	List *days;
	ListCell *cell;

	day_column_init(&column, table, node->model->day_column, node->definition.zone);
	relation_close(table, NoLock);
	lock_for_reading(node->relid);
	snapshot_push_fresh();
	days = day_tally_count(psprintf("(SELECT t.%s FROM %s t WHERE %s) held",
									quote_identifier(column.name), node->name,
									erasure_match(erasure, node->relid, "t", erasure->column)),
						   &column, list_make1(&ALL_DAYS), &undated);
	PopActiveSnapshot();
	foreach (cell, days)
	{
		const AgendaDay *entry = agenda_find(node->agenda, ((DayTally *) lfirst(cell))->day);

		if (entry == NULL || entry->expired || entry->mark.standing != DAY_STALE)
			return true;
	}
	return undated > 0;
}

/* A node that accumulates may have rows that its source has changed since, so no correction names
 * them. */
static bool
keeps_value(const Erasure *erasure, const Table *node, List *inputs)
{
	bool is_direct = true;
	bool follows = true;
	ListCell *cell;

	if (node->problem != NULL || node_is_sequential(node))
		return may_hold(erasure, node->relid);
	foreach (cell, inputs)
	{
		is_direct &= ((Input *) lfirst(cell))->table->relid == erasure->target;
		follows &= follows_input(node, lfirst(cell));
	}
	if (is_direct && node->methods->has_days && can_search(erasure, node->relid))
		return has_value_on_unmarked_day(erasure, node);
	return (!follows || has_days_that_stay(node)) && may_hold(erasure, node->relid);
}

List *
find_holders(const Erasure *erasure)
{
	const Table *target = erasure->table;
	List *holders =
		add_archived(target ? holders_above(erasure, target) : NIL, erasure, erasure->target);
	List *reached = list_make1_oid(erasure->target);
	ListCell *cell, *input;

	foreach (cell, erasure->nodes)
	{
		Table *node = lfirst(cell);
		List *inputs = NIL;

		if (node == target || !any_among(node->reads, reached))
			continue;
		foreach (input, node->inputs)
		{
			const Input *one = lfirst(input);

			if (!one->only_checked && !one->watches_builds && any_among(one->under, reached) &&
				passes_value(erasure, node, one))
				inputs = lappend(inputs, lfirst(input));
		}
		if (inputs == NIL && node->problem == NULL)
			continue;
		reached = lappend_oid(reached, node->relid);
		review_node(node, STORE_NOTHING);
		if (keeps_value(erasure, node, inputs))
			holders = list_append_unique_oid(holders, node->relid);
		holders = add_archived(holders, erasure, node->relid);
	}
	return holders;
}
