/*
 * Creates partitions.
 *
 * Each is made as a table and then attached, because CREATE TABLE ... PARTITION
 * OF would lock the parent's readers out.  Attaching fails while the default
 * partition has rows within the bound, so those are taken out first and put
 * back last.  The caller's layout_lock() keeps the set of partitions still.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/reloptions.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/definition.h"
#include "citus/shards.h"
#include "compat.h"
#include "partition/create.h"
#include "partition/waiting_rows.h"
#include "table/alter.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/query.h"
#include "table/relation.h"

/* What new partitions take from their parent and their newest sibling, as SQL where it is text. */
typedef struct PartitionTemplate
{
	PartitionLayout *layout;
	char *parent;
	Oid schema;
	char *storage;
	const char *owner; /* NULL if it is the caller */
	char replica_identity;
	Oid replica_index;
	List *options;
	List *unvalidated_checks;
} PartitionTemplate;

static bool
name_is_taken(const char *name, Oid schema)
{
	return OidIsValid(get_relname_relid(name, schema)) ||
		   SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name), ObjectIdGetDatum(schema));
}

/* A name that is free in both schemas.  A long one is shortened and marked with its hash. */
char *
unused_table_name(const char *name, const char *suffix, Oid schema, Oid other_schema)
{
	int length = (int) strlen(name);
	char *chosen;

	if (length + strlen(suffix) + 1 >= NAMEDATALEN)
		suffix =
			psprintf("%04x_%s", hash_bytes((const unsigned char *) name, length) & 0xffff, suffix);
	chosen = makeObjectName(name, NULL, suffix);
	for (int i = 2; name_is_taken(chosen, schema) || name_is_taken(chosen, other_schema); i++)
		chosen = makeObjectName(name, NULL, psprintf("%s_%d", suffix, i));
	return chosen;
}

/* As "name = value".  "prefix" goes before the name. */
static List *
options_of(Oid table, const char *prefix)
{
	HeapTuple class = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	bool isnull = true;
	Datum stored = class ? SysCacheGetAttr(RELOID, class, Anum_pg_class_reloptions, &isnull) : 0;
	List *options = isnull ? NIL : untransformRelOptions(stored);
	ListCell *cell;

	foreach (cell, options)
		lfirst(cell) =
			psprintf("%s%s = %s", prefix, quote_identifier(lfirst_node(DefElem, cell)->defname),
					 quote_literal_cstr(defGetString(lfirst(cell))));
	if (class != NULL && OidIsValid(((Form_pg_class) GETSTRUCT(class))->reltoastrelid))
		return list_concat(options,
						   options_of(((Form_pg_class) GETSTRUCT(class))->reltoastrelid, "toast."));
	return options;
}

/* A partitioned table can have no storage options, so they come from its newest partition. */
static List *
newest_options(PartitionLayout *layout)
{
	List *newest = partitions_newest(layout, 1);
	List *leaves = newest ? leaves_of(((Partition *) linitial(newest))->table, NoLock) : NIL;

	return leaves ? options_of(linitial_oid(leaves), "") : NIL;
}

/*
 * LIKE copies a NOT VALID check as a valid one, which rows that move in may
 * belie.  These subcommands of ALTER TABLE make each as it is in the parent.
 */
static List *
unvalidated_checks(Oid parent)
{
	Relation constraints = relation_open(ConstraintRelationId, AccessShareLock);
	List *changes = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_constraint_conrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(parent));
	scan = systable_beginscan(constraints, ConstraintRelidTypidNameIndexId, true, NULL, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_constraint check = (Form_pg_constraint) GETSTRUCT(tuple);
		Datum definition;

		if (check->convalidated || check->contype == CONSTRAINT_FOREIGN)
			continue;
		definition = DirectFunctionCall1(pg_get_constraintdef, ObjectIdGetDatum(check->oid));
		changes = lappend(changes, psprintf("DROP CONSTRAINT %1$s, ADD CONSTRAINT %1$s %2$s",
											quote_identifier(NameStr(check->conname)),
											TextDatumGetCString(definition)));
	}
	systable_endscan(scan);
	relation_close(constraints, AccessShareLock);
	return changes;
}

