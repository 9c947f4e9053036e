CREATE TABLE warehouse_catalog.definitions (
    target warehouse_catalog.table_id CONSTRAINT definitions_by_target PRIMARY KEY,
    kind text, -- what fills the table; NULL if nothing of ours does
    time_zone text NOT NULL,
    date_order text NOT NULL CHECK (date_order IN ('YMD', 'DMY', 'MDY')), -- for reading 03/04/2024
    search_path text NOT NULL
);
CALL warehouse_catalog.register_table('warehouse_catalog.definitions');
COMMENT ON TABLE warehouse_catalog.definitions IS 'the settings that each table was defined with';

CREATE TABLE warehouse_catalog.ledger (
    target warehouse_catalog.table_id,
    day date CHECK (isfinite(day)),
    built_at timestamptz,   -- NULL: not built, or no longer
    row_count bigint,       -- rows read or written for the day, if known
    fingerprint uuid,       -- of those rows, in any order
    expired boolean NOT NULL DEFAULT false, -- retention removed the day
    changed_at timestamptz,
    changed_through date,   -- the change covers "day" through this one
    change_number bigint,   -- orders the table's changes as they committed
    passed boolean NOT NULL DEFAULT false,  -- not built: a run found nothing to merge
    PRIMARY KEY (target, day),
    CHECK (pg_catalog.num_nulls(changed_at, changed_through, change_number) IN (0, 3))
);
CREATE INDEX ledger_changes ON warehouse_catalog.ledger (target, change_number);
CREATE INDEX ledger_expired ON warehouse_catalog.ledger (target, expired, day);
CALL warehouse_catalog.register_table('warehouse_catalog.ledger');
COMMENT ON TABLE warehouse_catalog.ledger IS
    'when each day of each table was built, and when it last changed';
