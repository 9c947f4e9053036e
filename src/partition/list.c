/* Lists a table's partitions with their days and sizes. */
#include "postgres.h"

#include "access/relation.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"

#include "citus/shards.h"
#include "partition/bounds.h"
#include "table/arguments.h"

enum
{
	COLUMN_PARTITION,
	COLUMN_FIRST_DAY,
	COLUMN_LAST_DAY,
	COLUMN_ESTIMATED_ROWS,
	COLUMN_BYTES,
	COLUMN_COUNT
};

typedef struct PartitionSize
{
	int64 rows;
	bool rows_unknown;
	int64 bytes;
} PartitionSize;

/* The lock is given back at once, so that any number of partitions can be listed. */
static void
add_leaf(PartitionSize *size, Oid leaf_id)
{
	Relation leaf = try_relation_open(leaf_id, AccessShareLock);

	if (leaf == NULL)
		return;
	if (is_sharded(leaf_id))
	{
		size->rows_unknown = true;
		size->bytes += shards_total_bytes(leaf_id);
		relation_close(leaf, AccessShareLock);
		return;
	}
	if (leaf->rd_rel->reltuples >= 0)
		size->rows += (int64) leaf->rd_rel->reltuples;
	else if (leaf->rd_rel->relkind != RELKIND_RELATION || RelationGetNumberOfBlocks(leaf) > 0)
		size->rows_unknown = true;
	size->bytes +=
		DatumGetInt64(DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(leaf_id)));
	relation_close(leaf, AccessShareLock);
}

PG_FUNCTION_INFO_V1(warehouse_partition_list);
Datum
warehouse_partition_list(PG_FUNCTION_ARGS)
{
	ListCell *cell, *leaf;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (cell, partitions_all(layout_read(PG_GETARG_OID(0))))
	{
		Partition *partition = lfirst(cell);
		PartitionSize size = {0};
		Datum values[COLUMN_COUNT];
		bool nulls[COLUMN_COUNT] = {0};

		CHECK_FOR_INTERRUPTS();
		foreach (leaf, leaves_of(partition->table, NoLock))
			add_leaf(&size, lfirst_oid(leaf));
		values[COLUMN_PARTITION] = ObjectIdGetDatum(partition->table);
		values[COLUMN_FIRST_DAY] = DateADTGetDatum(partition->span.first);
		nulls[COLUMN_FIRST_DAY] = DATE_NOT_FINITE(partition->span.first);
		values[COLUMN_LAST_DAY] = DateADTGetDatum(partition->span.last);
		nulls[COLUMN_LAST_DAY] = DATE_NOT_FINITE(partition->span.last);
		values[COLUMN_ESTIMATED_ROWS] = Int64GetDatum(size.rows);
		nulls[COLUMN_ESTIMATED_ROWS] = size.rows_unknown;
		values[COLUMN_BYTES] = Int64GetDatum(size.bytes);
		result_put_row(fcinfo, values, nulls);
	}
	return (Datum) 0;
}
