CREATE TABLE warehouse_catalog.definitions (
    target warehouse_catalog.table_id PRIMARY KEY,
    kind text, -- what fills the table; NULL if nothing of ours does
    time_zone text NOT NULL,
    date_order text NOT NULL CHECK (date_order IN ('YMD', 'DMY', 'MDY')), -- for reading 03/04/2024
    search_path text NOT NULL
);
CALL warehouse_catalog.register_table('warehouse_catalog.definitions');
COMMENT ON TABLE warehouse_catalog.definitions IS 'the settings that each table was defined with';

