CREATE TABLE warehouse_catalog.source_settings (
    target warehouse_catalog.table_id,
    role text COLLATE "C",  -- whose tables they hold for; '' if the source's owner set them for all
    past text NOT NULL CHECK (past IN ('careful', 'follow', 'freeze')),
    watch_days integer CHECK (watch_days BETWEEN 0 AND 36525),
    inherited boolean NOT NULL, -- a table model took them from its sources
    PRIMARY KEY (target, role)
);
CALL warehouse_catalog.register_table('warehouse_catalog.source_settings');
COMMENT ON TABLE warehouse_catalog.source_settings IS 'the arguments of source_define';

CREATE FUNCTION source_define(source regclass, past text DEFAULT 'careful', watch_days integer DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'warehouse_source_define' LANGUAGE c;
COMMENT ON FUNCTION source_define(regclass, text, integer) IS
    'says what it means when an old day of a source changes';

CREATE TYPE warehouse_catalog.sealed;
CREATE FUNCTION warehouse_catalog.sealed_in(cstring) RETURNS warehouse_catalog.sealed
    AS 'MODULE_PATHNAME', 'warehouse_sealed_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION warehouse_catalog.sealed_out(warehouse_catalog.sealed) RETURNS cstring
    AS 'MODULE_PATHNAME', 'warehouse_sealed_out' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION warehouse_catalog.sealed_recv(internal) RETURNS warehouse_catalog.sealed
    AS 'MODULE_PATHNAME', 'warehouse_sealed_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION warehouse_catalog.sealed_send(warehouse_catalog.sealed) RETURNS bytea
    AS 'MODULE_PATHNAME', 'warehouse_sealed_send' LANGUAGE c STABLE STRICT PARALLEL SAFE;
-- It is never compressed, since its size would then tell something of its bytes.
CREATE TYPE warehouse_catalog.sealed (
    INPUT = warehouse_catalog.sealed_in,
    OUTPUT = warehouse_catalog.sealed_out,
    RECEIVE = warehouse_catalog.sealed_recv,
    SEND = warehouse_catalog.sealed_send,
    STORAGE = external
);
COMMENT ON TYPE warehouse_catalog.sealed IS 'bytes that look empty to a role that may not see them';
COMMENT ON FUNCTION warehouse_catalog.sealed_in(cstring) IS 'I/O';
COMMENT ON FUNCTION warehouse_catalog.sealed_out(warehouse_catalog.sealed) IS 'I/O';
COMMENT ON FUNCTION warehouse_catalog.sealed_recv(internal) IS 'I/O';
COMMENT ON FUNCTION warehouse_catalog.sealed_send(warehouse_catalog.sealed) IS 'I/O';

CREATE TABLE warehouse_catalog.receipts (
    target warehouse_catalog.table_id, -- the reader
    input text COLLATE "C",            -- the name of the table that it read; '' for itself
    day_column text COLLATE "C",       -- '' for none
    end_column text COLLATE "C",
    part integer,                      -- 0 is a header, and each later one holds a few days
    contents warehouse_catalog.sealed NOT NULL,
    PRIMARY KEY (target, input, day_column, end_column, part)
);
CALL warehouse_catalog.register_table('warehouse_catalog.receipts');
COMMENT ON TABLE warehouse_catalog.receipts IS 'what each table has read of each day of its inputs';

CREATE FUNCTION warehouse_catalog.seal_restored_receipt() RETURNS trigger
    AS 'MODULE_PATHNAME', 'warehouse_seal_restored_receipt' LANGUAGE c;
REVOKE ALL ON FUNCTION warehouse_catalog.seal_restored_receipt() FROM PUBLIC;
COMMENT ON FUNCTION warehouse_catalog.seal_restored_receipt() IS
    'seals a receipt for its reader, or drops it if it was dumped empty';
CREATE TRIGGER seal BEFORE INSERT OR UPDATE ON warehouse_catalog.receipts
    FOR EACH ROW EXECUTE FUNCTION warehouse_catalog.seal_restored_receipt();
ALTER TABLE warehouse_catalog.receipts ENABLE ALWAYS TRIGGER seal;

-- It is not dumped, and nobody may insert: a proof stands in for reading the table.
CREATE TABLE warehouse_catalog.proofs (
    slicing bigint,
    heap oid,
    section integer,
    stored_on date NOT NULL,
    summary warehouse_catalog.sealed NOT NULL,
    details warehouse_catalog.sealed NOT NULL,
    PRIMARY KEY (slicing, heap, section)
);
GRANT SELECT ON warehouse_catalog.proofs TO PUBLIC;
COMMENT ON TABLE warehouse_catalog.proofs IS
    'what ranges of blocks held when they were last read; emptying it loses only time';

CREATE FUNCTION warehouse_catalog.survey_on_shard(shard regclass, request bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'warehouse_survey_on_shard' LANGUAGE c STRICT;
COMMENT ON FUNCTION warehouse_catalog.survey_on_shard(regclass, bytea) IS
    'counts and fingerprints the days of one shard';

CREATE FUNCTION warehouse_catalog.slice_word(request bytea, word integer, "row" record) RETURNS bigint
    AS 'MODULE_PATHNAME', 'warehouse_slice_word' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.slice_word(bytea, integer, record) IS
    'the day of a row, or a part of its fingerprint, for a query on shards to add up';

CREATE FUNCTION warehouse_catalog.slices(
    source regclass, day_column text DEFAULT NULL, columns text[] DEFAULT NULL,
    first_day date DEFAULT NULL, last_day date DEFAULT NULL)
    RETURNS TABLE (day date, row_count bigint, fingerprint uuid)
    AS 'MODULE_PATHNAME', 'warehouse_slices' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.slices(regclass, text, text[], date, date) IS
    'the count and fingerprint of each day of a table, as a run finds them';
