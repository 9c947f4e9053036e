/*
 * Keeps foreign keys true while rows are replaced, moved or archived.
 *
 * An overwrite deletes and inserts in one statement, so by the time the
 * triggers of a foreign key fire, a key that comes back is there again.  NO
 * ACTION notices that; CASCADE, SET NULL, SET DEFAULT and RESTRICT do not look.
 * So for that statement each of their triggers is called through a function
 * that looks first.  Updating the returning rows instead would not do: two
 * keys of a row may come back on different rows, and unique values that change
 * places would collide.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "partition/foreign_keys.h"
#include "table/day_lookup.h"
#include "table/relation.h"

static bool
guards_references(const Trigger *trigger)
{
	return RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK;
}

static bool
changes_referring_rows(const Trigger *trigger)
{
	return trigger->tgfoid == F_RI_FKEY_CASCADE_DEL || trigger->tgfoid == F_RI_FKEY_SETNULL_DEL ||
		   trigger->tgfoid == F_RI_FKEY_SETDEFAULT_DEL;
}

/* A key that names this very table, and not its parent. */
static bool
is_declared_here(const Trigger *trigger)
{
	return guards_references(trigger) &&
		   !OidIsValid(((Form_pg_constraint) GETSTRUCT(SearchSysCacheCopy1(
							CONSTROID, ObjectIdGetDatum(trigger->tgconstraint))))
						   ->conparentid);
}

/* The name of an enforced key that refers to the table and is of that kind, or NULL. */
char *
referring_key(Oid table_id, ReferringKeyKind kind)
{
	static bool (*const tests[])(const Trigger *) = {
		[ANY_KEY] = guards_references,
		[KEY_WITH_DELETE_ACTION] = changes_referring_rows,
		[KEY_TO_THIS_TABLE] = is_declared_here,
	};
	Relation table = relation_open(table_id, NoLock);
	char *name = NULL;

	for (int i = 0; name == NULL && table->trigdesc && i < table->trigdesc->numtriggers; i++)
	{
		if (tests[kind](&table->trigdesc->triggers[i]))
			name = get_constraint_name(table->trigdesc->triggers[i].tgconstraint);
	}
	relation_close(table, NoLock);
	return name;
}

static Oid
root_of(Oid table)
{
	List *ancestors = get_partition_ancestors(table);

	return ancestors != NIL ? llast_oid(ancestors) : table;
}

/* The tables with a key that refers to this one, enforced or not.  A partition counts as its root.
 */
List *
referring_tables(Oid table)
{
	Relation constraints = relation_open(ConstraintRelationId, AccessShareLock);
	List *tables = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_constraint_confrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(constraints, InvalidOid, false, NULL, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		tables = list_append_unique_oid(tables,
										root_of(((Form_pg_constraint) GETSTRUCT(tuple))->conrelid));
	systable_endscan(scan);
	relation_close(constraints, AccessShareLock);
	return tables;
}

static bool
is_partitioned_by_day(Oid table_id)
{
	Relation table = relation_open(table_id, AccessShareLock);
	bool by_day = !table->rd_rel->relispartition && day_partition_key(table) != NULL;

	relation_close(table, NoLock);
	return by_day;
}

/* For an archived partition, whose keys would keep the days that they refer to from expiring. */
void
drop_keys_to_days(Oid table_id)
{
	Relation table = relation_open(table_id, NoLock);
	List *keys = copyObject(RelationGetFKeyList(table));
	ListCell *cell;

	relation_close(table, NoLock);
	foreach (cell, keys)
	{
		ForeignKeyCacheInfo *key = lfirst(cell);
		char *name = get_constraint_name(key->conoid);

		if (name != NULL && is_partitioned_by_day(key->confrelid))
			query_execute(psprintf("ALTER TABLE %s DROP CONSTRAINT %s", relation_sql_name(table_id),
								   quote_identifier(name)),
						  NULL);
	}
}

/* Whether the table has a row with the key of the deleted one. */
static bool
key_is_back(const TriggerData *event)
{
	Relation index = index_open(event->tg_trigger->tgconstrindid, AccessShareLock);
	int count = IndexRelationGetNumberOfKeyAttributes(index);
	ScanKeyData keys[INDEX_MAX_KEYS];
	SysScanDesc scan;
	bool found;

	Assert(index->rd_index->indrelid == RelationGetRelid(event->tg_relation));
	for (int i = 0; i < count; i++)
	{
		AttrNumber column = index->rd_index->indkey.values[i];
		Oid type = index->rd_opcintype[i];
		Oid equals = get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber);
		bool isnull;
		Datum value = slot_getattr(event->tg_trigslot, column, &isnull);

		ScanKeyEntryInitialize(&keys[i], isnull ? SK_ISNULL : 0, column, BTEqualStrategyNumber,
							   InvalidOid, index->rd_indcollation[i], get_opcode(equals), value);
	}
	scan = systable_beginscan(event->tg_relation, RelationGetRelid(index), true, SnapshotSelf,
							  count, keys);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	index_close(index, NoLock);
	return found;
}

