CREATE FUNCTION warehouse_erase(target regclass, column_name text, value text) RETURNS SETOF regclass
    AS 'MODULE_PATHNAME' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION warehouse_erase(regclass, text, text) IS
    'removes the rows that have a value, and returns the tables that may still hold it';

