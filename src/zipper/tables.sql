CREATE TABLE warehouse_catalog.zipper_definitions (
    target warehouse_catalog.table_id PRIMARY KEY,
    source text NOT NULL,
    key text[] NOT NULL CHECK (pg_catalog.cardinality(key) BETWEEN 1 AND 31),
    day_column text,
    changed_at text,
    mode text NOT NULL CHECK (mode IN ('changes', 'snapshot')),
    grain text NOT NULL CHECK (grain IN ('day', 'instant')),
    deleted_column text,
    ignore text[] NOT NULL,
    overwrite text[] NOT NULL,
    start_column text NOT NULL,
    end_column text NOT NULL,
    bounds text NOT NULL CHECK (bounds IN ('[]', '[)')),
    open_end text,
    day_separator text NOT NULL CHECK (day_separator IN ('-', '/', '')),
    carried text[] NOT NULL,
    left_out text[] NOT NULL,
    adopted_through date CHECK (isfinite(adopted_through)),
    days_ahead integer NOT NULL CHECK (days_ahead BETWEEN 0 AND 30),
    had_rows boolean NOT NULL,
    inexact_from date CHECK (isfinite(inexact_from)), -- history may be wrong from here on
    sequence text[] NOT NULL DEFAULT '{}',
    deleted_values text[] NOT NULL DEFAULT '{}',
    partial text[] NOT NULL DEFAULT '{}',
    placeholder text,
    max_gap_days integer NOT NULL DEFAULT 1 CHECK (max_gap_days >= 1),
    first_start date CHECK (isfinite(first_start)),
    CONSTRAINT zipper_definitions_check CHECK (grain = 'day' OR (changed_at IS NOT NULL AND bounds = '[)'))
);
CALL warehouse_catalog.register_table('warehouse_catalog.zipper_definitions');
COMMENT ON TABLE warehouse_catalog.zipper_definitions IS 'what zip_define stores; see the view zippers';
