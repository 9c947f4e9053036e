CREATE TABLE warehouse_catalog.topics (
    target warehouse_catalog.table_id PRIMARY KEY,
    private_table warehouse_catalog.table_id NOT NULL, -- the daily sums
    source text NOT NULL,
    day_column text NOT NULL,
    key text[] NOT NULL CHECK (pg_catalog.cardinality(key) > 0),
    measures text[] NOT NULL,
    windows integer[] NOT NULL,
    latest text[] NOT NULL,
    as_of date CHECK (as_of BETWEEN '0001-01-01' AND '9999-12-31'), -- the windows end on this day
    unfilled text[] NOT NULL,   -- columns added since the last merge
    new_source boolean NOT NULL -- source or day_column has changed since then
);
CALL warehouse_catalog.register_table('warehouse_catalog.topics');
COMMENT ON TABLE warehouse_catalog.topics IS 'the definitions of cumulative topics';
