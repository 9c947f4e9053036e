CREATE TABLE warehouse_catalog.files (
    target warehouse_catalog.table_id PRIMARY KEY,
    path text NOT NULL,
    day_column text, -- NULL if the files are the whole table
    encoding text NOT NULL,
    date_order text CHECK (date_order IN ('YMD', 'DMY', 'MDY')),
    columns text NOT NULL -- the table's when it was last compared, to tell ALTER TABLE from an edit
);
CALL warehouse_catalog.register_table('warehouse_catalog.files');
COMMENT ON TABLE warehouse_catalog.files IS 'the arguments of file_define';

CREATE TABLE warehouse_catalog.deliveries (
    target warehouse_catalog.table_id,
    day date, -- -infinity for the whole table
    contents warehouse_catalog.sealed NOT NULL,
    PRIMARY KEY (target, day)
);
CALL warehouse_catalog.register_table('warehouse_catalog.deliveries');
COMMENT ON TABLE warehouse_catalog.deliveries IS 'fingerprints of the files that each day was loaded from';
CREATE TRIGGER seal BEFORE INSERT OR UPDATE ON warehouse_catalog.deliveries
    FOR EACH ROW EXECUTE FUNCTION warehouse_catalog.seal_restored_receipt();
ALTER TABLE warehouse_catalog.deliveries ENABLE ALWAYS TRIGGER seal;

CREATE FUNCTION file_define(
    target text, path text, day_column text DEFAULT 'dt', encoding text DEFAULT 'UTF8',
    date_order text DEFAULT NULL)
    RETURNS regclass AS 'MODULE_PATHNAME', 'warehouse_file_define' LANGUAGE c;
COMMENT ON FUNCTION file_define(text, text, text, text, text) IS
    'has runs fill a table from CSV, TSV or JSON Lines files on the server';