/* Stands in for the trigger function that fn_extra describes. */
static Datum
act_unless_key_is_back(PG_FUNCTION_ARGS)
{
	FmgrInfo *action = fcinfo->flinfo->fn_extra;

	if (key_is_back(castNode(TriggerData, fcinfo->context)))
		return PointerGetDatum(NULL);
	return action->fn_addr(fcinfo);
}

/* A statement looks up each trigger's function once, in its own memory.  This does it first. */
static void
intercept_delete_actions(ResultRelInfo *table)
{
	for (int i = 0; table->ri_TrigDesc != NULL && i < table->ri_TrigDesc->numtriggers; i++)
	{
		Trigger *trigger = &table->ri_TrigDesc->triggers[i];
		FmgrInfo *action, *called = &table->ri_TrigFunctions[i];

		if (!changes_referring_rows(trigger) && trigger->tgfoid != F_RI_FKEY_RESTRICT_DEL)
			continue;
		action = palloc(sizeof(FmgrInfo));
		fmgr_info(trigger->tgfoid, action);
		*called = *action;
		called->fn_addr = act_unless_key_is_back;
		called->fn_extra = action;
	}
}

/* Some releases fire a partition's triggers from a second entry, which they make if it is missing.
 */
static ResultRelInfo *
add_trigger_entry(EState *estate, const ResultRelInfo *table)
{
	ResultRelInfo *entry = makeNode(ResultRelInfo);

	InitResultRelInfo(entry, relation_open(RelationGetRelid(table->ri_RelationDesc), NoLock), 0,
					  NULL, 0);
	estate->es_trig_target_relations = lappend(estate->es_trig_target_relations, entry);
	return entry;
}

/*
 * Like query_execute(), for a statement that both deletes and inserts: the rows
 * that refer to a key that it puts back are left alone.
 */
uint64
execute_keeping_references(const char *sql, const NamedRows *named)
{
	QueryEnvironment *environment = create_queryEnv();
	EphemeralNamedRelationData rows = {
		.md = {.name = pstrdup(named->name),
			   .tupdesc = named->columns,
			   .enrtype = ENR_NAMED_TUPLESTORE,
			   .enrtuples = (double) tuplestore_tuple_count(named->rows)},
		.reldata = named->rows,
	};
	List *queries;
	PlannedStmt *plan;
	QueryDesc *statement;
	uint64 processed;
	ListCell *cell;

	register_ENR(environment, &rows);
	queries = pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(sql)), sql, NULL, 0,
												 environment);

	/* The rewriter refuses any rule that would make more or less of such a statement. */
	Assert(list_length(queries) == 1);
	plan = pg_plan_query(linitial(queries), sql, 0, NULL);
	snapshot_push_fresh();
	statement = CreateQueryDesc(plan, sql, GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
								NULL, environment, 0);
	ExecutorStart(statement, 0);
	foreach (cell, statement->estate->es_opened_result_relations)
	{
		intercept_delete_actions(lfirst(cell));
		intercept_delete_actions(add_trigger_entry(statement->estate, lfirst(cell)));
	}
	run_executor(statement);
	processed = statement->estate->es_processed;
	ExecutorFinish(statement);
	ExecutorEnd(statement);
	FreeQueryDesc(statement);
	PopActiveSnapshot();
	CommandCounterIncrement();
	return processed;
}