static PartitionTemplate
template_of(PartitionLayout *layout)
{
	Relation parent = relation_open(layout->parent, NoLock);
	Form_pg_class class = parent->rd_rel;
	PartitionTemplate template = {
		.layout = layout,
		.parent = relation_sql_name(layout->parent),
		.schema = class->relnamespace,
		.storage = "",
		.replica_identity = class->relreplident,
		.options = newest_options(layout),
		.unvalidated_checks = unvalidated_checks(layout->parent),
	};

	if (OidIsValid(class->relam))
		template.storage = psprintf(" USING %s", quote_identifier(get_am_name(class->relam)));
	if (OidIsValid(class->reltablespace))
		template.storage = psprintf("%s TABLESPACE %s", template.storage,
									quote_identifier(get_tablespace_name(class->reltablespace)));
	if (class->relowner != GetUserId())
		template.owner = quote_identifier(GetUserNameFromId(class->relowner, false));
	if (class->relreplident == REPLICA_IDENTITY_INDEX)
		template.replica_index = RelationGetReplicaIndex(parent);
	if (layout->settings.bucket_column != NULL)
	{
		shards_refuse_buckets(layout->parent);
		column_require(parent, layout->settings.bucket_column);
	}
	relation_close(parent, NoLock);
	return template;
}

/* Returns the new table's OID.  "definition" is what follows its name. */
static Oid
create_table(const PartitionTemplate *template, const char *suffix, const char *definition)
{
	char *name =
		unused_table_name(template->layout->key.table, suffix, template->schema, template->schema);
	char *qualified = quote_qualified_identifier(get_namespace_name(template->schema), name);

	query_execute(psprintf("CREATE TABLE %s %s%s", qualified, definition, template->storage), NULL);
	if (template->owner != NULL)
		query_execute(psprintf("ALTER TABLE %s OWNER TO %s", qualified, template->owner), NULL);
	return get_relname_relid(name, template->schema);
}

static char *
literal(const PartitionLayout *layout, Datum value)
{
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(layout->key_type, &output, &is_varlena);
	return quote_literal_cstr(OidOutputFunctionCall(output, value));
}

static char *
bound_clause(const PartitionLayout *layout, const NewBound *bound)
{
	List *values = NIL;
	ListCell *cell;

	if (!layout->is_list)
		return psprintf("FROM (%s) TO (%s)", literal(layout, bound->lower),
						literal(layout, bound->upper));
	foreach (cell, bound->listed)
		values = lappend(values, day_column_literal(&layout->key, lfirst_int(cell)));
	return psprintf("IN (%s)", join_with_commas(values));
}

/* The counterpart in a partition, at any depth, of an index of the parent. */
static Oid
index_in(Oid table, const PartitionTemplate *template)
{
	Oid above = get_partition_parent(table, false);
	Oid index_above =
		above == template->layout->parent ? template->replica_index : index_in(above, template);
	Relation relation = relation_open(table, NoLock);
	Oid index = index_get_partition(relation, index_above);

	relation_close(relation, NoLock);
	return index;
}

/* PostgreSQL hands down neither.  Without a replica identity, a published leaf refuses DELETE. */
static void
set_options_and_identity(const PartitionTemplate *template, Oid leaf)
{
	List *changes = NIL;

	if (template->options != NIL)
		changes = list_make1(psprintf("SET (%s)", join_with_commas(template->options)));
	if (template->replica_identity == REPLICA_IDENTITY_FULL)
		changes = lappend(changes, "REPLICA IDENTITY FULL");
	else if (OidIsValid(template->replica_index))
		changes =
			lappend(changes, psprintf("REPLICA IDENTITY USING INDEX %s",
									  quote_identifier(get_rel_name(index_in(leaf, template)))));
	table_alter(leaf, changes);
}

static char *
bound_condition(const PartitionLayout *layout, const NewBound *bound)
{
	const char *key = quote_identifier(layout->key.name);
	StringInfoData sql;
	ListCell *cell;

	if (!layout->is_list)
		return psprintf("%1$s OPERATOR(pg_catalog.>=) %2$s AND %1$s OPERATOR(pg_catalog.<) %3$s",
						key, literal(layout, bound->lower), literal(layout, bound->upper));

	/* IN would look for its operator on the search path. */
	initStringInfo(&sql);
	foreach (cell, bound->listed)
		appendStringInfo(&sql, "%s%s OPERATOR(pg_catalog.=) %s", sql.len > 0 ? " OR " : "", key,
						 day_column_literal(&layout->key, lfirst_int(cell)));
	return sql.data;
}

