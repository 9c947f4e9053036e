CREATE TABLE warehouse_catalog.upserts (
    target warehouse_catalog.table_id PRIMARY KEY,
    private_table warehouse_catalog.table_id NOT NULL, -- the origins
    unknown_through date -- days through this one were built before origins were kept
);
CALL warehouse_catalog.register_table('warehouse_catalog.upserts');
COMMENT ON TABLE warehouse_catalog.upserts IS 'where each upsert keeps the days that gave its keys';

CREATE FUNCTION warehouse_catalog.upsert_on_shard(shard regclass, request bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'warehouse_upsert_on_shard' LANGUAGE c STRICT;
COMMENT ON FUNCTION warehouse_catalog.upsert_on_shard(regclass, bytea) IS
    'does one shard''s part of building an upsert';

