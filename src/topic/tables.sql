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
    new_source boolean NOT NULL, -- the source, or the columns read from it, have changed since then
    -- The newest day that is folded into the base rows; '-infinity' if none is.  NULL: merged by 0.1.0.
    base_day date CHECK (base_day = '-infinity' OR base_day BETWEEN '0001-01-01' AND '9999-12-31'),
    recovered_through date CHECK (recovered_through BETWEEN '0001-01-01' AND '9999-12-31'),
    -- Some column is not exact for want of kept_day, until as_of is kept_until or the user accepts it.
    kept_day date CHECK (kept_day BETWEEN '0001-01-01' AND '9999-12-31'),
    kept_until date,
    kept_cause text CHECK (kept_cause IS NULL OR kept_day IS NOT NULL)
);
CALL warehouse_catalog.register_table('warehouse_catalog.topics');
COMMENT ON TABLE warehouse_catalog.topics IS 'the definitions of cumulative topics';
