/*
 * Keeps the daily sums of a topic.
 *
 * They are an ordinary table beside the topic, with its owner and its key
 * columns, so they are dumped and can be distributed as it is.  Whoever may
 * write the topic may merge it, so statements on the sums run as that owner.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/rows.h"
#include "citus/shards.h"
#include "day/day_column.h"
#include "table/day_filter.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "table/session.h"
#include "topic/sums.h"
#include "topic/tables.h"

/* Each writer fills pages of its own, so that a day is later read without the others. */
#define MOST_WRITERS 32

struct SumsWriter
{
	const Layout *layout;
	Relation sums;
	MemoryContext memory;
	int *positions;
	bool *given;
	DayRange days;
	RowWriter *writers[MOST_WRITERS];
};

/* Not for a sharded table: another role would need connections of its own to the shards. */
static Caller
become_owner_of(Oid table, Oid owner)
{
	return become_role(is_sharded(table) ? GetUserId() : owner);
}

static Caller
become_owner(Relation table)
{
	return become_owner_of(RelationGetRelid(table), table->rd_rel->relowner);
}

/* Default privileges would let readers keep these rows after losing the topic's. */
static void
revoke_grants(Oid sums)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(sums));
	bool isnull;
	Datum grants = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &isnull);
	Oid *roles;

	if (isnull)
		return;
	query_execute(psprintf("REVOKE ALL ON %s FROM PUBLIC", relation_sql_name(sums)), NULL);
	for (int i = aclmembers(DatumGetAclP(grants), &roles) - 1; i >= 0; i--)
	{
		if (roles[i] != GetUserId())
			query_execute(psprintf("REVOKE ALL ON %s FROM %s", relation_sql_name(sums),
								   quote_identifier(GetUserNameFromId(roles[i], false))),
						  NULL);
	}
}

static Oid
create_sums(const Layout *layout, Relation target)
{
	Oid schema = RelationGetNamespace(target);
	char *name =
		ChooseRelationName(RelationGetRelationName(target), NULL, "daily_sums", schema, false);
	char *table = quote_qualified_identifier(get_namespace_name(schema), name);
	bool unlogged = target->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED;
	Oid sums;

	query_execute(psprintf("CREATE %sTABLE %s (%s)", unlogged ? "UNLOGGED " : "", table,
						   column_declarations(layout->daily)),
				  NULL);
	query_execute(psprintf("CREATE INDEX ON %s (" SUMS_DAY_COLUMN ")", table), NULL);

	/* A publication of the whole schema would otherwise refuse our deletes. */
	query_execute(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", table), NULL);
	query_execute(psprintf("COMMENT ON TABLE %s IS 'daily sums that topic_merge keeps'", table),
				  NULL);
	sums = get_relname_relid(name, schema);
	revoke_grants(sums);
	return sums;
}

/* The subcommands of ALTER TABLE that give the table just these columns. */
static List *
column_changes(TupleDesc columns, Relation sums)
{
	List *changes = NIL;
	Bitmapset *wanted = NULL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		Form_pg_attribute stored = column_find(sums, NameStr(column->attname));

		if (stored == NULL)
			changes = lappend(changes, psprintf("ADD %s", column_declaration(column)));
		else
		{
			wanted = bms_add_member(wanted, stored->attnum);
			if (stored->atttypid != column->atttypid || stored->atttypmod != column->atttypmod)
				changes = lappend(changes, column_type_change(column));
		}
	}
	for (int i = 0; i < RelationGetNumberOfAttributes(sums); i++)
	{
		Form_pg_attribute stored = TupleDescAttr(RelationGetDescr(sums), i);

		if (!stored->attisdropped && !bms_is_member(stored->attnum, wanted))
			changes =
				lappend(changes, psprintf("DROP %s", quote_identifier(NameStr(stored->attname))));
	}
	return changes;
}

static char *
owner_change(Oid sums, Oid owner)
{
	return psprintf("ALTER TABLE %s OWNER TO %s", relation_sql_name(sums),
					quote_identifier(GetUserNameFromId(owner, false)));
}

Oid
sums_prepare(const Layout *layout, Relation target, Oid sums)
{
	Relation table = OidIsValid(sums) ? try_table_open(sums, RowExclusiveLock) : NULL;
	Caller caller;

	if (table != NULL && table->rd_rel->relowner != target->rd_rel->relowner)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" and its daily sums have different owners",
					   RelationGetRelationName(target)),
				errhint("Run %s.", owner_change(sums, target->rd_rel->relowner)));

	caller = become_owner_of(sums, target->rd_rel->relowner);
	if (table == NULL)
		sums = create_sums(layout, target);
	else
	{
		List *changes;

		/* Any other table would lose its columns here. */
		column_require(table, SUMS_DAY_COLUMN);
		changes = column_changes(layout->daily, table);
		table_close(table, NoLock);
		table_alter(sums, changes);
	}
	become_caller(caller);
	shards_follow_table(sums, RelationGetRelid(target));
	return sums;
}

