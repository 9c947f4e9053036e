-- Rows that surveys and scans have read from a table and its partitions, in this transaction and lately.
CREATE FUNCTION rows_read(t regclass) RETURNS bigint LANGUAGE sql AS $$
    SELECT sum(pg_stat_get_xact_tuples_returned(relid))
    FROM (SELECT relid FROM pg_partition_tree(t) UNION SELECT t) s
$$;

-- How many rows a survey has to read.
CREATE FUNCTION survey_cost(t regclass, day_column text, columns text[] DEFAULT NULL,
                            first_day date DEFAULT NULL, last_day date DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := rows_read(t);
BEGIN
    PERFORM FROM warehouse_catalog.slices(t, day_column, columns, first_day, last_day);
    RETURN rows_read(t) - before;
END
$$;

CREATE FUNCTION surveyed(t regclass, day_column text DEFAULT NULL, columns text[] DEFAULT NULL)
RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(s::text, ' ') FROM warehouse_catalog.slices(t, day_column, columns) s
$$;
