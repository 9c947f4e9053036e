CREATE TABLE warehouse_catalog.partitioning (
    target warehouse_catalog.table_id PRIMARY KEY,
    period text NOT NULL CHECK (period IN ('day', 'week', 'month', 'year')),
    keep_days integer CHECK (keep_days >= 0), -- NULL: for ever
    archive text,                             -- a schema's name
    premake integer NOT NULL CHECK (premake BETWEEN 0 AND 10000),
    day_format text,
    bucket_column text,
    buckets integer CHECK (buckets BETWEEN 1 AND 1024),
    CHECK (pg_catalog.num_nulls(bucket_column, buckets) IN (0, 2))
);
CALL warehouse_catalog.register_table('warehouse_catalog.partitioning');
COMMENT ON TABLE warehouse_catalog.partitioning IS 'the arguments of partition_define';
