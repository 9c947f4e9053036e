CREATE FUNCTION model_define(
    target text, query text, kind text DEFAULT 'daily', day_column text DEFAULT 'dt',
    key text[] DEFAULT NULL, period text DEFAULT 'day', lookback_days integer DEFAULT 0,
    reads_days integer DEFAULT NULL, first_day date DEFAULT NULL)
RETURNS regclass AS 'MODULE_PATHNAME', 'warehouse_model_define' LANGUAGE c;
COMMENT ON FUNCTION model_define(text, text, text, text, text[], text, integer, integer, date) IS
    'defines a table as the result of a query with $1 as the day';

CREATE FUNCTION check_define(target regclass, name text, query text) RETURNS void
    AS 'MODULE_PATHNAME', 'warehouse_check_define' LANGUAGE c;
COMMENT ON FUNCTION check_define(regclass, text, text) IS
    'defines a query that must return no rows for a day of a table to be used';

CREATE FUNCTION warehouse_lineage() RETURNS TABLE (target regclass, source regclass)
    AS 'MODULE_PATHNAME' LANGUAGE c ROWS 100;
COMMENT ON FUNCTION warehouse_lineage() IS 'the tables that each node reads, through views';

CREATE FUNCTION warehouse_graph() RETURNS text AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_graph() IS 'the lineage as a Mermaid flowchart';