static Oid
create_partition(const PartitionTemplate *template, const NewBound *bound)
{
	const PartitionSettings *settings = &template->layout->settings;
	char *suffix = psprintf("p%s", day_format(bound->first_day, DAY_FORMAT_COMPACT));
	char *definition = psprintf("(LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING "
								"GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)",
								template->parent);
	Oid partition;
	ListCell *leaf;

	if (settings->bucket_column != NULL)
		definition = psprintf("%s PARTITION BY HASH (%s)", definition,
							  quote_identifier(settings->bucket_column));
	partition = create_table(template, suffix, definition);
	for (int i = 0; i < settings->buckets; i++)
		create_table(template, psprintf("%s_b%d", suffix, i),
					 psprintf("PARTITION OF %s FOR VALUES WITH (MODULUS %d, REMAINDER %d)",
							  relation_sql_name(partition), settings->buckets, i));
	table_alter(partition, template->unvalidated_checks);
	waiting_rows_move_remote(template->layout, partition, bound_condition(template->layout, bound),
							 bound->first_day);
	query_execute(psprintf("ALTER TABLE %s ATTACH PARTITION %s FOR VALUES %s", template->parent,
						   relation_sql_name(partition), bound_clause(template->layout, bound)),
				  NULL);
	foreach (leaf, leaves_of(partition, NoLock))
		set_options_and_identity(template, lfirst_oid(leaf));
	return partition;
}

static int64
lock_table_size(void)
{
	return (int64) max_locks_per_xact * (MaxBackends + max_prepared_xacts);
}

/* So many can be made or removed at once, and leave most of the server's locks to others. */
int
partitions_per_transaction(const PartitionLayout *layout)
{
	Relation parent = relation_open(layout->parent, NoLock);

	/* A table, its two types, its TOAST table and index; an index and its constraint. */
	int locks = 5 + 2 * list_length(RelationGetIndexList(parent));

	relation_close(parent, NoLock);
	return (int) Max(1, lock_table_size() / 4 / locks / (1 + layout->settings.buckets));
}

/* The bounds that the days lack.  Refuses at once a number that cannot be locked. */
List *
partitions_plan(PartitionLayout *layout, List *days)
{
	int limit = (int) Max(1, lock_table_size() / (1 + layout->settings.buckets));
	List *bounds = partitions_missing(layout, days, limit + 1);

	if (list_length(bounds) > limit)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" would need more than %d new partitions", layout->key.table, limit),
				errdetail("One transaction cannot lock that many tables."),
				errhint("Take fewer days at a time, or raise max_locks_per_transaction."));
	return bounds;
}

/* Returns the OIDs of the new partitions. */
List *
partitions_create(PartitionLayout *layout, List *bounds)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch;
	List *partitions = NIL;
	Tuplestorestate *waiting;
	PartitionTemplate template;
	ListCell *cell;
	int level;

	if (bounds == NIL)
		return NIL;
	if (!object_ownercheck_relation(layout->parent, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("\"%s\" has no partition for %s, and only its owner can create one",
					   layout->key.table, day_text(((NewBound *) linitial(bounds))->first_day)),
				errhint("Have the owner call partition_create or partition_maintain."));
	if (layout->key.type == DAY_TYPE_TIMESTAMPTZ)
		layout_keep_zone(layout);

	level = layout_enter(layout);
	setting_override("default_tablespace", "");
	template = template_of(layout);
	waiting = waiting_rows_take(layout, bounds);
	scratch = AllocSetContextCreate(caller, "warehouse new partition", ALLOCSET_DEFAULT_SIZES);
	foreach (cell, bounds)
	{
		Oid partition;

		MemoryContextSwitchTo(scratch);
		partition = create_partition(&template, lfirst(cell));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
		partitions = lappend_oid(partitions, partition);
	}
	MemoryContextDelete(scratch);
	waiting_rows_put(layout, waiting, partitions);
	definition_leave(level);
	return partitions;
}

PG_FUNCTION_INFO_V1(warehouse_partition_create);
Datum
warehouse_partition_create(PG_FUNCTION_ARGS)
{
	Oid table = DatumGetObjectId(argument_require(fcinfo, 0, "parent"));
	DateADT first = DatumGetDateADT(argument_require(fcinfo, 1, "day"));
	DateADT last;
	PartitionLayout *layout;
	List *bounds;
	ListCell *cell;

	day_require_valid(first, "day");
	last = argument_day(fcinfo, 2, "through", first);
	if (last < first)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"through\" is %s, which is before \"day\", %s", day_text(last),
					   day_text(first)));
	layout = layout_lock(table, 0, "partition_create");
	bounds = partitions_plan(layout, list_make1(day_range(first, last)));

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (cell, partitions_create(layout, bounds))
	{
		Datum partition = ObjectIdGetDatum(lfirst_oid(cell));
		bool isnull = false;

		result_put_row(fcinfo, &partition, &isnull);
	}
	return (Datum) 0;
}