bool
sums_are_empty(Relation sums)
{
	Caller caller = become_owner(sums);
	bool empty = table_is_empty(RelationGetRelid(sums));

	become_caller(caller);
	return empty;
}

static char *
rows_of_days(Relation sums, List *ranges)
{
	DayColumn column;

	day_column_init(&column, sums, SUMS_DAY_COLUMN, NULL);
	return psprintf("FROM %s WHERE %s", relation_sql_name(RelationGetRelid(sums)),
					day_column_prefilter(&column, ranges));
}

void
sums_read(const Layout *layout, Relation sums, List *ranges, bool whole, KeySort *rows)
{
	int count = whole ? layout->daily->natts : DAILY_LATEST(layout, 0);
	Caller caller;

	if (ranges == NIL)
		return;
	caller = become_owner(sums);
	key_sort_put_query(rows, psprintf("SELECT %s %s", layout_column_list(layout->daily, 0, count),
									  rows_of_days(sums, ranges)));
	become_caller(caller);
}

void
sums_delete(Relation sums, List *ranges)
{
	Caller caller = become_owner(sums);

	query_execute(psprintf("DELETE %s", rows_of_days(sums, ranges)), NULL);
	become_caller(caller);
}

SumsWriter *
sums_writer_begin(const Layout *layout, Relation sums, DayRange days)
{
	SumsWriter *writer = palloc(sizeof(SumsWriter));
	int columns = RelationGetNumberOfAttributes(sums);

	if (!table_is_plain(sums))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is no longer a plain table", RelationGetRelationName(sums)),
				errhint("Remove its triggers, rules and policies."));
	*writer = (SumsWriter){
		.layout = layout,
		.sums = sums,
		.memory = CurrentMemoryContext,
		.positions = layout_positions(layout->daily, sums),
		.given = memset(palloc(sizeof(bool) * columns), true, sizeof(bool) * columns),
		.days = days,
	};
	return writer;
}

void
sums_writer_put(SumsWriter *writer, Row daily)
{
	DayRange days = writer->days;
	DateADT day = DatumGetDateADT(daily.values[DAILY_DAY(writer->layout)]);
	RowWriter **rows;
	TupleTableSlot *slot;

	if (day < days.first || day > days.last)
		return;
	rows = &writer->writers[(day - days.first) * MOST_WRITERS / (days.last - days.first + 1)];
	if (*rows == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(writer->memory);

		*rows = row_writer_begin(writer->sums, writer->given, NULL, 0);
		MemoryContextSwitchTo(previous);
	}
	slot = row_writer_slot(*rows);
	for (int i = 0; i < writer->layout->daily->natts; i++)
	{
		slot->tts_values[writer->positions[i]] = daily.values[i];
		slot->tts_isnull[writer->positions[i]] = daily.nulls[i];
	}
	row_writer_put(*rows);
}

void
sums_writer_end(SumsWriter *writer)
{
	for (int i = 0; i < MOST_WRITERS; i++)
	{
		if (writer->writers[i] != NULL)
			row_writer_end(writer->writers[i]);
	}
}

PG_FUNCTION_INFO_V1(warehouse_follow_topic_owner);
Datum
warehouse_follow_topic_owner(PG_FUNCTION_ARGS)
{
	AlterTableStmt *statement;
	ListCell *cell;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "must be called as an event trigger");
	statement = (AlterTableStmt *) ((EventTriggerData *) fcinfo->context)->parsetree;
	if (!IsA(statement, AlterTableStmt))
		PG_RETURN_VOID();
	foreach (cell, statement->cmds)
	{
		Oid table = RangeVarGetRelid(statement->relation, NoLock, true);
		Topic topic;

		/* Other tables must change hands even while the extension awaits its update. */
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_ChangeOwner &&
			catalog_has_rows(table) && topic_find(table, &topic) &&
			OidIsValid(owner_of(topic.sums)) && owner_of(topic.sums) != owner_of(topic.target))
			query_execute(owner_change(topic.sums, owner_of(topic.target)), NULL);
	}
	PG_RETURN_VOID();
}
