CREATE TABLE warehouse_catalog.models (
    target warehouse_catalog.table_id PRIMARY KEY,
    query text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('daily', 'table', 'upsert')),
    day_column text CHECK (day_column IS NOT NULL OR kind <> 'daily'),
    key text[] NOT NULL CHECK (pg_catalog.cardinality(key) > 0 OR kind <> 'upsert'),
    period text,
    lookback_days integer NOT NULL CHECK (lookback_days BETWEEN 0 AND 36525),
    reads_days integer CHECK (reads_days BETWEEN 0 AND 36525),
    first_day date CHECK (first_day BETWEEN '0001-01-01' AND '9999-12-31'),
    follows text[] NOT NULL DEFAULT '{}',
    deleted_column text,
    deleted_values text[] NOT NULL DEFAULT '{}'
);
CALL warehouse_catalog.register_table('warehouse_catalog.models');
COMMENT ON TABLE warehouse_catalog.models IS 'the arguments of model_define';

CREATE TABLE warehouse_catalog.checks (
    target warehouse_catalog.table_id,
    check_name text COLLATE "C",
    query text NOT NULL,
    search_path text NOT NULL,
    severity text NOT NULL DEFAULT 'error' CHECK (severity IN ('error', 'warn')),
    tried_at timestamptz DEFAULT 'epoch', -- on the days built before; NULL if it is new
    PRIMARY KEY (target, check_name)
);
CALL warehouse_catalog.register_table('warehouse_catalog.checks');
COMMENT ON TABLE warehouse_catalog.checks IS 'the arguments of check_define';

CREATE TABLE warehouse_catalog.marks (
    target warehouse_catalog.table_id,
    day date CHECK (day BETWEEN '0001-01-01' AND '9999-12-31'),
    state text NOT NULL
        CHECK (state IN ('fresh', 'kept', 'stale', 'waiting', 'blocked', 'held', 'failed')),
    cause text,
    corrected boolean NOT NULL DEFAULT false, -- so rows may be retracted
    partial boolean NOT NULL DEFAULT false,   -- it was built after slices that it reads had gone
    pin text CHECK (pin IN ('accepted', 'copy', 'definition', 'live')), -- why it stays, should it be stale
    flaw text,                                -- why it counts as kept, though it is not stale
    PRIMARY KEY (target, day)
);
CALL warehouse_catalog.register_table('warehouse_catalog.marks');
COMMENT ON TABLE warehouse_catalog.marks IS 'what is known of a day that is not simply built';

CREATE TABLE warehouse_catalog.cursors (
    target warehouse_catalog.table_id PRIMARY KEY,
    inputs warehouse_catalog.table_id[] NOT NULL,
    change_numbers bigint[] NOT NULL,
    CHECK (pg_catalog.cardinality(inputs) = pg_catalog.cardinality(change_numbers)
           AND pg_catalog.array_position(inputs::oid[], NULL) IS NULL
           AND pg_catalog.array_position(change_numbers, NULL) IS NULL)
);
CALL warehouse_catalog.register_table('warehouse_catalog.cursors');
COMMENT ON TABLE warehouse_catalog.cursors IS
    'from 0.1.0: the last change to each input that a node had seen';

CREATE TABLE warehouse_catalog.steps (
    target warehouse_catalog.table_id,
    started_at timestamptz,
    day date,
    run_started_at timestamptz NOT NULL,
    outcome text NOT NULL,
    reason text NOT NULL,
    row_count bigint,
    finished_at timestamptz NOT NULL,
    failed_check text,
    PRIMARY KEY (target, started_at, day)
);
CALL warehouse_catalog.register_table('warehouse_catalog.steps');
COMMENT ON TABLE warehouse_catalog.steps IS 'what runs did; see the view "runs"';

-- Errors can quote rows, so this table is neither readable by all nor dumped.
CREATE TABLE warehouse_catalog.step_errors (
    target warehouse_catalog.table_id,
    started_at timestamptz,
    day date,
    sqlstate text NOT NULL,
    message text NOT NULL,
    detail text,
    PRIMARY KEY (target, started_at, day)
);
COMMENT ON TABLE warehouse_catalog.step_errors IS 'why steps failed; see the view "runs"';

CREATE TABLE warehouse_catalog.nights (
    role_name name PRIMARY KEY,
    last_day date NOT NULL CHECK (isfinite(last_day))
);
GRANT SELECT, INSERT ON warehouse_catalog.nights TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('warehouse_catalog.nights', '');
COMMENT ON TABLE warehouse_catalog.nights IS 'the last day that the job of each role attempted';
