/*
 * Creates and reshapes the table of a topic's daily sums.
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
#include "table/query.h"
#include "table/relation.h"
#include "topic/sums_table.h"
#include "topic/tables.h"

/* Not for a sharded table: another role would need connections of its own to the shards. */
static Caller
become_owner_of(Oid table, Oid owner)
{
	return become_role(is_sharded(table) ? GetUserId() : owner);
}

Caller
become_owner_of_sums(Oid sums)
{
	return become_owner_of(sums, owner_of(sums));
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
create_sums(const TopicLayout *layout, Relation target)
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
sums_prepare(const TopicLayout *layout, Relation target, Oid sums)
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

static void
note_day(void *day, TupleTableSlot *row)
{
	bool isnull;
	Datum value = slot_getattr(row, 1, &isnull);

	if (!isnull)
		*(DateADT *) day = DatumGetDateADT(value);
}

DateADT
sums_first_day(Oid sums)
{
	DateADT day = DATEVAL_NOEND;
	Caller caller;

	if (!OidIsValid(owner_of(sums)))
		return day;
	caller = become_owner_of_sums(sums);
	query_stream(&(QueryStream){
		.sql =
			psprintf("SELECT pg_catalog.min(" SUMS_DAY_COLUMN ") FROM %s", relation_sql_name(sums)),
		.row = note_day,
		.state = &day,
	});
	become_caller(caller);
	return day;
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
