/* topic_define(): creates or reshapes a topic's tables, and stores its definition. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/definition.h"
#include "catalog/input_types.h"
#include "citus/shards.h"
#include "compat.h"
#include "day/day_column.h"
#include "table/alter.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/key_finder.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/sums_table.h"

/* Room on each page lets a night's updates stay there, and leave the index alone. */
#define FILL_FACTOR 80

static void
read_arguments(FunctionCallInfo fcinfo, Relation source, Topic *topic)
{
	DayColumn day_column;

	*topic = (Topic){
		.source = relation_sql_name(RelationGetRelid(source)),
		.key = argument_names(fcinfo, 2, "key"),
		.day_column = PG_ARGISNULL(3) ? presumed_day_column(source) : argument_text(fcinfo, 3),
		.measures = argument_names(fcinfo, 4, "measures"),
		.windows = PG_ARGISNULL(5) ? NIL : windows_from_array(PG_GETARG_DATUM(5)),
		.latest = argument_names(fcinfo, 6, "latest"),
		.as_of = DATEVAL_NOBEGIN,
		.base_day = DATEVAL_NOBEGIN,
		.recovered_through = DATEVAL_NOBEGIN,
		.has_base = true,
	};
	if (topic->key == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"key\" must name at least one column"));
	if (topic->measures == NIL && topic->latest == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"measures\" or \"latest\" must name at least one column"));
	if (topic->day_column == NULL)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("\"day_column\" must not be NULL"),
				errdetail("\"%s\" is not partitioned by day.", RelationGetRelationName(source)));
	day_column_init(&day_column, source, topic->day_column, session_timezone);
}

static Oid
create_target(RangeVar *name, const TopicLayout *layout)
{
	Oid schema = RangeVarGetCreationNamespace(name);

	query_execute(psprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s)) WITH (fillfactor = %d)",
						   quote_qualified_identifier(get_namespace_name(schema), name->relname),
						   column_declarations(layout->totals),
						   names_to_sql(layout->topic->key, ""), FILL_FACTOR),
				  NULL);
	return get_relname_relid(name->relname, schema);
}

/* Lists in another order are the same definition, and must leave fingerprints as they are. */
static void
carry_over(Topic *topic, const Topic *old)
{
	bool merged = !DATE_IS_NOBEGIN(old->as_of);

	if (names_same_set(topic->key, old->key))
		topic->key = old->key;
	else if (merged)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("the key of topic \"%s\" cannot change", get_rel_name(old->target)),
				errdetail("Its rows were merged by (%s).", names_to_sql(old->key, "")),
				errhint("Drop the table, or define a topic with another name."));
	if (names_same_set(topic->measures, old->measures))
		topic->measures = old->measures;
	if (names_same_set(topic->latest, old->latest))
		topic->latest = old->latest;

	topic->sums = old->sums;
	topic->as_of = old->as_of;
	topic->base_day = old->base_day;
	topic->recovered_through = old->recovered_through;
	topic->shortfall = old->shortfall;
	topic->has_base = old->has_base;
	topic->reads_anew =
		old->reads_anew ||
		(merged && (strcmp(topic->source, old->source) != 0 ||
					strcmp(topic->day_column, old->day_column) != 0 ||
					topic->measures != old->measures || topic->latest != old->latest));
}

/* Columns that are no longer kept up to date would only mislead. */
static List *
drop_old_columns(const Topic *topic, const Topic *old, Relation target)
{
	List *names = topic_column_names(topic);
	List *dropped = NIL;
	List *changes = NIL;
	ListCell *cell;

	foreach (cell, topic_column_names(old))
	{
		if (names_contain(names, lfirst(cell)) || column_find(target, lfirst(cell)) == NULL)
			continue;
		dropped = lappend(dropped, lfirst(cell));
		changes = lappend(changes, psprintf("DROP %s", quote_identifier(lfirst(cell))));
	}
	if (dropped != NIL)
		ereport(NOTICE, errmsg("dropping from \"%s\" what is no longer part of the topic: %s",
							   RelationGetRelationName(target), names_to_sql(dropped, "")));
	return changes;
}

