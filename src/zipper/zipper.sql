CREATE TABLE warehouse_catalog.zipper_spans (
    target warehouse_catalog.table_id,
    day date CHECK (isfinite(day)),
    earliest bigint NOT NULL, -- microseconds, as the zipper's start column counts them
    latest bigint NOT NULL,
    latest_credible bigint NOT NULL,
    PRIMARY KEY (target, day)
);
CALL warehouse_catalog.register_table('warehouse_catalog.zipper_spans');
COMMENT ON TABLE warehouse_catalog.zipper_spans IS 'where the times of each merged day of a change log lie';

CREATE TABLE warehouse_catalog.zipper_keys (
    target warehouse_catalog.table_id,
    day date CHECK (isfinite(day)),
    contents warehouse_catalog.sealed NOT NULL,
    PRIMARY KEY (target, day)
);
CALL warehouse_catalog.register_table('warehouse_catalog.zipper_keys');
COMMENT ON TABLE warehouse_catalog.zipper_keys IS 'hashes of the keys that a zipper has read of each day';
CREATE TRIGGER seal BEFORE INSERT OR UPDATE ON warehouse_catalog.zipper_keys
    FOR EACH ROW EXECUTE FUNCTION warehouse_catalog.seal_restored_receipt();
ALTER TABLE warehouse_catalog.zipper_keys ENABLE ALWAYS TRIGGER seal;

CREATE VIEW warehouse_catalog.zippers AS
SELECT z.target::regclass, z.source, z.key, z.day_column, z.changed_at, z.mode, z.grain,
       z.deleted_column, z.ignore, z.overwrite, z.start_column, z.end_column, z.bounds, z.open_end,
       d.time_zone, newest.day AS merged_through, newest.built_at AS merged_at,
       z.sequence, z.deleted_values, z.partial, z.placeholder, z.max_gap_days, z.first_start
FROM warehouse_catalog.zipper_definitions z
JOIN warehouse_catalog.definitions d ON d.target::oid = z.target::oid
LEFT JOIN LATERAL (
    SELECT l.day, l.built_at
    FROM warehouse_catalog.ledger l
    WHERE l.target::oid = z.target::oid AND l.built_at IS NOT NULL
    ORDER BY l.day DESC
    LIMIT 1
) newest ON true;
GRANT SELECT ON warehouse_catalog.zippers TO PUBLIC;
COMMENT ON VIEW warehouse_catalog.zippers IS 'each zipper''s definition and newest merged day';

CREATE FUNCTION zip_define(
    target text, source regclass, key text[],
    day_column text DEFAULT NULL, changed_at text DEFAULT NULL,
    mode text DEFAULT 'changes', grain text DEFAULT 'day',
    deleted_column text DEFAULT NULL, ignore text[] DEFAULT '{}', overwrite text[] DEFAULT '{}',
    start_column text DEFAULT 'start_dt', end_column text DEFAULT 'end_dt',
    bounds text DEFAULT NULL, open_end text DEFAULT '9999-12-31',
    sequence text[] DEFAULT '{}', deleted_values text[] DEFAULT '{}',
    partial text[] DEFAULT '{}', placeholder text DEFAULT NULL,
    max_gap_days integer DEFAULT NULL, first_start date DEFAULT NULL)
RETURNS regclass AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION zip_define IS 'creates or adopts a zipper (SCD type 2) table that follows a source';

CREATE FUNCTION zip_merge(
    target regclass, day date DEFAULT NULL, force boolean DEFAULT false,
    OUT inserted bigint, OUT changed bigint, OUT deleted bigint, OUT unchanged bigint)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION zip_merge IS 'merges a day of the source into a zipper, by default yesterday';

CREATE FUNCTION zip_rollback(
    target regclass, day date, force boolean DEFAULT false,
    OUT removed bigint, OUT reopened bigint)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION zip_rollback IS 'cuts a zipper''s history at the end of a day';

CREATE FUNCTION zip_check(target regclass) RETURNS TABLE (problem text, key text, detail text)
AS 'MODULE_PATHNAME' LANGUAGE c STRICT ROWS 10;
COMMENT ON FUNCTION zip_check IS 'lists what is wrong with a zipper''s history';

CREATE FUNCTION warehouse_catalog.zipper_on_shard(shard regclass, request bytea) RETURNS bytea
AS 'MODULE_PATHNAME', 'warehouse_zipper_on_shard' LANGUAGE c STRICT;
COMMENT ON FUNCTION warehouse_catalog.zipper_on_shard IS 'does one shard''s part of a call on a zipper';
