CREATE TABLE warehouse_catalog.edits (
    target warehouse_catalog.table_id,          -- the root, if a partition was edited
    number bigint,                              -- orders the target's edits as they committed
    kind "char" NOT NULL CHECK (kind IN ('c', 'm', 'u', 'f', 'e', 'r', 's')), -- see LedgerEditKind
    edited warehouse_catalog.table_id NOT NULL,
    first_day date NOT NULL,
    last_day date NOT NULL,
    row_count bigint,                           -- what an overwrite left in its day, or erasures took
    PRIMARY KEY (target, number)
);
CREATE INDEX edits_days ON warehouse_catalog.edits (target, first_day);
CALL warehouse_catalog.register_table('warehouse_catalog.edits');
COMMENT ON TABLE warehouse_catalog.edits IS 'the days that were changed on purpose, and how';

CREATE FUNCTION warehouse_catalog.edits_of_newer_storage() RETURNS SETOF warehouse_catalog.edits
    AS 'MODULE_PATHNAME', 'warehouse_edits_of_newer_storage' LANGUAGE c;
GRANT EXECUTE ON FUNCTION warehouse_catalog.edits_of_newer_storage() TO PUBLIC; -- whoever dumps
COMMENT ON FUNCTION warehouse_catalog.edits_of_newer_storage() IS
    'the edits that a snapshot is too old to see, though it sees their rows';

-- pg_dump appends this text to its SELECT.
SELECT pg_catalog.pg_extension_config_dump('warehouse_catalog.edits',
    'WHERE target::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_class) '
    'UNION ALL SELECT * FROM warehouse_catalog.edits_of_newer_storage()');
