CREATE TABLE warehouse_catalog.baselines (
    target warehouse_catalog.table_id PRIMARY KEY,
    definition text NOT NULL,        -- a fingerprint
    columns text[] NOT NULL,         -- that the query returned
    compared_at timestamptz NOT NULL -- days built before this had no receipts
);
CALL warehouse_catalog.register_table('warehouse_catalog.baselines');
COMMENT ON TABLE warehouse_catalog.baselines IS 'the definition that the marks of each model account for';

CREATE FUNCTION model_define(
    target text, query text, kind text DEFAULT 'daily', day_column text DEFAULT 'dt',
    key text[] DEFAULT NULL, period text DEFAULT 'day', lookback_days integer DEFAULT 0,
    reads_days integer DEFAULT NULL, first_day date DEFAULT NULL, follows text[] DEFAULT NULL,
    since date DEFAULT NULL, force boolean DEFAULT false,
    deleted_column text DEFAULT NULL, deleted_values text[] DEFAULT NULL)
RETURNS regclass AS 'MODULE_PATHNAME', 'warehouse_model_define' LANGUAGE c;
COMMENT ON FUNCTION model_define IS 'defines a table as the result of a query with $1 as the day';

CREATE FUNCTION warehouse_lineage() RETURNS TABLE (target regclass, source regclass, reads text)
    AS 'MODULE_PATHNAME' LANGUAGE c ROWS 100;
COMMENT ON FUNCTION warehouse_lineage() IS 'the tables that each node reads, through views, and how';

CREATE FUNCTION warehouse_graph() RETURNS text AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_graph() IS 'the lineage as a Mermaid flowchart';
