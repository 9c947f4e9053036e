CREATE FUNCTION table_profile(source regclass)
    RETURNS TABLE (column_name text, data_type text, row_count bigint, nulls bigint,
                   distinct_values bigint, min text, max text)
    AS 'MODULE_PATHNAME', 'warehouse_table_profile' LANGUAGE c STABLE STRICT COST 100000 ROWS 20;
COMMENT ON FUNCTION table_profile(regclass) IS
    'for each column, its NULLs, distinct values, least and greatest value, in one scan';

