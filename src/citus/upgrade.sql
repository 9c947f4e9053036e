DROP AGGREGATE warehouse_catalog.array_agg("any", text, bytea, bigint[]);
DROP FUNCTION warehouse_catalog.shard_step(internal, "any", text, bytea, bigint[]);
