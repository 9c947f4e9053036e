CREATE TABLE warehouse_catalog.findings (
    target warehouse_catalog.table_id,
    check_name text COLLATE "C",
    day date CHECK (day BETWEEN '0001-01-01' AND '9999-12-31'),
    rows bigint NOT NULL, -- that the check returned; 0 if it could not run
    found_at timestamptz NOT NULL,
    PRIMARY KEY (target, check_name, day)
);
CALL warehouse_catalog.register_table('warehouse_catalog.findings');
COMMENT ON TABLE warehouse_catalog.findings IS 'the built days for which a check fails';

CREATE FUNCTION check_define(target regclass, name text, query text, severity text DEFAULT 'error')
RETURNS void AS 'MODULE_PATHNAME', 'warehouse_check_define' LANGUAGE c;
COMMENT ON FUNCTION check_define IS
    'defines a query that must return no rows for a day of a table to be used';

CREATE FUNCTION check_not_null(
    target regclass, columns text[],
    severity text DEFAULT 'error', day_column text DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME', 'warehouse_check_not_null' LANGUAGE c;
COMMENT ON FUNCTION check_not_null IS
    'checks that no row has NULL in any of the columns';

CREATE FUNCTION check_unique(
    target regclass, columns text[],
    severity text DEFAULT 'error', day_column text DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME', 'warehouse_check_unique' LANGUAGE c;
COMMENT ON FUNCTION check_unique IS
    'checks that no two rows of a day agree in all of the columns';

CREATE FUNCTION check_values(
    target regclass, column_name text, accepted text[],
    severity text DEFAULT 'error', day_column text DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME', 'warehouse_check_values' LANGUAGE c;
COMMENT ON FUNCTION check_values IS
    'checks that a column has only these values, or NULL';

CREATE FUNCTION check_references(
    target regclass, columns text[], parent regclass, parent_columns text[] DEFAULT NULL,
    severity text DEFAULT 'error', day_column text DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME', 'warehouse_check_references' LANGUAGE c;
COMMENT ON FUNCTION check_references IS
    'checks that each row without a NULL in the columns is found in the parent';

CREATE FUNCTION check_rows(
    target regclass, at_least bigint DEFAULT NULL, at_most bigint DEFAULT NULL,
    severity text DEFAULT 'error', day_column text DEFAULT NULL)
RETURNS text AS 'MODULE_PATHNAME', 'warehouse_check_rows' LANGUAGE c;
COMMENT ON FUNCTION check_rows IS
    'checks the number of rows of a day';
