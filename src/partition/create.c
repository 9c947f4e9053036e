/*
 * Creates partitions.  Each is made as a table and then attached, because
 * CREATE TABLE ... PARTITION OF would lock the parent's readers out.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/definition.h"
#include "citus/shards.h"
#include "compat.h"
#include "partition/create.h"
#include "partition/foreign_keys.h"
#include "partition/waiting_rows.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/query.h"
#include "table/relation.h"

/* What new partitions take from their parent, as SQL where it is text. */
typedef struct PartitionTemplate
{
	PartitionLayout *layout;
	char *parent;
	Oid schema;
	char *storage;
	const char *owner; /* NULL if it is the caller */
	char replica_identity;
	Oid replica_index;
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
	StringInfoData values;
	ListCell *cell;

	if (!layout->is_list)
		return psprintf("FROM (%s) TO (%s)", literal(layout, bound->lower),
						literal(layout, bound->upper));
	initStringInfo(&values);
	foreach (cell, bound->listed)
		appendStringInfo(&values, "%s%s", values.len > 0 ? ", " : "",
						 day_column_literal(&layout->key, lfirst_int(cell)));
	return psprintf("IN (%s)", values.data);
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

/* PostgreSQL does not hand it down, and without one a published partition refuses DELETE. */
static void
copy_replica_identity(const PartitionTemplate *template, Oid partition)
{
	ListCell *cell;

	if (template->replica_identity != REPLICA_IDENTITY_FULL && !OidIsValid(template->replica_index))
		return;
	foreach (cell, leaves_of(partition, NoLock))
	{
		const char *identity = "FULL";

		if (OidIsValid(template->replica_index))
			identity =
				psprintf("USING INDEX %s",
						 quote_identifier(get_rel_name(index_in(lfirst_oid(cell), template))));
		query_execute(psprintf("ALTER TABLE %s REPLICA IDENTITY %s",
							   relation_sql_name(lfirst_oid(cell)), identity),
					  NULL);
	}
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

/* ATTACH does not look into a foreign table, and would leave its rows where no filter finds them.
 */
static void
refuse_waiting_foreign_rows(const PartitionLayout *layout, const NewBound *bound)
{
	ListCell *cell;

	foreach (cell, leaves_of(layout_default(layout), AccessShareLock))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE &&
			any_rows(relation_sql_name(lfirst_oid(cell)), bound_condition(layout, bound)))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot move rows out of foreign table \"%s\"",
						   get_rel_name(lfirst_oid(cell))),
					errdetail("It has rows that belong in the new partition for %s.",
							  day_text(bound->first_day)),
					errhint("Remove those rows from it first, or detach it."));
	}
}

/* waiting_rows_take() for a sharded table, whose rows only statements can reach. */
static void
move_waiting_shard_rows(const PartitionLayout *layout, const NewBound *bound, Oid partition)
{
	Oid waiting = layout_default(layout);
	char *condition;

	if (!is_sharded(waiting))
		return;
	condition = bound_condition(layout, bound);
	if (!any_rows(relation_sql_name(waiting), condition))
		return;
	if (referring_key(waiting, ANY_KEY) != NULL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot move rows out of \"%s\", because a foreign key refers to it",
					   get_rel_name(waiting)),
				errhint("Create partitions before their rows arrive."));
	require_all_rows_visible(waiting);
	shards_lock(layout->parent);
	shards_lock(waiting);
	shards_move_rows(waiting, partition, condition);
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

	if (settings->bucket_column != NULL)
		definition = psprintf("%s PARTITION BY HASH (%s)", definition,
							  quote_identifier(settings->bucket_column));
	partition = create_table(template, suffix, definition);
	for (int i = 0; i < settings->buckets; i++)
		create_table(template, psprintf("%s_b%d", suffix, i),
					 psprintf("PARTITION OF %s FOR VALUES WITH (MODULUS %d, REMAINDER %d)",
							  relation_sql_name(partition), settings->buckets, i));
	refuse_waiting_foreign_rows(template->layout, bound);
	move_waiting_shard_rows(template->layout, bound, partition);
	query_execute(psprintf("ALTER TABLE %s ATTACH PARTITION %s FOR VALUES %s", template->parent,
						   relation_sql_name(partition), bound_clause(template->layout, bound)),
				  NULL);
	copy_replica_identity(template, partition);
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
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid table = DatumGetObjectId(argument_require(fcinfo, 0, "parent"));
	DateADT first = DatumGetDateADT(argument_require(fcinfo, 1, "day"));
	DateADT last = PG_ARGISNULL(2) ? first : PG_GETARG_DATEADT(2);
	PartitionLayout *layout;
	List *bounds;
	ListCell *cell;

	day_require_valid(first, "day");
	day_require_valid(last, "through");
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

		tuplestore_putvalues(result->setResult, result->setDesc, &partition, &isnull);
	}
	return (Datum) 0;
}
