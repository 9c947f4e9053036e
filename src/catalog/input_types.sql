CREATE TABLE warehouse_catalog.input_types (
    target warehouse_catalog.table_id,
    column_name text COLLATE "C",
    input_type text NOT NULL, -- of the source's or query's column, when it was last read
    followed_type text,       -- what the column took from its input; NULL if the user chose its type
    PRIMARY KEY (target, column_name)
);
CALL warehouse_catalog.register_table('warehouse_catalog.input_types');
COMMENT ON TABLE warehouse_catalog.input_types IS 'which columns follow the type of their input';

