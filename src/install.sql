\echo Use "CREATE EXTENSION warehouse" to load this file. \quit

-- No IF NOT EXISTS: a schema that someone else made would be theirs to fill.
CREATE SCHEMA warehouse_catalog;
GRANT USAGE ON SCHEMA warehouse_catalog TO PUBLIC;
COMMENT ON SCHEMA warehouse_catalog IS 'definitions, ledger and status of the warehouse extension';