/* Also lists the columns that a merge has yet to fill. */
static List *
add_new_columns(Topic *topic, const Topic *old, const TopicLayout *layout, Relation target)
{
	List *old_names = old ? topic_column_names(old) : NIL;
	List *changes = NIL;

	for (int i = 0; i < layout->totals->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(layout->totals, i);
		char *name = NameStr(column->attname);
		Form_pg_attribute stored = column_find(target, name);

		if (stored == NULL)
			changes = lappend(changes, psprintf("ADD %s", column_declaration(column)));
		else if (stored->atttypid == INT8OID && column->atttypid == NUMERICOID)
			changes = lappend(changes, column_type_change(column));

		if (old == NULL || DATE_IS_NOBEGIN(old->as_of))
			continue;
		if (stored != NULL && !names_contain(old_names, name))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("\"%s\" already has a column \"%s\", which the topic would overwrite",
						   RelationGetRelationName(target), name),
					errhint("Rename or drop that column."));
		if (stored == NULL || names_contain(old->unfilled, name))
			topic->unfilled = lappend(topic->unfilled, name);
	}
	return changes;
}

/* Before the first merge the key may still change, and its primary key with it. */
static List *
drop_old_key(const Topic *topic, const Topic *old, Relation target)
{
	Oid index = primary_key_index(target);

	if (names_same_set(topic->key, old->key) || !OidIsValid(index))
		return NIL;
	return list_make1(psprintf("DROP CONSTRAINT %s", quote_identifier(get_rel_name(index))));
}

static void
shape_target(Topic *topic, const Topic *old, Relation source)
{
	Relation target = relation_open(topic->target, NoLock);
	TopicLayout *layout = layout_make(topic, source, target);
	List *changes = NIL;
	int *positions;

	if (old != NULL)
		changes =
			list_concat(drop_old_key(topic, old, target), drop_old_columns(topic, old, target));
	changes = list_concat(changes, add_new_columns(topic, old, layout, target));
	relation_close(target, NoLock);
	table_alter(topic->target, changes);

	target = relation_open(topic->target, NoLock);
	positions = layout_positions(layout->totals, target);
	topic->sums = sums_prepare(layout, target, topic->sums);
	changes = NIL;
	if (!OidIsValid(unique_key_index(target, positions, layout->keys)))
		changes = list_make1(psprintf(
			"ADD %s (%s)", OidIsValid(primary_key_index(target)) ? "UNIQUE" : "PRIMARY KEY",
			names_to_sql(topic->key, "")));
	relation_close(target, NoLock);
	table_alter(topic->target, changes);
}

PG_FUNCTION_INFO_V1(warehouse_topic_define);
Datum
warehouse_topic_define(PG_FUNCTION_ARGS)
{
	RangeVar *name = relation_parse_name(argument_require_text(fcinfo, 0, "target"));
	Relation source = source_require(DatumGetObjectId(argument_require(fcinfo, 1, "source")));
	Relation target;
	Definition definition;
	Topic topic;
	Topic old;
	bool redefining;
	int level;

	PreventCommandIfReadOnly("topic_define");
	read_arguments(fcinfo, source, &topic);
	topic.target = RangeVarGetRelid(name, NoLock, true);
	if (topic.target == RelationGetRelid(source))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" cannot be its own source", RelationGetRelationName(source)));
	if (!OidIsValid(topic.target))
	{
		topic.target = create_target(name, layout_make(&topic, source, NULL));
		shards_follow_source(topic.target, RelationGetRelid(source), topic.key);
	}
	target = target_open_for_write(topic.target, 0, ShareRowExclusiveLock, "topic_define");
	require_lasting_table(target);
	shards_require_source(topic.target, RelationGetRelid(source), topic.key);
	shards_lock(topic.target);
	relation_close(target, NoLock);

	definition_store(topic.target, "topic", &definition);
	level = definition_enter(&definition);
	redefining = topic_find(topic.target, &old);
	if (redefining)
		carry_over(&topic, &old);
	shape_target(&topic, redefining ? &old : NULL, source);
	input_types_follow(topic.target, layout_make(&topic, source, NULL)->totals,
					   redefining ? AT_REDEFINITION : AT_FIRST_DEFINITION);
	topic_store(&topic);

	/* Planning a read checks the rights on just these columns, through views too. */
	query_execute(psprintf("SELECT %s FROM %s WHERE false",
						   names_to_sql(topic_source_columns(&topic), ""), topic.source),
				  NULL);
	definition_leave(level);
	relation_close(source, NoLock);
	PG_RETURN_OID(topic.target);
}
