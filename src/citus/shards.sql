CREATE FUNCTION warehouse_catalog.shard_step(internal, "any", text, bytea) RETURNS internal
    AS 'MODULE_PATHNAME', 'warehouse_shard_step' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.shard_step IS 'transition function of warehouse_catalog.array_agg';

CREATE FUNCTION warehouse_catalog.shard_final(internal) RETURNS bytea[]
    AS 'MODULE_PATHNAME', 'warehouse_shard_final' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.shard_final IS 'final function of warehouse_catalog.array_agg';

-- It has this name because Citus knows aggregates by their names: see calls.c.
CREATE AGGREGATE warehouse_catalog.array_agg(shard "any", function text, request bytea) (
    STYPE = internal, SFUNC = warehouse_catalog.shard_step,
    FINALFUNC = warehouse_catalog.shard_final, FINALFUNC_MODIFY = READ_WRITE);
COMMENT ON AGGREGATE warehouse_catalog.array_agg("any", text, bytea) IS
    'calls a function beside each shard of a Citus table, and gathers the replies';
