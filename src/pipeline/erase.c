/* warehouse_erase(): removes a person from one table, and says where else to look. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "catalog/rows.h"
#include "citus/as_owner.h"
#include "citus/shards.h"
#include "pipeline/graph.h"
#include "pipeline/history.h"
#include "pipeline/holders.h"
#include "pipeline/request.h"
#include "table/arguments.h"
#include "table/relation.h"

/* A node's partitions are the node's to keep track of. */
static void
refuse_part_of_node(Relation table)
{
	Definition definition;
	ListCell *cell;

	if (!table->rd_rel->relispartition ||
		(definition_find(RelationGetRelid(table), &definition) && definition.kind != NULL))
		return;
	foreach (cell, get_partition_ancestors(RelationGetRelid(table)))
	{
		if (definition_find(lfirst_oid(cell), &definition) && definition.kind != NULL)
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("\"%s\" is a partition of %s \"%s\"", RelationGetRelationName(table),
						   definition.kind, get_rel_name(lfirst_oid(cell))),
					errhint("Erase from the whole table."));
	}
}

/* Keeps out runs and writers, and returns the column's type. */
static Oid
lock_target(Oid target, const char *column)
{
	Relation table;
	Oid type;

	PreventCommandIfReadOnly("warehouse_erase");
	require_coordinator();
	require_owner(target);
	agenda_lock(target);
	table = target_open_for_write(target, 0, ShareRowExclusiveLock, "warehouse_erase");
	require_lasting_table(table);
	refuse_part_of_node(table);
	type = getBaseType(column_require(table, column)->atttypid);
	relation_close(table, NoLock);
	if (!OidIsValid(lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("column \"%s\" has type %s, which has no equality", column,
					   format_type_be(type)),
				errhint("Erase by a column that identifies the person."));
	find_all_inheritors(target, ShareRowExclusiveLock, NULL);
	return type;
}

/* Reads the value by the caller's settings, and prints it so that any settings read it back. */
static char *
printed_value(Oid type, char *value)
{
	Oid input, parameter, output;
	bool is_varlena;
	Definition settings;
	Datum datum;
	int level;

	getTypeInputInfo(type, &input, &parameter);
	getTypeOutputInfo(type, &output, &is_varlena);
	datum = OidInputFunctionCall(input, value, parameter, -1);
	definition_find(InvalidOid, &settings);
	level = definition_enter(&settings);
	value = OidOutputFunctionCall(output, datum);
	definition_leave(level);
	return value;
}

static bool
erase_as_owner(void *state)
{
	const Erasure *erasure = state;
	Table *node = erasure->table;
	Oid private_table = catalog_private_table(erasure->target);

	require_all_rows_visible(erasure->target);
	shards_lock(erasure->target);
	if (node != NULL && node->methods != NULL && node->methods->erase != NULL)
		node->methods->erase(node, erasure);
	else
		erase_rows(erasure, erasure_match(erasure, erasure->target, "t", erasure->column));
	erase_from_statistics(erasure, erasure->target);
	if (OidIsValid(private_table))
		erase_from_statistics(erasure, private_table);
	return true;
}

PG_FUNCTION_INFO_V1(warehouse_erase);
Datum
warehouse_erase(PG_FUNCTION_ARGS)
{
	Erasure erasure = {
		.target = DatumGetObjectId(argument_require(fcinfo, 0, "target")),
		.column = argument_require_text(fcinfo, 1, "column_name"),
	};
	char *value = argument_require_text(fcinfo, 2, "value");
	Definition definition;
	Graph *graph;
	ErrorData *error;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	erasure.type = lock_target(erasure.target, erasure.column);
	erasure.value = printed_value(erasure.type, value);
	graph = graph_load();
	erasure.nodes = graph->nodes;
	erasure.table = graph_find(graph, erasure.target);
	request_a_look(graph);
	definition_find(erasure.target, &definition);
	if ((error = run_as_owner(&definition, erase_as_owner, &erasure)) != NULL)
		ReThrowError(error);

	foreach (cell, nodes_below(&erasure))
		history_erase(((Table *) lfirst(cell))->relid, erasure.value);
	foreach (cell, find_holders(&erasure))
		result_put_row(fcinfo, &(Datum){ObjectIdGetDatum(lfirst_oid(cell))}, &(bool){false});
	return (Datum) 0;
}
